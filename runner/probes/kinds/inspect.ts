// Samples a Node process from inside, through its inspector, and profiles it.
import { hostname } from 'node:os';
import type { CpuProfile } from '../../analysis/profiles/cpu-profile.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { ProbeSample, ProbeSpec } from '../../core/probes.ts';
import { openInspector } from './inspector.ts';
import { localPort } from '../hosts/listeners.ts';
import { MONITOR, type MonitorReading } from './monitor.ts';
import { omitUnmeasured } from '../hosts/figures.ts';
import type { Connect, ProbeContext, Profiler, ProbeSource } from './source.ts';

type InspectSpec = Extract<ProbeSpec, { kind: 'inspect' }>;

/** Twice V8's default, for half the cost. A profile of five seconds still has 2,500 samples. */
const INTERVAL_US = 2000;

function sampleBetween(
  before: MonitorReading,
  after: MonitorReading,
  isLocal: boolean,
): ProbeSample | undefined {
  const { pid, memory, heap } = after;
  const cpuMs = Math.round(after.cpuMs - before.cpuMs);
  return omitUnmeasured<ProbeSample>({
    overMs: Math.round(after.atMs - before.atMs),
    cpuMs,
    memory,
    processes: memory ? [{ pid, name: 'node', cpuMs, memory, maxCores: 1 }] : undefined,
    host: omitUnmeasured({
      cores: after.cores || undefined,
      local: (isLocal && after.hostname === hostname()) || undefined,
    }),
    loopDelay: omitUnmeasured(after.loopDelay),
    gc: omitUnmeasured(after.gc),
    heap,
  });
}

async function open(spec: InspectSpec, address: string, { signal }: ProbeContext): Promise<ProbeSource> {
  const send = await openInspector(address, signal);
  const { result: monitor } = await send<{ result: { objectId: string } }>('Runtime.evaluate', {
    expression: MONITOR,
    includeCommandLineAPI: true,
    silent: true,
  });
  const call = async <Value>(method: string, argument?: unknown): Promise<Value> => {
    const { result } = await send<{ result: { value: Value } }>('Runtime.callFunctionOn', {
      objectId: monitor.objectId,
      functionDeclaration: `function busloadMonitor(argument) { return this.${method}(argument); }`,
      arguments: [{ value: argument }],
      returnByValue: true,
      silent: true,
    });
    return result.value;
  };
  let last: MonitorReading | undefined;
  const profiler: Profiler = {
    async start() {
      const starting = Promise.all([
        call('beforeProfile'),
        // An old V8 goes through the dead functions too, and that stalls a busy Meteor app for seconds.
        last?.isOld && send('HeapProfiler.collectGarbage'),
        send('Profiler.enable'),
        send('Profiler.setSamplingInterval', { interval: INTERVAL_US }),
        send('Profiler.start'),
      ]);
      const [, stallMs] = await Promise.all([starting, call<number>('profileBegan')]);
      return stallMs;
    },
    async stop() {
      const [{ profile }] = await Promise.all([
        send<{ profile: CpuProfile }>('Profiler.stop'),
        send('Profiler.disable'),
        call('afterProfile'),
      ]);
      return profile;
    },
    sourceLines: (wanted) => call('sourceLines', wanted),
  };

  const isLocal = localPort(`http://${address}`) !== undefined;
  return {
    async read() {
      const before = last;
      last = await call<MonitorReading>('read');
      return before && sampleBetween(before, last, isLocal);
    },
    leave: () => call('stop'),
    profiler: spec.profile ? profiler : undefined,
  };
}

export const connectInspector: Connect<InspectSpec> = (spec, context) => {
  const address = `${spec.host.includes(':') ? `[${spec.host}]` : spec.host}:${spec.port}`;
  return open(spec, address, context).catch((error) => {
    throw new UsageError(
      `cannot use the inspector at ${address}: ${messageOf(error)}`,
      `start the app with node --inspect=${spec.port}; reach another machine's through "ssh -L", as 127.0.0.1`,
    );
  });
};

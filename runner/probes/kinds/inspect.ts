// Samples a Node process from inside, through its inspector, and profiles it.
import { hostname } from 'node:os';
import type { CpuProfile } from '../../analysis/profiles/cpu-profile.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { ProbeSample, ProbeSpec } from '../../core/probes.ts';
import { openInspector } from './inspector.ts';
import { localPort } from '../hosts/listeners.ts';
import { MONITOR, type MonitorReading } from './monitor.ts';
import { observerGroups } from './observers.ts';
import { omitUnmeasured } from '../hosts/figures.ts';
import type { Connect, ProbeContext, Profiler, ProbeSource } from './source.ts';

type InspectSpec = Extract<ProbeSpec, { kind: 'inspect' }>;

/** The profiler runs all the time, so it samples seldom: every 10 ms cost 2.4% of a core on a virtual machine. */
const INTERVAL_MS = 40;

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
    observers: after.observers && observerGroups(after.observers),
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
      await Promise.all([
        call('beforeProfile'),
        // An old V8 goes through the dead functions too, and that stalls a Meteor app for seconds.
        last?.isOld && send('HeapProfiler.collectGarbage'),
        send('Profiler.enable'),
        send('Profiler.setSamplingInterval', { interval: 1000 * (spec.intervalMs ?? INTERVAL_MS) }),
        send('Profiler.start'),
      ]);
    },
    async take(isLast) {
      if (isLast) return (await send<{ profile: CpuProfile }>('Profiler.stop')).profile;
      // V8 walks the whole heap when a first profile starts. A second one, held open meanwhile, spares the app that.
      const [, { profile }] = await Promise.all([
        call('holdProfiler', true),
        send<{ profile: CpuProfile }>('Profiler.stop'),
        send('Profiler.start'),
        call('holdProfiler', false),
      ]);
      return profile;
    },
    sources: { lines: (wanted) => call('sourceLines', wanted), map: (url) => call('sourceMap', url) },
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

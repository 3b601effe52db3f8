// A run made up from formulas, second by second, for the diagnosis to read.
import alea from 'alea';
import { Fold } from '../../runner/metrics/fold.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import type { RunEvent } from '../../runner/core/events.ts';
import type { Plan } from '../../runner/core/plan.ts';
import type { ProbeSample, ProcessSample } from '../../runner/core/probes.ts';
import { record, scenario } from './feed.ts';

export interface Now {
  second: number;
  users: number;
  random: () => number;
}

/** Each user calls the method `save` once a second, in a step of that name, and a visit has five. */
export interface Script {
  seconds?: number;
  seed?: string;
  users?: (second: number) => number;
  ms?: (now: Now) => number;
  /** Whether nothing is answered in that second. */
  isSilent?: (second: number) => boolean;
  /** Undefined is a gap. */
  probes?: Record<string, (now: Now) => Partial<ProbeSample> | undefined>;
  more?: (recorder: Recorder, now: Now) => void;
}

export const RAMP = (second: number): number => second + 1;

export function nodeProcess(percent: number, more: Partial<ProcessSample> = {}): ProcessSample {
  return { pid: 10, parent: 1, name: 'node', cpuMs: 10 * percent, memory: 1e8, maxCores: 1, ...more };
}

/** Some processes, alone on a host with four cores. */
export function onHost(...processes: ProcessSample[]): Partial<ProbeSample> {
  const cpuMs = processes.reduce((sum, one) => sum + one.cpuMs, 0);
  return { cpuMs, memory: 1e8, processes, host: { cores: 4, busy: cpuMs / 4000 } };
}

export const node = (percent: number): Partial<ProbeSample> => onHost(nodeProcess(percent));
export const mongod = (percent: number): Partial<ProbeSample> =>
  onHost({ pid: 20, name: 'mongod', cpuMs: 10 * percent, memory: 1e9 });

export function play({
  seconds = 60,
  seed = 'a',
  users = RAMP,
  ms = () => 10,
  probes = {},
  isSilent,
  more,
}: Script): Fold {
  const specs = Object.keys(probes).map((name) => [
    name,
    name === 'inside' ? { kind: 'inspect' } : { kind: 'pid' },
  ]);
  const scenarios = [scenario('survey', { kind: 'protocol' })];
  const fold = new Fold(record({ scenarios, probes: Object.fromEntries(specs) as Plan['probes'] }));
  const random = alea(seed);
  let [present, steps] = [0, 0];
  for (let second = 0; second < seconds; second++) {
    const now = { second, users: users(second), random };
    const recorder = new Recorder(1, () => 1000 * second);
    const tags = { scenario: 'survey', name: 'save' };
    const ended = Math.floor((steps + now.users) / 5) - Math.floor(steps / 5);
    recorder.gauge('users', now.users - present);
    recorder.gauge('sessions', now.users - present);
    recorder.count({ scenario: 'survey', metric: 'visit.started' }, now.users - present + ended);
    recorder.count({ scenario: 'survey', metric: 'visit.passed' }, ended);
    for (const metric of ['step.passed', 'ddp.method.calls']) recorder.count({ ...tags, metric }, now.users);
    for (let user = 0; user < now.users && !isSilent?.(second); user++) {
      const time = ms(now);
      for (const metric of ['step', 'ddp.method']) recorder.time({ ...tags, metric }, time);
    }
    more?.(recorder, now);
    [present, steps] = [now.users, steps + now.users];
    const samples = Object.entries(probes).flatMap(([name, read]): RunEvent[] => {
      const sample = read(now);
      return sample ? [{ type: 'probe', name, second, overMs: 1000, ...sample }] : [];
    });
    for (const event of [...recorder.flush(), ...samples]) fold.add(event);
  }
  fold.add({ type: 'end', elapsedMs: 1000 * seconds, interruptedBy: null });
  return fold;
}

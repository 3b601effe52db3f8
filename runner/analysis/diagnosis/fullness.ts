// How much of the CPU that it can use a probe did use.
import { getOrCreate } from '../../core/maps.ts';
import type { ProbeSample } from '../../core/probes.ts';
import { meanOf } from './periods.ts';

/** From this percent of the CPU that it can use, a probe is the limit of an app that is slow. */
export const FULL = 75;
/** Below this percent, a probe is plainly not the limit. */
export const IDLE = 50;
/** A process must have lived this long, or for half of the samples, to be judged by itself. */
const LIFE_MS = 10_000;
/** Node's helper threads take it a little past one core. With more, a process of unknown kind is not bound to one. */
export const ONE_CORE = 125;

/** A process that does its work on one thread. */
export interface Thread {
  pid: number;
  parent: number | undefined;
  name: string;
  /** Percent of that thread. */
  full: number;
  /** Percent of the time in which it waited for a core; undefined if the probe does not tell. */
  queued: number | undefined;
}

export interface CpuUse {
  /** Percent of one core. */
  cpu: number;
  /** Percent of what it can use; null if its limit is unknown. */
  full: number | null;
  /** What that is a share of. `assumed` is one core, for a process of which nothing else is known. */
  limit: 'thread' | 'cgroup' | 'cores' | 'assumed';
  /** The cgroup's, or else the host's. */
  cores: number | undefined;
  /** The fullest first. */
  threads: Thread[];
  sampledMs: number;
}

interface ProcessTotals {
  parent: number | undefined;
  name: string;
  busyMs: number;
  queuedMs?: number;
  overMs: number;
}

export function cpuUse(samples: ProbeSample[]): CpuUse | undefined {
  const totalsByPid = new Map<number, ProcessTotals>();
  let allMs = 0;
  let sampledMs = 0;
  let last: ProbeSample | undefined;
  for (const sample of samples) {
    if (sample.cpuMs === undefined) continue;
    last = sample;
    allMs += sample.cpuMs;
    sampledMs += sample.overMs;
    for (const { pid, parent, name, maxCores, cpuMs, queuedMs, mainThreadMs = cpuMs } of sample.processes ??
      []) {
      if (!maxCores) continue;
      const totals = getOrCreate(totalsByPid, pid, (): ProcessTotals => ({
        parent,
        name,
        busyMs: 0,
        overMs: 0,
      }));
      if (queuedMs !== undefined) totals.queuedMs = (totals.queuedMs ?? 0) + queuedMs;
      totals.busyMs += mainThreadMs / maxCores;
      totals.overMs += sample.overMs;
    }
  }
  if (!last || sampledMs === 0) return undefined;
  const cpu = (100 * allMs) / sampledMs;
  const threads = [...totalsByPid]
    .filter(([, { overMs }]) => overMs >= Math.min(LIFE_MS, sampledMs / 2))
    .map(([pid, { parent, name, busyMs, queuedMs, overMs }]): Thread => {
      const full = Math.min(100, (100 * busyMs) / overMs);
      const queued = queuedMs === undefined ? undefined : Math.min(100 - full, (100 * queuedMs) / overMs);
      return { pid, parent, name, full, queued };
    })
    .sort((a, b) => b.full - a.full);
  const cores = last.limit?.cores ?? last.host?.cores;
  const use = { cpu, cores, threads, sampledMs };
  // A cgroup that is throttled in most periods is at its limit, however its mean reads.
  const throttled = 100 * (meanOf(samples, ({ limit }) => limit?.throttled) ?? 0);
  const whole = cores === undefined ? undefined : Math.min(100, Math.max(cpu / cores, throttled));
  const [thread] = threads;
  if (thread && thread.full >= (whole ?? 0)) return { ...use, full: thread.full, limit: 'thread' };
  if (whole !== undefined) return { ...use, full: whole, limit: last.limit ? 'cgroup' : 'cores' };
  return { ...use, full: cpu > ONE_CORE ? null : Math.min(100, cpu), limit: 'assumed' };
}

/** Percent of what a probe can use: of its fullest thread, its cgroup's limit or its host's cores. Null if unknown. */
export function fullness(samples: ProbeSample[]): number | null {
  const full = cpuUse(samples)?.full ?? null;
  return full === null ? null : Math.round(full);
}

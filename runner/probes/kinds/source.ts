// What a kind of probe must provide. Reconnecting, timeouts and the run's clock are `Probe`'s job.
import type { SourceMapPayload } from 'node:module';
import type { CpuProfile } from '../../analysis/profiles/cpu-profile.ts';
import type { ProbeSample } from '../../core/probes.ts';

export interface ProbeContext {
  /** busload's own workers, which are never part of the app. */
  workerPids: number[];
  /** The process that the config's `server` started. */
  serverPid?: number;
  /** Aborts when the connection is given up, also halfway through making it. The source then lets go of all it holds. */
  signal: AbortSignal;
  /** Reports something that the probe cannot measure here. */
  warn(message: string): void;
}

export interface Profiler {
  /** This may stall the app. */
  start(): Promise<void>;
  /** The profile since the start, or since the last one. The app is not stalled, and the profiler goes on unless `isLast`. */
  take(isLast: boolean): Promise<CpuProfile>;
  sources?: {
    /** Lines of the app's scripts, counted from 1. Those that cannot be read are left out. */
    lines(wanted: Record<string, number[]>): Promise<Record<string, Record<number, string>>>;
    map(url: string): Promise<SourceMapPayload | undefined>;
  };
}

export interface ProbeSource {
  /** What happened since the last call; undefined if there is nothing to count from. Throws when the server is lost. */
  read(): Promise<ProbeSample | undefined>;
  /** A chance to tidy up the server before `signal` aborts. */
  leave?(): Promise<void>;
  profiler?: Profiler;
}

/** Throws a `UsageError` if it cannot connect. */
export type Connect<Spec> = (spec: Spec, context: ProbeContext) => ProbeSource | Promise<ProbeSource>;

// The messages between a coordinator and its machines, and the broker's subjects that carry them. Internal.
import type { Share } from '../core/machines.ts';
import type { ToWorker } from '../core/messages.ts';
import type { Plan } from '../core/plan.ts';

/** After this long without a message, a machine shows as silent. */
export const SILENT_MS = 3000;
/** After this long without a message, either side gives the other up. */
export const LOST_MS = 30_000;

/** Idle machines answer this with an `Offer`. */
export const DISCOVERY_SUBJECT = 'busload.call';

export interface Offer {
  id: string;
  name: string;
  labels: Record<string, string>;
  capacity: number;
  version: string;
}

/** `reserve` takes a machine for a run, `release` undoes that, and `clock` asks for its time. */
export function machineSubject(id: string, verb: 'reserve' | 'release' | 'clock' | '*'): string {
  return `busload.machine.${id}.${verb}`;
}

export interface Reservation {
  run: string;
  /** The machine's number, counted from 1. */
  machine: number;
}

/** The names of one run's streams, bucket and subjects at the broker. */
export function namesOf(run: string): {
  orders: { stream: string; subject: (machine: number | '*') => string };
  results: { stream: string; subject: (machine: number | '*') => string };
  bucket: string;
  /** The coordinator publishes to this each second. */
  heartbeat: string;
  /** The coordinator answers requests to this for as long as it runs. */
  ping: string;
} {
  const channel = (direction: string): { stream: string; subject: (machine: number | '*') => string } => ({
    stream: `busload-${run}-${direction}`,
    subject: (machine) => `busload.run.${run}.${direction}.${machine}`,
  });
  return {
    orders: channel('orders'),
    results: channel('results'),
    bucket: `busload-${run}`,
    heartbeat: `busload.run.${run}.pulse`,
    ping: `busload.run.${run}.roll`,
  };
}

/** A machine is prepared with more than a worker is. After that it gets what a worker gets. */
export type ToMachine =
  | {
      type: 'prepare';
      /** Its paths are relative to the project's root, as is `cwd`. */
      plan: Plan;
      cwd: string;
      env: Record<string, string>;
      shares: Share[];
      /** Worker processes, if the run says. */
      workers: number | undefined;
    }
  | Exclude<ToWorker, { type: 'prepare' }>;

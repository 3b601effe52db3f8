// What a coordinator and its machines say through the broker, and where. Internal.
import type { Share } from '../core/machines.ts';
import type { ToWorker } from '../core/messages.ts';
import type { Plan } from '../core/plan.ts';

/** Without word for this long, a machine shows as silent; and either side gives the other up. */
export const SILENT_MS = 3000;
export const LOST_MS = 30_000;

/** Idle machines answer this with an `Offer`. */
export const CALL = 'busload.call';

export interface Offer {
  id: string;
  name: string;
  labels: Record<string, string>;
  capacity: number;
  version: string;
}

/** `hire` reserves a machine for a run, `release` undoes that, and `clock` asks for its time. */
export function machineSubject(id: string, verb: 'hire' | 'release' | 'clock' | '*'): string {
  return `busload.machine.${id}.${verb}`;
}

export interface Hire {
  run: string;
  /** From 1. */
  machine: number;
}

/** All that one run keeps at the broker. */
export function namesOf(run: string): {
  orders: { stream: string; subject: (machine: number | '*') => string };
  results: { stream: string; subject: (machine: number | '*') => string };
  bucket: string;
  /** The coordinator publishes to this each second, and answers at `roll` for as long as it is there. */
  pulse: string;
  roll: string;
} {
  const way = (word: string): { stream: string; subject: (machine: number | '*') => string } => ({
    stream: `busload-${run}-${word}`,
    subject: (machine) => `busload.run.${run}.${word}.${machine}`,
  });
  return {
    orders: way('orders'),
    results: way('results'),
    bucket: `busload-${run}`,
    pulse: `busload.run.${run}.pulse`,
    roll: `busload.run.${run}.roll`,
  };
}

/** A machine is prepared with more than a worker is. After that it gets what a worker gets. */
export type ToMachine =
  | {
      type: 'prepare';
      /** Its paths are relative to the project's root, as is `cwd`. */
      plan: Plan;
      cwd: string;
      shares: Share[];
      /** Worker processes, if the run says. */
      workers: number | undefined;
    }
  | Exclude<ToWorker, { type: 'prepare' }>;

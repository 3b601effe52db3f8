// What the dashboard can do to a run in progress.
import type { UserDisruptionKind } from './disruptions.ts';

export type Action =
  /** Keep this many users busy from now on, in a closed load. */
  | { kind: 'users'; users: number }
  /** Let people arrive at this rate from now on, in an open load. */
  | { kind: 'rate'; perSecond: number }
  /** Send this many people on top of the load. */
  | { kind: 'burst'; people: number; overMs: number }
  /** Start no visit until `resume`. Those in progress go on, and so does the run's clock. */
  | { kind: 'pause' }
  | { kind: 'resume' }
  | { kind: 'stop' }
  | { kind: 'note'; text: string };

/** The coordinator gives it its time. */
export type DisruptAction = { kind: UserDisruptionKind; share: number; forMs: number };

/** Checks an action from outside and carries it out. If it cannot, it returns why, in a sentence. */
export type Control = (action: unknown) => string | undefined;

/** The load that `users`, `rate` and `burst` act on: in a hybrid run, the protocol users'. */
export function steeredLoad({ scenarios }: { scenarios: { load: number; background?: boolean }[] }): number {
  return scenarios.find(({ background }) => background)?.load ?? 0;
}

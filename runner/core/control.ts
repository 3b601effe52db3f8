// What the dashboard can do to a run in progress.
import type { UserDisruptionKind } from './disruptions.ts';

export type Action =
  /** Keep this many users busy from now on, in a closed load. */
  | { kind: 'users'; users: number }
  /** Let people arrive at this rate from now on, in an open load. */
  | { kind: 'rate'; perSecond: number }
  /** Send this many people on top of the load. They wait out a pause, and none comes after the load's end. */
  | { kind: 'burst'; people: number; overMs: number }
  /** Start no visit until `resume`. Those in progress go on, and so does the run's clock. */
  | { kind: 'pause' }
  | { kind: 'resume' }
  | { kind: 'stop' }
  | { kind: 'note'; text: string };

/** A disruption that a watcher asks for. The coordinator gives it its time. */
export type DisruptAction = { kind: UserDisruptionKind; share: number; forMs: number };

/** Why an action was not carried out. After a question, the same action with `isConfirmed: true` is. */
export interface Objection {
  kind: 'refusal' | 'question';
  text: string;
}

/** Checks an action from outside, and carries it out unless it returns an objection. */
export type Control = (action: unknown) => Objection | undefined;

export function refusal(text: string): Objection {
  return { kind: 'refusal', text };
}

/** The load that `users`, `rate` and `burst` act on: in a hybrid run, the protocol users'. */
export function steeredLoad({ scenarios }: { scenarios: { load: number; background?: boolean }[] }): number {
  return scenarios.find(({ background }) => background)?.load ?? 0;
}

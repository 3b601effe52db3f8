// What can be done to a run's users, or to its app, to see how they recover. docs/reference/verdict.md has the rules.
import { formatDuration, formatPercent } from './format.ts';
import type { Timing } from './summary.ts';

export const MAX_DISRUPTIONS = 100;
/** The kinds of disruption that act on busload's own users. */
export const USER_DISRUPTIONS = ['disconnect', 'offline', 'reload'] as const;

export type UserDisruptionKind = (typeof USER_DISRUPTIONS)[number];
export type DisruptionKind = UserDisruptionKind | 'command';

export interface Disruption {
  kind: DisruptionKind;
  /** From the start of the run. */
  atMs: number;
  /** Of the users who are then in a visit, from 0 to 1. */
  share: number;
  /** How long they stay offline. 0 for the other kinds. */
  forMs: number;
}

/** A planned disruption's `index` is its place in the plan. Those from the dashboard follow. */
export type DisruptionOrder =
  | { index: number; begin: Disruption }
  /** A command has ended, and the app answers again. */
  | { index: number; begin?: undefined };

export interface DisruptionSummary {
  kind: DisruptionKind;
  second: number;
  /** How many it hit. For a command, all who were in a visit. */
  users: number;
  /** From the loss of a user's connection, or the end of its time offline, until it had one again. */
  reconnect: Timing;
  /** Users who lost a connection, and whose visit ended without another. */
  notReconnected: number;
  /** From its start until responses were what they had been. Null if they never were. */
  recoveredMs: number | null;
  failedVisits: number;
  /** The calls that it broke, which do not fail the run. */
  brokenCalls: number;
}

/** Such as `Offline: 30% of users for 20s`. */
export function describeDisruption({ kind, share, forMs }: Disruption): string {
  if (kind === 'command') return 'Command';
  const who = share === 1 ? 'all users' : `${formatPercent(100 * share)} of users`;
  if (kind === 'offline') return `Offline: ${who} for ${formatDuration(forMs)}`;
  return `${kind === 'reload' ? 'Reload' : 'Disconnect'}: ${who}`;
}

/** Such as `disconnect at 1m`. */
export function titleOfDisruption({ kind, second }: Pick<DisruptionSummary, 'kind' | 'second'>): string {
  return `${kind === 'offline' ? 'time offline' : kind} at ${formatDuration(1000 * second)}`;
}

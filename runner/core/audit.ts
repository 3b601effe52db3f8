// What an audit is made of. docs/reference/verdict.md has the rules.
import type { ShellCommand } from './job.ts';

/** The name of the audit that `--stored` makes. */
export const STORED = 'visits';

export type AuditKeys = Iterable<unknown> | AsyncIterable<unknown>;

export interface AuditSpec {
  /** By name: gives the keys that the app holds, repeats included. */
  readers: Record<string, (run: { url: string; shared: unknown }) => AuditKeys | Promise<AuditKeys>>;
  /** Prints how many finished participants the app holds. */
  stored: ShellCommand | undefined;
  /** The longest that one reading may take. */
  timeoutMs: number;
  /** How long after it has acknowledged an answer an app may take to store it. */
  settleMs: number;
  /** When visits that are not the run's own were last made, by `performance.now()`. */
  earlierVisitsAt: number | undefined;
}

/** The keys that one scenario's visits saved in one second. */
export interface SavedKeys {
  name: string;
  scenario: string;
  second: number;
  /** In hex, as audit/keys.ts packs them. */
  records: string;
}

/** What a worker tells the coordinator of answers. It is never stored. */
export interface SavedAnswers {
  /** They are of the build that the app is compared with. */
  old?: true;
  saved: SavedKeys[];
  /** Visits that were cut short while their answers from this second on may still have been on their way. */
  doubtful: [visit: number, fromSecond: number][];
}

export interface AuditSummary {
  saved: number;
  lost: number;
  duplicated: number;
}

/** A visit whose answer was lost or duplicated. */
export interface AuditFault {
  audit: string;
  fault: 'lost' | 'duplicated';
  visit: number;
  scenario: string;
  /** When the journey was told that the answer was saved. */
  second: number;
}

// What is stored of single visits: the failed ones and the slowest. It holds no secret and no data row.

export type VisitOutcome = 'passed' | 'failed' | 'interrupted' | 'abandoned';

/** One bar of a visit's waterfall, in ms from the visit's start. */
export interface Span {
  /** `step`, `think`, `wait` (for others), or the noun of a kind of call, such as `method`. */
  kind: string;
  name: string;
  fromMs: number;
  toMs: number;
  failed?: true;
}

export interface VisitRecord {
  id: number;
  user: number;
  scenario: string;
  /** Into the scenario's data file. */
  rowIndex: number | null;
  group?: { id: number; seat: number };
  outcome: VisitOutcome;
  /** From the start of the run. */
  startMs: number;
  durationMs: number;
  /** The duration without think time and waits for others. The slowest visits are those that waited longest. */
  waitedMs: number;
  spans: Span[];
  /** How many more there were, from the middle of a long visit. */
  omittedSpans: number;
  /** `source` is the text of the line that `location` names. */
  failure?: { step: string | null; message: string; location: string | null; source: string | null };
  /** The last few of each. */
  consoleErrors: string[];
  messages: { atMs: number; direction: 'sent' | 'received'; text: string }[];
  /** Paths from the run's folder, such as `artifacts/visit-57.jpg`. */
  screenshot?: string;
  trace?: string;
}

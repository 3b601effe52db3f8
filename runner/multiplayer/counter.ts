import type { Series } from '../core/events.ts';

/** Where groups and deliveries are counted. `atMs` is the moment of the run that a number belongs to. */
export interface Counter {
  count(series: Series & { old?: true }, atMs: number, amount?: number): void;
  time(series: Series & { old?: true }, atMs: number, ms: number): void;
}

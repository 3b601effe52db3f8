import type { Locator } from 'playwright';
import type { Duration } from '../schedule/duration.ts';

/** What survey takers do. */
export interface Person {
  /** Types key by key, at 40 words a minute unless told otherwise. The time between keys is think time. */
  type(field: Locator, text: string, options?: { wordsPerMinute?: number }): Promise<void>;
  /** Plays a `<video>` to its end, or for a time, and records its start-up delay and stalls. Playing is think time. */
  watch(video: Locator, options?: { for?: Duration }): Promise<void>;
  /** With the probability given (by default always), ends the visit here as abandoned. */
  leave(probability?: number): Promise<void>;
}

// Decides for all workers which words in routes are per-person codes, before anything that has them is stored.
// What has an undecided word waits here until other visits have shown what the word is, or its time is up.
import type { Batch, RunEvent, Series } from '../core/events.ts';
import { ROUTE_WORD, RouteWords } from '../metrics/route-words.ts';

/** How long a word waits for other visits. The longer wait is for a likely code, and ends before its second is closed. */
const WAIT_MS = 4000;
const SUSPECT_WAIT_MS = 30_000;

function isEmpty({ counts, timings, failures }: Batch): boolean {
  return counts.length + timings.length + failures.length === 0;
}

export class RouteFolding {
  private readonly words = new RouteWords();
  /** When each undecided word was first seen. */
  private readonly undecided = new Map<string, number>();
  private hasCodes = false;
  private held: RunEvent[] = [];

  /** Takes events as workers send them, and returns those that can be stored now, with their codes folded. */
  add(events: RunEvent[], nowMs: number): RunEvent[] {
    const waiting = this.undecided.size;
    const others = events.filter((event) => {
      if (event.type !== 'sighting') return true;
      this.words.see(event);
      if (event.word !== undefined && !this.undecided.has(event.word)) this.undecided.set(event.word, nowMs);
      return false;
    });
    const hasDecided = this.decide(nowMs);
    if (waiting === 0 && this.undecided.size === 0 && !this.hasCodes) return others;
    const released = hasDecided ? this.held.splice(0) : [];
    return [...released, ...others].flatMap((event) => this.pass(event));
  }

  /** Decides all that is left, and returns what waited for it. */
  close(): RunEvent[] {
    return this.add([], Infinity);
  }

  private decide(nowMs: number): boolean {
    const { words, undecided } = this;
    const before = undecided.size;
    for (const [word, sinceMs] of undecided) {
      if (nowMs - sinceMs >= (words.isSuspect(word) ? SUSPECT_WAIT_MS : WAIT_MS)) words.settle(word);
      const kind = words.kindOf(word);
      if (kind) undecided.delete(word);
      this.hasCodes ||= kind === 'code';
    }
    return undecided.size < before;
  }

  private pass(event: RunEvent): RunEvent[] {
    if (event.type === 'batch') return this.passBatch(event);
    if (event.type !== 'visit' && event.type !== 'stray' && event.type !== 'warning') return [event];
    const folded = this.foldAll(event);
    if (!folded) this.held.push(event);
    return folded ? [folded] : [];
  }

  /** Only the series that have an undecided word wait. */
  private passBatch(batch: Batch): RunEvent[] {
    const waiting: Batch = { ...batch, counts: [], timings: [], gauges: {}, failures: [] };
    const sorted = <Item>(items: Item[], later: Item[], fold: (item: Item) => Item | undefined): Item[] =>
      items.flatMap((item) => {
        const folded = fold(item);
        if (!folded) later.push(item);
        return folded ? [folded] : [];
      });
    const foldEntry = <Value>([series, value]: [Series, Value]): [Series, Value] | undefined => {
      const folded = series.name?.includes('/') || series.step?.includes('/') ? this.foldAll(series) : series;
      return folded && [folded, value];
    };
    const ready: Batch = {
      ...batch,
      counts: sorted(batch.counts, waiting.counts, foldEntry),
      timings: sorted(batch.timings, waiting.timings, foldEntry),
      failures: sorted(batch.failures, waiting.failures, (failure) => this.foldAll(failure)),
    };
    if (isEmpty(waiting)) return [ready];
    this.held.push(waiting);
    return isEmpty(ready) && Object.keys(ready.gauges).length === 0 ? [] : [ready];
  }

  /** The value with the codes in all its texts folded, or undefined if it has an undecided word. No key has a slash. */
  private foldAll<Value>(value: Value): Value | undefined {
    const json = JSON.stringify(value);
    let isDecided = true;
    const folded = json.replace(ROUTE_WORD, (all, word: string) => {
      const kind = this.words.kindOf(word);
      isDecided &&= kind !== undefined;
      return kind === 'code' ? '/:id' : all;
    });
    if (!isDecided) return undefined;
    return folded === json ? value : (JSON.parse(folded) as Value);
  }
}

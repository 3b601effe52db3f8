// While the user thinks inside a step, nobody knows yet which state the journey will await. So the page keeps a
// snapshot of each change, and the state is looked for in those afterwards. Changes alone would mislead: an element
// may be drawn anew, change for another reason, or appear by a style.
import type { Reached } from '../../core/response.ts';
import { listeners, log, observeShadowRoots, startedAt } from './changes.ts';
import { haveSameLayout, takeSnapshot, withLayout, type Snapshot } from './snapshot.ts';
import { now } from '../../core/page-time.ts';

/** The least time between two checks of the page: `ms`, or this share of the time since the input. */
const LOOK = { ms: 15, share: 0.025 };
/** The most time between two snapshots, since no event announces a style rule that a script edits. */
const BACKSTOP = { ms: 250, share: 0.25 };
/** However large the page, looking takes at most a fifth of its time. */
const REST_FACTOR = 4;
const MAX_ELEMENTS = 300_000;

interface HistoryEntry {
  snapshot: Snapshot;
  /** When the page came to look like that, and whether that is known closely. */
  reached: Reached;
}

let entries: HistoryEntry[] = [];
let inputAt = 0;
let timer: ReturnType<typeof setTimeout> | undefined;
let isWoken = false;

function onWake(): void {
  isWoken = true;
}

/** Read at each check, since no mutation record shows a change of a field's value. */
function fieldValues(): string {
  const fields = document.querySelectorAll<HTMLInputElement>('input, textarea, select');
  return JSON.stringify([...fields].map(({ value, checked }) => [value, checked]));
}

function isAnimating(): boolean {
  // A light user's page has no animations, nor this method.
  const animations = (document as Partial<Document>).getAnimations?.() ?? [];
  return animations.some(({ playState }) => playState === 'running');
}

export function stopHistory(): void {
  clearTimeout(timer);
  listeners.delete(onWake);
}

/** Keeps snapshots for `budgetMs`. `since` is the time of the input whose result is to come. */
export function keepHistory(since: number, budgetMs: number): void {
  stopHistory();
  // A new input starts a new history. The same input's time may differ a little, after conversion between clocks.
  if (Math.abs(since - inputAt) > 1) entries = [];
  inputAt = since;
  const until = now() + budgetMs;
  let lookedAt = entries.at(-1)?.snapshot.at ?? Math.max(since, startedAt);
  let copiedAt = -Infinity;
  let values = fieldValues();
  let elements = 0;
  const look = (): void => {
    const at = now();
    const changedAt = log.changes.findLast((change) => change.at > lookedAt)?.at;
    const valuesNow = fieldValues();
    const hasChanged = changedAt !== undefined || valuesNow !== values;
    const isMoving = isWoken || isAnimating();
    if (hasChanged || isMoving || at - copiedAt > Math.max(BACKSTOP.ms, BACKSTOP.share * (at - since))) {
      observeShadowRoots();
      const snapshot = takeSnapshot();
      const last = entries.at(-1);
      if (hasChanged || !last || !haveSameLayout(last.snapshot, snapshot)) {
        const reached = { at: changedAt ?? (last ? at : lookedAt), exact: hasChanged || isMoving || !last };
        entries.push({ snapshot, reached });
        elements += snapshot.layouts.size;
      }
      copiedAt = at;
    }
    lookedAt = at;
    values = valuesNow;
    isWoken = false;
    const restMs = Math.max(LOOK.ms, LOOK.share * (at - since), REST_FACTOR * (now() - at));
    if (at < until && elements < MAX_ELEMENTS) timer = setTimeout(look, restMs);
    else stopHistory();
  };
  listeners.add(onWake);
  look();
}

/**
 * When a state that holds now began. Undefined if there is no history since the input, or if `holds` cannot see the
 * state in a snapshot. If the state came after the last snapshot, only that snapshot's time is given.
 */
export async function findInHistory(
  since: number,
  holds: (copy: Document) => Promise<boolean>,
): Promise<{ reached: Reached } | { unmetAt: number } | undefined> {
  if (Math.abs(since - inputAt) > 1) entries = [];
  const last = entries.at(-1);
  if (!last) return undefined;
  const holdsIn = (snapshot: Snapshot): Promise<boolean> => holds(withLayout(snapshot)).catch(() => false);
  let first = entries.length;
  while (first > 0 && (await holdsIn((entries[first - 1] as HistoryEntry).snapshot))) first--;
  const entry = entries[first];
  if (entry) return { reached: { ...entry.reached, wasSeenComing: first > 0 } };
  return (await holdsIn(takeSnapshot())) ? { unmetAt: last.snapshot.at } : undefined;
}

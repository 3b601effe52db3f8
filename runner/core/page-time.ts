// The clock of the code that runs in pages; clock.ts is its counterpart in Node.
// A document's clock is set when it loads, and then runs on evenly, as Node's does. If the system's clock is stepped
// in between, the two differ. So times travel on the system's clock, and each side turns them into its own.

/** Two clocks that differ by less count as the same: `Date.now()` has whole ms. */
const SAME_MS = 3;

let leadMs = 0;

export function now(): number {
  return performance.timeOrigin + performance.now();
}

/** How far the system's clock is ahead of `now()`. */
export function systemClockOffsetMs(): number {
  const before = now();
  const ms = Date.now() + 0.5 - before;
  const isCertain = now() - before < 0.5;
  if (isCertain && Math.abs(ms - leadMs) > SAME_MS) leadMs = ms;
  return leadMs;
}

// Time in a Node process: a clock that never jumps, and waiting.
import { performance } from 'node:perf_hooks';
import { setImmediate, setTimeout, clearTimeout } from 'node:timers';
import type { Stamp } from './response.ts';

/** The longest delay that `setTimeout` accepts. With more, it fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Two clocks that differ by less count as the same: `Date.now()` has whole ms. */
const OFFSET_TOLERANCE_MS = 3;
/** For this long after the system's clock jumps, a reading may still be from before the jump. */
const IN_FLIGHT_MS = 5000;

const { timeOrigin } = performance;
const offset = { ms: 0, previousMs: 0, changedAt: -Infinity };
let turn = 0;
let isTurnEndScheduled = false;
let countsTurns = true;

/** Ms since the epoch, with a fraction. It runs on evenly if the system's clock jumps. */
export function now(): number {
  return timeOrigin + performance.now();
}

/** A clock that all processes of a machine share, and that nobody can set. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/**
 * How far the system's clock is ahead of `now()`. A browser reports its times on the system's clock.
 * Given `recent`, a time that was read from that clock a moment ago, this returns the offset as it was then.
 */
export function systemClockOffsetMs(recent?: number): number {
  const readAt = now();
  // `Date.now()` rounds down, so half a ms is added.
  const ms = Date.now() + 0.5 - readAt;
  // A pause between the two readings would look like an offset.
  const wasUninterrupted = now() - readAt < 0.5;
  if (wasUninterrupted && Math.abs(ms - offset.ms) > OFFSET_TOLERANCE_MS) {
    offset.previousMs = offset.ms;
    offset.ms = ms;
    offset.changedAt = readAt;
  }
  if (recent === undefined || readAt - offset.changedAt > IN_FLIGHT_MS) return offset.ms;
  const age = (offsetMs: number): number => Math.abs(readAt + offsetMs - recent);
  return age(offset.previousMs) < age(offset.ms) ? offset.previousMs : offset.ms;
}

/** The time, with the turn of the event loop. Between two stamps of one turn there was only computation, and no waiting. */
export function stamp(): Stamp {
  if (countsTurns && !isTurnEndScheduled) {
    isTurnEndScheduled = true;
    setImmediate(() => {
      turn++;
      isTurnEndScheduled = false;
    });
  }
  return { at: now(), turn };
}

/** Stops counting turns, which costs a `setImmediate` each. Only the steps of browser users need them. */
export function ignoreTurns(): void {
  countsTurns = false;
}

/** Resolves after `ms`, or as soon as the signal aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) {
      resolve();
      return;
    }
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const timer = setTimeout(finish, Math.min(MAX_TIMER_MS, Math.max(0, Math.ceil(ms))));
    signal?.addEventListener('abort', finish);
  });
}

/** The promise's value, or undefined if it takes longer than `ms`. */
export async function valueWithin<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  try {
    return await Promise.race([
      promise,
      new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), ms))),
    ]);
  } finally {
    clearTimeout(timer);
  }
}

// Time in a Node process: a clock that never jumps, and waiting.
import { performance } from 'node:perf_hooks';
import { setImmediate, setTimeout, clearTimeout } from 'node:timers';
import type { Stamp } from './response.ts';

/** A longer timer would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Two clocks that differ by less count as the same: `Date.now()` has whole ms. */
const SAME_MS = 3;
/** For this long after a step of the system's clock, a reading may still be from before it. */
const IN_FLIGHT_MS = 5000;

const { timeOrigin } = performance;
const lead = { ms: 0, beforeMs: 0, changedAt: -Infinity };
let turn = 0;
let isTurnEndScheduled = false;
let countsTurns = true;

/** Ms since the epoch, with a fraction. It runs on evenly if the system's clock is stepped. */
export function now(): number {
  return timeOrigin + performance.now();
}

/**
 * How far the system's clock is ahead of `now()`. A browser reports its times on the system's clock.
 * Given `recent`, a time that was read from that clock a moment ago, this returns the lead as it was then.
 */
export function systemLeadMs(recent?: number): number {
  const before = now();
  const ms = Date.now() + 0.5 - before;
  const isCertain = now() - before < 0.5;
  if (isCertain && Math.abs(ms - lead.ms) > SAME_MS)
    Object.assign(lead, { ms, beforeMs: lead.ms, changedAt: before });
  if (recent === undefined || before - lead.changedAt > IN_FLIGHT_MS) return lead.ms;
  const age = (leadMs: number): number => Math.abs(before + leadMs - recent);
  return age(lead.beforeMs) < age(lead.ms) ? lead.beforeMs : lead.ms;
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
export async function withTimeout<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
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

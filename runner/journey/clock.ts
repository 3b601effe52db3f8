import { performance } from 'node:perf_hooks';
import { setImmediate, setTimeout, clearTimeout } from 'node:timers';
import type { Stamp } from '../metrics/response.ts';

/** A longer timer would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

let epochOffsetMs = performance.timeOrigin;
let turn = 0;
let turning = false;

/** Ms since the epoch, as pages count them, with a fraction. */
export function now(): number {
  return epochOffsetMs + performance.now();
}

/** A page sets its clock from the system's when it loads, so ours must follow if that has been stepped. */
export function followSystemClock(): void {
  const before = performance.now();
  const system = Date.now() + 0.5;
  const certain = performance.now() - before < 0.5;
  if (certain && Math.abs(system - epochOffsetMs - before) > 3) epochOffsetMs = system - before;
}

/** Two stamps with the same turn have only computation between them, and no waiting. */
export function stamp(): Stamp {
  if (!turning) {
    turning = true;
    setImmediate(() => {
      turn++;
      turning = false;
    });
  }
  return { at: now(), turn };
}

/** Resolves after `ms`, or as soon as the signal aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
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
export async function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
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

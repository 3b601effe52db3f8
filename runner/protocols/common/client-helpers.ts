// What every protocol's client needs to check a journey's arguments, and to wait for its calls.
import { parseDuration, type Duration } from '../../core/duration.ts';

export function timeoutOf(given: Duration | undefined, defaultMs: number): number {
  return given === undefined ? defaultMs : parseDuration(given, 'timeout');
}

/**
 * For `promise.catch`. An error that a socket or a timer made has no line of the journey in its stack. Here V8 can
 * see who awaits the promise, so the failure gets that line, and calls that succeed pay for no stack.
 */
export function rethrowInJourney(error: Error): never {
  Error.captureStackTrace(error);
  throw error;
}

/** Like `rethrowInJourney`, to resolve a promise with. It first waits for V8 to link the two promises. */
export async function rejectionInJourney(error: Error): Promise<never> {
  await Promise.resolve().then();
  return rethrowInJourney(error);
}

/** Counts a visit's open calls, so that it can stay for those that the journey did not await. */
export class PendingCount {
  count = 0;
  private onZero: (() => void) | undefined;

  add(): void {
    this.count++;
  }

  remove(): void {
    this.count--;
    if (this.count === 0) this.onZero?.();
  }

  /** Resolves when the count next falls to zero. Only the latest caller is told. */
  nextZero(): Promise<void> {
    return new Promise((resolve) => {
      this.onZero = resolve;
    });
  }
}

/** Journeys run without a type check, and a misspelt option would change the load unnoticed. */
export function checkOptions(owner: string, options: object, known: string[]): void {
  for (const key in options) {
    if (!known.includes(key))
      throw new TypeError(`${owner} has no option "${key}"; it has ${known.join(', ')}`);
  }
}

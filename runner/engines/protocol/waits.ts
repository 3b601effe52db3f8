import { parseDuration, type Duration } from '../../core/duration.ts';

export function timeoutOf(own: Duration | undefined, usualMs: number): number {
  return own === undefined ? usualMs : parseDuration(own, 'timeout');
}

/**
 * For `promise.catch`. An error that a socket or a timer made knows nothing of the journey. Here V8 can see who
 * awaits the promise, so the failure gets its line, and calls that succeed pay for no stack.
 */
export function rethrowInJourney(error: Error): never {
  Error.captureStackTrace(error);
  throw error;
}

/** To resolve a promise with. It waits a turn, by which V8 has tied the two together and can see past this one. */
export async function rejectionInJourney(error: Error): Promise<never> {
  await Promise.resolve().then();
  return rethrowInJourney(error);
}

/** Counts what a visit has asked for and not yet got, so that it can stay for what it did not await. */
export class Outstanding {
  count = 0;
  private onNone: (() => void) | undefined;

  add(): void {
    this.count++;
  }

  remove(): void {
    if (--this.count === 0) this.onNone?.();
  }

  none(): Promise<void> {
    return new Promise((resolve) => (this.onNone = resolve));
  }
}

/** Journeys run without a type check, and a misspelt option would change the load unnoticed. */
export function checkOptions(owner: string, options: object, known: string[]): void {
  for (const key in options) {
    if (!known.includes(key))
      throw new TypeError(`${owner} has no option "${key}"; it has ${known.join(', ')}`);
  }
}

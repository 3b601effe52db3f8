// What every protocol's client needs to check a journey's arguments, and to wait for its calls.
import { parseDuration, type Duration } from '../../core/duration.ts';

/** What a client needs of its visit to tell where it may go. */
interface Reach {
  settings: { app: URL };
  mayReach(url: URL): boolean;
}

/** The http or https URL of an address that may be relative to the app's, or be a socket's. Throws if it is blocked. */
export function resolveUrl(address: string, host: Reach): URL {
  const url =
    typeof address === 'string'
      ? URL.parse(address.replace(/^ws(s?):/, 'http$1:'), host.settings.app.href)
      : null;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new TypeError(`"${address}" is not an address; write a path such as '/live', or a whole URL`);
  if (!host.mayReach(url)) throw new Error(`${url.hostname} is blocked by "hosts"`);
  return url;
}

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
  private zero: Promise<void> | undefined;
  private onZero: (() => void) | undefined;

  add(): void {
    this.count++;
  }

  remove(): void {
    this.count--;
    if (this.count > 0) return;
    this.onZero?.();
    this.onZero = undefined;
    this.zero = undefined;
  }

  /** Resolves when the count next falls to zero. */
  nextZero(): Promise<void> {
    this.zero ??= new Promise((resolve) => {
      this.onZero = resolve;
    });
    return this.zero;
  }
}

/** Journeys run without a type check, and a misspelt option would change the load unnoticed. */
export function checkOptions(owner: string, options: object, known: string[]): void {
  for (const key in options) {
    if (!known.includes(key))
      throw new TypeError(`${owner} has no option "${key}"; it has ${known.join(', ')}`);
  }
}

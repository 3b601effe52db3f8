// A protocol user's attempts to get back a connection that a disruption broke. Any other loss is the app's failure.
import { scopes } from '../../api/scope.ts';
import { now } from '../../core/clock.ts';
import type { ClientHost } from './client.ts';
import { randomBits } from './random-bits.ts';

/** The pause before an attempt, given how many have failed and a number from 0 to 1. Undefined to give up. */
export type Backoff = (failures: number, jitter: number) => number | undefined;

/** The visit stays while one is under way, so that it cannot pass while disconnected. */
export class Reconnection {
  private isUnderWay = false;
  private holdsVisit = false;
  private failures = 0;
  private disruptedAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly host: ClientHost,
    private readonly backoff: Backoff,
  ) {}

  /** Schedules an attempt after a loss or a failed attempt. False if there will be none. */
  schedule(attempt: () => void): boolean {
    const { host } = this;
    const { options, timeoutMs } = host.settings;
    if (host.meter.outages.isDisrupted) this.disruptedAt = now();
    else if (!this.isUnderWay) return false;
    const ms = this.backoff(this.failures++, randomBits() / 2 ** 32);
    if (
      ms === undefined ||
      host.isOver ||
      options.reconnect === false ||
      now() > this.disruptedAt + timeoutMs
    )
      return false;
    if (!this.holdsVisit) host.pending.add();
    this.holdsVisit = true;
    this.isUnderWay = true;
    this.timer = scopes.run(undefined, () => setTimeout(attempt, ms));
    return true;
  }

  /** It has succeeded, or is no longer wanted. */
  end(): void {
    clearTimeout(this.timer);
    this.failures = 0;
    this.isUnderWay = false;
    this.release();
  }

  /** Lets the visit end during this attempt. */
  release(): void {
    if (this.holdsVisit) this.host.pending.remove();
    this.holdsVisit = false;
  }
}

// The times in which a client holds its events back: while it connects, joins a namespace, upgrades or reconnects.
// Those events cannot be seen yet, so a visit stays for these times, and a step that waits for them waits for the server.
import type { Interval, Meter } from '../../core/meter.ts';

/** What a client has held back, it sends within this time. */
const BACKLOG_MS = 50;

interface Hold {
  from: number;
  /** When the visit stops staying for it. */
  until: number;
  wait?: Interval;
}

export class Holds {
  private readonly open = new Map<string, Hold>();
  /** When the present holds began, or the latest ones, and when they ended. */
  private latest: Interval | undefined;

  constructor(private readonly meter: Meter) {}

  get pending(): { name: string; from: number }[] {
    return [...this.open].map(([name, { from }]) => ({ name, from }));
  }

  /** The client waits for the server. `since` is when it began to hold events back, if that was earlier. */
  awaitServer(name: string, from: number, since = from, maxMs = Infinity): void {
    if (!this.open.has(name))
      this.add(name, { from, until: from + maxMs, wait: this.meter.awaitServer(from) }, since);
  }

  /** The client is expected to go on by itself within `ms`. */
  awaitClient(name: string, from: number, ms: number): void {
    this.add(name, { from, until: from + ms }, from);
  }

  /** Returns when the hold began, if there was one. */
  end(name: string, at: number): number | undefined {
    const hold = this.open.get(name);
    if (!hold) return undefined;
    this.open.delete(name);
    if (hold.wait) hold.wait.to = at;
    if (this.latest && this.open.size === 0) this.latest.to = at;
    return hold.from;
  }

  endAll(at: number): void {
    for (const name of this.open.keys()) this.end(name, at);
  }

  tick(at: number): void {
    for (const [name, { until }] of this.open) if (at >= until) this.end(name, until);
  }

  /** A call is sent. If it was held back, then the input that made it has waited for the server since. */
  callSent(at: number): void {
    const { from, to } = this.latest ?? {};
    if (from === undefined || to === undefined) return;
    this.latest = undefined;
    const inputAt = at - to < BACKLOG_MS ? this.meter.inputBetween(from, to) : undefined;
    if (inputAt !== undefined) this.meter.awaitServer(inputAt).to = to;
  }

  private add(name: string, hold: Hold, since: number): void {
    this.open.set(name, hold);
    const isSameRun = this.latest !== undefined && hold.from - (this.latest.to ?? hold.from) < BACKLOG_MS;
    this.latest = { from: isSameRun ? (this.latest?.from ?? since) : since };
  }
}

// A worker's end of the connection to the run's groups and deliveries.
import { scopes } from '../api/scope.ts';
import { now } from '../core/clock.ts';
import { getOrCreate } from '../core/maps.ts';
import type { FromWorker } from '../core/messages.ts';
import type { DeliveryReport, GroupOrder, MultiplayerOrder, MultiplayerReport } from '../core/multiplayer.ts';
import { ClockOffset } from '../multiplayer/clock-offset.ts';

/** Sent early beyond this, so that a message to thousands makes no huge report. */
const MAX_WAITING = 5000;
/** The clock is read this many times in a row at first, and then once a second. */
const FIRST_READINGS = 8;

/** Makes a report, given a function from this process's `now()` to the run's clock. */
type PendingReport = (onRunClock: (at: number) => number) => DeliveryReport;

export class MultiplayerLink {
  /** By group: this worker's members. */
  private readonly members = new Map<string, Set<(order: GroupOrder) => void>>();
  /** The waits for others. Each is a function that ends the wait if it is stranded. */
  private readonly waits = new Set<() => void>();
  private hasWaitChanged = false;
  private readonly clock = new ClockOffset();
  private readings: number | undefined;
  private onClockKnown: (() => void) | undefined;
  private pending: PendingReport[] = [];

  constructor(
    private readonly send: (message: FromWorker) => void,
    private readonly elapsedMs: () => number,
  ) {}

  report(report: MultiplayerReport): void {
    this.send({ type: 'multiplayer', route: [], report });
  }

  handleOrder(order: MultiplayerOrder): void {
    if (order.kind === 'clock') this.onClock(order);
    else if (order.kind === 'stranded') for (const strand of [...this.waits]) strand();
    else for (const member of [...(this.members.get(order.group) ?? [])]) member(order);
  }

  /** Returns the function that leaves the group. */
  join(group: string, member: (order: GroupOrder) => void): () => void {
    const members = getOrCreate(this.members, group, () => new Set()).add(member);
    return () => {
      if (members.delete(member) && members.size === 0) this.members.delete(group);
    };
  }

  /** Notes that a visit waits for others, until the returned function is called. */
  beginWait(onStranded?: () => void): () => void {
    const wait = (): void => onStranded?.();
    this.waits.add(wait);
    this.hasWaitChanged = true;
    return () => {
      this.hasWaitChanged ||= this.waits.has(wait);
      this.waits.delete(wait);
    };
  }

  /** Begins to compare this worker's clock with the coordinator's, which only deliveries need. */
  readClock(): void {
    if (this.readings !== undefined) return;
    this.readings = 0;
    this.askClock();
  }

  addDelivery(report: PendingReport): void {
    if (this.pending.push(report) % MAX_WAITING === 0) this.flushDeliveries();
  }

  /** Call it once a second. */
  flush(): void {
    this.flushDeliveries();
    if (this.hasWaitChanged) this.report({ kind: 'waiting', visits: this.waits.size });
    this.hasWaitChanged = false;
    if (this.readings !== undefined) this.askClock();
  }

  /** Resolves when the last reports can be sent. */
  ready(): Promise<void> | undefined {
    if (this.readings === undefined || this.clock.isKnown) return undefined;
    return new Promise((resolve) => (this.onClockKnown = resolve));
  }

  private askClock(): void {
    scopes.run(undefined, () => this.report({ kind: 'clock', askedMs: this.elapsedMs() }));
  }

  private onClock({ askedMs, answeredMs }: Extract<MultiplayerOrder, { kind: 'clock' }>): void {
    this.clock.add(askedMs, answeredMs, this.elapsedMs());
    this.readings = (this.readings ?? 0) + 1;
    if (this.readings < FIRST_READINGS) this.askClock();
    this.onClockKnown?.();
  }

  private flushDeliveries(): void {
    const { pending, clock } = this;
    if (pending.length === 0 || !clock.isKnown) return;
    this.pending = [];
    const shiftMs = this.elapsedMs() - now() + clock.offsetMs;
    const onRunClock = (at: number): number => Math.round(10 * (at + shiftMs)) / 10;
    const reports = pending.map((make) => make(onRunClock));
    this.report({ kind: 'deliveries', reports, clockDoubtMs: clock.doubtMs });
  }
}

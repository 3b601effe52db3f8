// One visit's side of its group.
import type { Group } from '../api/multiplayer.ts';
import { haltJourney } from '../api/scope.ts';
import { now, valueWithin } from '../core/clock.ts';
import { groupKeyOf, type GroupOrder, type GroupSeat } from '../core/multiplayer.ts';
import type { Meter } from '../core/meter.ts';
import type { MultiplayerLink } from './multiplayer-link.ts';
import type { OtherWaits } from './other-waits.ts';

const MAX_VALUE_LENGTH = 65_536;
/** How long a member that failed waits to hear whether it was its group's first. */
const ANSWER_MS = 5000;
/** Shorter waits at meetings count against the visit's timeout, so that an endless loop of meetings still ends. */
const LONG_WAIT_MS = 1000;

/** Why a member's visit was ended for it. */
export type Release = 'broken' | 'unfilled';

export interface MemberVisit {
  readonly meter: Meter;
  readonly isOver: boolean;
  fail(error: Error): void;
}

interface MemberOwner {
  readonly waits: OtherWaits;
  release(cause: Release): void;
}

interface OpenMeeting {
  resolve(values: (string | null)[]): void;
  /** It has the journey's line. */
  error: Error;
}

export class GroupMember {
  readonly key: string;
  /** What the journey is given. */
  readonly group: Group;
  private readonly meetings = new Map<number, OpenMeeting>();
  private lastMeeting = 0;
  private waitingSince: number | undefined;
  private waitedMs = 0;
  private isFull = false;
  private onChange: (() => void) | undefined;
  private end: GroupOrder | undefined;
  private readonly leaveGroup: () => void;

  constructor(
    private readonly link: MultiplayerLink,
    private readonly visit: MemberVisit,
    private readonly place: GroupSeat,
    old: true | undefined,
    private readonly owner: MemberOwner,
  ) {
    const { id, seat, size } = place;
    this.key = groupKeyOf(place, old);
    this.group = { id, seat, size, meet: (name, value) => this.meet(name, value) };
    this.leaveGroup = link.join(this.key, (order) => this.handleOrder(order));
  }

  /** Resolves, to how long it took, when the visit may begin or has ended. */
  async gather(): Promise<number> {
    if (!this.place.startsTogether || this.isFull || this.visit.isOver) return 0;
    const from = now();
    const endWait = this.link.beginWait();
    await new Promise<void>((resolve) => (this.onChange = resolve));
    endWait();
    return now() - from;
  }

  /** The time of its long waits at meetings, since the last call. The others' own timeouts limit those. */
  takeWaitedMs(): number {
    const ms = this.waitedMs + this.longWaitMs();
    this.waitedMs = 0;
    if (this.waitingSince !== undefined) this.waitingSince = now();
    return ms;
  }

  /** The visit has ended. One that the run's end cut off breaks no group. */
  ended(hasPassed: boolean, isStopped: boolean): void {
    if (!isStopped) this.link.report({ kind: 'ended', group: this.key, seat: this.place.seat, hasPassed });
    this.onChange?.();
  }

  /** For a visit that failed: whether another member had broken the group by then, which explains the failure. */
  async failedSecond(): Promise<boolean> {
    if (!this.end) await valueWithin(ANSWER_MS, new Promise<void>((resolve) => (this.onChange = resolve)));
    return this.end?.kind === 'broken' && this.end.seat !== this.place.seat;
  }

  close(): void {
    this.leaveGroup();
  }

  private async meet<Value>(name: string, value?: Value): Promise<Value[]> {
    const { visit, link } = this;
    if (visit.isOver) return haltJourney();
    if (typeof name !== 'string' || name.trim() === '')
      throw new TypeError("group.meet() takes a name, and may take a value: group.meet('seated', code)");
    const text = JSON.stringify(value) as string | undefined;
    if (text !== undefined && text.length > MAX_VALUE_LENGTH)
      throw new RangeError('group.meet(): a value may have at most 65,536 characters as JSON');
    const nth = ++this.lastMeeting;
    const error = new Error('');
    const meeting = new Promise<(string | null)[]>((resolve) => this.meetings.set(nth, { resolve, error }));
    link.report({ kind: 'meet', group: this.key, seat: this.place.seat, nth, name, value: text });
    this.waitingSince ??= now();
    const values = await this.owner.waits.time(name, () => meeting);
    this.waitedMs += this.longWaitMs();
    this.waitingSince = undefined;
    return values.map((one) => {
      if (one === null) return undefined as Value;
      // Another member's value may be personal too.
      visit.meter.value('app', one);
      return JSON.parse(one) as Value;
    });
  }

  private longWaitMs(): number {
    const ms = now() - (this.waitingSince ?? Infinity);
    return ms >= LONG_WAIT_MS ? ms : 0;
  }

  private handleOrder(order: GroupOrder): void {
    const { visit } = this;
    if (order.kind === 'met') {
      if (!visit.isOver) this.meetings.get(order.nth)?.resolve(order.values);
      this.meetings.delete(order.nth);
      return;
    }
    if (order.kind === 'full') {
      this.isFull = true;
      if (!visit.isOver) this.onChange?.();
      return;
    }
    this.end = order;
    if (order.kind === 'broken' && order.seat === this.place.seat && order.error !== undefined) {
      const [{ error } = { error: new Error() }] = this.meetings.values();
      error.message = order.error;
      visit.fail(error);
    } else this.owner.release(order.kind);
    this.onChange?.();
  }
}

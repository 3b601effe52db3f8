// The groups of a run, over all of its workers and machines: who is there, their meetings, and what ends them.
import { getOrCreate } from '../core/maps.ts';
import { isBehind, type GroupOrder, type GroupReport, type Origin, type Route } from '../core/multiplayer.ts';
import type { Counter } from './counter.ts';

/** A group whose members have all gone is kept this long, for a latecomer and for late reports of its deliveries. */
const KEPT_MS = 60_000;

type ReportOf<Kind> = Extract<GroupReport, { kind: Kind }>;

interface Member {
  route: Route;
  hasEnded: boolean;
}

interface Meeting {
  name: string;
  /** By seat. */
  values: Map<number, string | null>;
}

export class GroupState {
  /** By seat. */
  readonly members = new Map<number, Member>();
  /** Those that are not complete, by their number. */
  readonly meetings = new Map<number, Meeting>();
  /** The workers that have had a member. */
  readonly routes = new Map<string, Route>();
  /** Set once the group cannot go on. */
  end: GroupOrder | undefined;
  /** The first member that finished its journey, and so comes to no more meetings. */
  finishedSeat: number | undefined;
  running = 0;
  passed = 0;
  emptySinceMs = 0;
  readonly size: number;
  readonly origin: Origin;
  readonly fullByMs: number;

  constructor(
    readonly key: string,
    { size, origin, fullByMs }: ReportOf<'seated'>,
  ) {
    this.size = size;
    this.origin = origin;
    this.fullByMs = fullByMs ?? Infinity;
  }

  get isFull(): boolean {
    return this.members.size === this.size;
  }

  get hasPassed(): boolean {
    return this.passed === this.size;
  }
}

export class Groups {
  private readonly groups = new Map<string, GroupState>();

  constructor(
    private readonly counter: Counter,
    private readonly send: (route: Route, order: GroupOrder) => void,
  ) {}

  get(key: string): GroupState | undefined {
    return this.groups.get(key);
  }

  add(report: GroupReport, route: Route, nowMs: number): void {
    if (report.kind === 'seated') {
      this.seat(report, route, nowMs);
      return;
    }
    const group = this.groups.get(report.group);
    if (!group) return;
    if (report.kind === 'meet') this.meet(group, report, nowMs);
    else this.endMember(group, report.seat, report.hasPassed, nowMs);
  }

  /** Ends the members that a lost worker or machine had. */
  lose(start: Route, nowMs: number): void {
    for (const group of this.groups.values())
      for (const [seat, { route }] of group.members)
        if (isBehind(route, start)) this.endMember(group, seat, false, nowMs);
  }

  /** Releases the groups that the plan should have filled by now, or with `isNobodyToCome` all that are not full. */
  check(nowMs: number, isNobodyToCome: boolean): void {
    for (const group of this.groups.values()) {
      if (!group.isFull && (isNobodyToCome || nowMs > group.fullByMs)) this.giveUp(group);
      const awaitsNobody = group.isFull || nowMs > group.fullByMs || isNobodyToCome;
      if (group.running === 0 && awaitsNobody && nowMs - group.emptySinceMs > KEPT_MS)
        this.groups.delete(group.key);
    }
  }

  private seat(report: ReportOf<'seated'>, route: Route, nowMs: number): void {
    const group = getOrCreate(this.groups, report.group, () => new GroupState(report.group, report));
    const { isAbsent = false } = report;
    group.emptySinceMs = nowMs;
    if (isAbsent) {
      this.giveUp(group);
      return;
    }
    group.members.set(report.seat, { route, hasEnded: false });
    group.routes.set(route.join(), route);
    group.running++;
    if (group.end) this.send(route, group.end);
    else if (group.isFull) {
      this.counter.count({ metric: 'group.formed', ...group.origin }, nowMs);
      this.tell(group, { kind: 'full', group: group.key });
    }
  }

  private meet(group: GroupState, { seat, nth, name, value }: ReportOf<'meet'>, nowMs: number): void {
    if (group.end) return;
    const meeting = getOrCreate(group.meetings, nth, () => ({ name, values: new Map() }));
    const [firstSeat] = meeting.values.keys();
    if (meeting.name !== name) {
      const error = `Seat ${seat} came to the meeting "${name}", while seat ${firstSeat} waits at "${meeting.name}". All members must come to the same meetings, in the same order`;
      this.break(group, seat, nowMs, error);
      return;
    }
    meeting.values.set(seat, value ?? null);
    if (meeting.values.size < group.size) {
      this.checkMeetings(group, nowMs);
      return;
    }
    group.meetings.delete(nth);
    const values = Array.from({ length: group.size }, (_, index) => meeting.values.get(index + 1) ?? null);
    this.tell(group, { kind: 'met', group: group.key, nth, values });
  }

  private endMember(group: GroupState, seat: number, hasPassed: boolean, nowMs: number): void {
    const member = group.members.get(seat);
    if (!member || member.hasEnded) return;
    member.hasEnded = true;
    group.running--;
    group.emptySinceMs = nowMs;
    if (!hasPassed) {
      this.break(group, seat, nowMs);
      return;
    }
    group.passed++;
    group.finishedSeat ??= seat;
    this.checkMeetings(group, nowMs);
  }

  /** A meeting that a finished member did not come to is the journey's mistake, and fails one of those who wait. */
  private checkMeetings(group: GroupState, nowMs: number): void {
    const { finishedSeat } = group;
    if (finishedSeat === undefined) return;
    for (const { name, values } of group.meetings.values()) {
      const [seat] = values.keys();
      if (seat === undefined || values.has(finishedSeat)) continue;
      const error = `Seat ${finishedSeat} finished its journey without coming to the meeting "${name}". All members must come to every meeting`;
      this.break(group, seat, nowMs, error);
    }
  }

  private break(group: GroupState, seat: number, nowMs: number, error?: string): void {
    if (group.end) return;
    if (!group.isFull) this.counter.count({ metric: 'group.formed', ...group.origin }, nowMs);
    this.counter.count({ metric: 'group.broken', ...group.origin }, nowMs);
    this.close(group, { kind: 'broken', group: group.key, seat, error });
  }

  private giveUp(group: GroupState): void {
    if (!group.end) this.close(group, { kind: 'unfilled', group: group.key });
  }

  private close(group: GroupState, order: GroupOrder): void {
    group.end = order;
    group.meetings.clear();
    this.tell(group, order);
  }

  private tell(group: GroupState, order: GroupOrder): void {
    for (const route of group.routes.values()) this.send(route, order);
  }
}

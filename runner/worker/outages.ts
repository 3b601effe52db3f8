// What disruptions do to one visit: the connections that it loses and gets back, and the calls that break.
import { UNSENT, type CallEnd, type CallStart } from '../core/calls.ts';
import { now } from '../core/clock.ts';
import type { DisruptionKind } from '../core/disruptions.ts';
import type { Series } from '../core/events.ts';
import type { ConnectionLevel, ConnectionMeter, Interval } from '../core/meter.ts';
import { isOfConnection } from '../metrics/calls.ts';
import type { Recorder } from '../metrics/recorder.ts';
import { including, NONE } from './small-lists.ts';

/** The time in which a disruption may break things. Times are ms since the epoch. */
export interface DisruptionWindow {
  index: number;
  kind: DisruptionKind;
  from: number;
  /** The user cannot reconnect before this. */
  backAt: number;
  until: number;
}

/** From the loss of the visit's connection until it has one again. */
interface Outage {
  window: DisruptionWindow;
  lostAt: number;
  /** From when calls could be sent again. Set once it has ended. */
  usableAt?: number;
}

/** A page's clock and the worker's may differ by this much. */
const SLACK_MS = 50;

export class Outages implements ConnectionMeter {
  private hits: readonly DisruptionWindow[] = NONE;
  /** The latest one. */
  private outage: Outage | undefined;
  /** The latest disruption that the visit has felt, to which a failure of the visit is charged. */
  private felt: DisruptionWindow | undefined;
  /** A visit that has had a session is not back until it has one again. */
  private level: ConnectionLevel = 'socket';
  private connectedAt = 0;

  constructor(
    private readonly commands: readonly DisruptionWindow[],
    private readonly recorder: Recorder,
  ) {}

  get isDisrupted(): boolean {
    return this.windowAt(now()) !== undefined;
  }

  hit(window: DisruptionWindow): void {
    this.count('users', window);
    if (window.kind === 'command') return;
    this.hits = including(this.hits, window);
    this.felt = window;
  }

  opened(level: ConnectionLevel, at: number, usableAt = at): void {
    if (level === 'session') this.level = level;
    if (level !== this.level) return;
    this.connectedAt = at;
    this.endOutage(at, usableAt);
  }

  closed(at: number, isLost: boolean): void {
    const window = this.windowAt(at);
    if (!window || !(isLost || window.kind === 'reload')) return;
    const { outage } = this;
    const isUnderWay = outage !== undefined && outage.usableAt === undefined;
    if (isUnderWay || outage?.window === window) return;
    const lostAt = window.kind === 'command' ? at : window.from;
    this.outage = { window, lostAt };
    this.felt = window;
    // A browser reports a loss a moment late, when its page may have connected again.
    if (this.connectedAt > at) this.endOutage(this.connectedAt, this.connectedAt);
  }

  /** Notes the end of every call. True if a disruption broke it. */
  callEnded({ from, writes }: CallStart, end: CallEnd): boolean {
    const { outage } = this;
    if (!outage && this.hits.length + this.commands.length === 0) return false;
    const isInOutage =
      outage !== undefined && end.to >= outage.lostAt && from < (outage.usableAt ?? Infinity);
    if (isInOutage && end.outcome === 'ok') this.count('heldCalls', outage.window);
    if (!isOfConnection(end)) return false;
    // A call that never had a connection is the disruption's too. A server that refuses one after it is not.
    const neverLeft = end.outcome !== 'error' || end.code === UNSENT;
    const isStranded = isInOutage && outage.usableAt === undefined && neverLeft;
    const window = this.windowAt(end.to) ?? (isStranded ? outage.window : undefined);
    if (!window) return false;
    this.felt = window;
    this.count('calls', window);
    if (writes) this.count('writes', window);
    if (end.outcome === 'error') this.noteEffect(window, end.to);
    return true;
  }

  /** The time in which the user was last offline, if that reaches past `at`. */
  offlineSince(at: number): Interval | undefined {
    const window = this.hits.findLast(({ kind }) => kind === 'offline');
    return window && window.backAt > at ? { from: window.from, to: window.backAt } : undefined;
  }

  /** The visit is over. */
  end(hasFailed: boolean): void {
    const { outage } = this;
    if (outage && outage.usableAt === undefined) this.count('notReconnected', outage.window);
    const window = hasFailed ? (this.windowAt(now()) ?? this.felt) : undefined;
    if (window) this.count('failedVisits', window);
  }

  private windowAt(at: number): DisruptionWindow | undefined {
    const covers = ({ from, until }: DisruptionWindow): boolean => at >= from - SLACK_MS && at <= until;
    return this.hits.findLast(covers) ?? this.commands.findLast(covers);
  }

  private endOutage(at: number, usableAt: number): void {
    const { outage } = this;
    if (!outage || outage.usableAt !== undefined || at < outage.lostAt) return;
    outage.usableAt = usableAt;
    const { window, lostAt } = outage;
    this.recorder.time(seriesOf('reconnect', window), at - Math.max(lostAt, window.backAt));
    this.noteEffect(window, at);
  }

  /** The disruption was still felt at that time. */
  private noteEffect(window: DisruptionWindow, at: number): void {
    this.recorder.time(seriesOf('effect', window), at - window.from);
  }

  private count(what: string, window: DisruptionWindow): void {
    this.recorder.count(seriesOf(what, window));
  }
}

function seriesOf(what: string, { kind, index }: DisruptionWindow): Series {
  return { metric: `disruption.${what}`, name: kind, detail: String(index) };
}

// Follows a page's socket that speaks the app's own protocol.
import { UNSENT } from '../../core/calls.ts';
import type { Meter, OpenCall } from '../../core/meter.ts';
import type { SocketRule } from '../../core/plan.ts';
import { INPUT_MS, lingering, type Sent } from '../common/late-refusals.ts';
import {
  bytesOf,
  type ConnectionInfo,
  type Direction,
  type Frame,
  type Tracker,
  type TrackerFactory,
} from '../common/tracker.ts';
import { routeOf } from '../http/routes.ts';
import { parseSockjsFrame, sockjsEndpoint } from '../http/sockjs.ts';
import { transportOf } from '../http/transports.ts';
import { Conversation } from './conversation.ts';
import { Coverage } from './coverage.ts';
import { habitsOf } from './habits.ts';
import { readMessage, ruleFor, splitRecords, type Message } from './messages.ts';
import { nameOfCall } from './names.ts';

export function countFrame(meter: Meter, direction: Direction, data: Frame): void {
  const row = meter.row({ detail: direction });
  row.count('websocket.messages');
  row.count('websocket.bytes', bytesOf(data));
}

/** Such as `/live/:id`: the socket's path, named as a request's route is. */
export function socketRouteOf(address: URL | string, app: URL | string): string {
  const url = new URL(String(address).replace(/^ws/, 'http'));
  url.pathname = transportOf('GET', url)?.path ?? url.pathname;
  return routeOf('', url, new URL(app).origin).trimStart();
}

class WebSocketTracker implements Tracker {
  readonly isReplayable: boolean;
  private readonly isSockjs: boolean;
  private readonly rule: SocketRule | undefined;
  private readonly route: string;
  private readonly conversation: Conversation;
  /** Undefined for someone else's host. */
  private readonly coverage: Coverage | undefined;
  /** The client's latest message, until the server says anything. */
  private unheard: Sent | undefined;
  private hasSent = false;
  private lostAt: number | undefined;
  /** The latest input whose message could not be sent. */
  private unsentInputAt: number | undefined;
  private now = 0;

  constructor(
    private readonly connection: ConnectionInfo,
    private readonly meter: Meter,
  ) {
    const { url, plan, learnt, page, isOwn } = connection;
    const route = socketRouteOf(url, plan.url);
    this.route = route;
    this.isSockjs = sockjsEndpoint(url) !== undefined;
    this.isReplayable = !this.isSockjs;
    this.rule = ruleFor(plan.websocket, new URL(url));
    const habits = habitsOf(learnt, meter.name('sockets', route));
    const { rule } = this;
    const beginCall = ({ name, at }: { name: string | undefined; at: number }): OpenCall => {
      this.coverage?.called();
      return this.beginCall(name, at);
    };
    this.conversation = new Conversation({ plan, page, route, rule, habits, beginCall }, meter);
    this.coverage = isOwn ? new Coverage(meter, route, plan.websocket, rule) : undefined;
  }

  frame(direction: Direction, data: Frame, at: number): void {
    const { meter, rule } = this;
    const { url, openedAt, page } = this.connection;
    countFrame(meter, direction, data);
    const step = meter.stepAt(at, page);
    const isWrapped = this.isSockjs && typeof data === 'string';
    for (const frame of isWrapped ? parseSockjsFrame(direction, data).messages : [data]) {
      if (typeof frame === 'string')
        meter.note({ kind: 'message', protocol: 'websocket', direction, text: frame, at, url, openedAt });
      if (typeof frame === 'string' && isWrapped) meter.value('app', frame);
      for (const record of splitRecords(frame)) this.message(direction, readMessage(record, rule), at, step);
    }
  }

  tick(at: number): void {
    this.now = at;
    this.conversation.pending.tick(at);
  }

  openCalls(): { name: string; from: number }[] {
    return [...this.conversation.pending.openCalls(), ...lingering(this.unheard, this.now, this.meter)];
  }

  close(at: number, isLost: boolean): void {
    this.conversation.pending.close(at, isLost);
    // A disruption has its own count of users who did not reconnect.
    if (isLost) this.lostAt = this.meter.outages.isDisrupted ? undefined : at;
    else if (this.wasMissed(at)) this.coverage?.dropped();
  }

  /** It fails the run if an input set it off. Otherwise it may be a heartbeat whose timer the page forgot to stop. */
  unsent(at: number): void {
    const inputAt = this.meter.inputBetween(at - INPUT_MS, at);
    if ((inputAt ?? 0) === this.unsentInputAt) return;
    this.unsentInputAt = inputAt ?? 0;
    const outcome = inputAt === undefined ? 'cancelled' : 'error';
    this.beginCall(undefined, at).end({ to: at, outcome, code: UNSENT, isTimed: false });
  }

  private message(direction: Direction, message: Message, at: number, step: string | undefined): void {
    this.conversation[direction](message, at, step);
    if (message.isHeartbeat) return;
    this.coverage?.[direction](message);
    this.hasSent ||= direction === 'sent';
    this.unheard = direction === 'sent' ? { name: message.name ?? this.route, from: at } : undefined;
  }

  /** Whether it was lost, had no successor, and had a message under way or an input after it. */
  private wasMissed(at: number): boolean {
    const { lostAt, unheard } = this;
    const { earlier } = this.connection;
    if (lostAt === undefined || !this.hasSent || this.unsentInputAt !== undefined) return false;
    const isReplaced = earlier
      .slice(earlier.indexOf(this) + 1)
      .some((one) => one instanceof WebSocketTracker && one.route === this.route);
    const wasUnderWay = unheard !== undefined && lostAt - unheard.from < INPUT_MS;
    return !isReplaced && (wasUnderWay || this.meter.inputBetween(lostAt, at) !== undefined);
  }

  /** Its wait is in its step already. */
  private beginCall(type: string | undefined, from: number): OpenCall {
    const { meter } = this;
    const { isOwn, page } = this.connection;
    const name = nameOfCall(meter, type, this.route);
    return meter.call({ kind: 'websocket.call', name, from, writes: true, isOwn, isAwaited: false, page });
  }
}

/** Accepts every connection, so it must be the last protocol to be asked. */
export const createWebSocketTracker: TrackerFactory = (connection, meter) => {
  meter.count('websocket.opened');
  return new WebSocketTracker(connection, meter);
};

// Follows a page's socket that speaks the app's own protocol.
import type { Meter } from '../../core/meter.ts';
import type { SocketRule } from '../../core/plan.ts';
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
import { habitsOf } from './habits.ts';
import { readMessage, ruleFor, splitRecords } from './messages.ts';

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
  private readonly conversation: Conversation;

  constructor(
    private readonly connection: ConnectionInfo,
    private readonly meter: Meter,
  ) {
    const { url, plan, learnt } = connection;
    const route = socketRouteOf(url, plan.url);
    this.isSockjs = sockjsEndpoint(url) !== undefined;
    this.isReplayable = !this.isSockjs;
    this.rule = ruleFor(plan.websocket, new URL(url));
    const habits = habitsOf(learnt, meter.name('sockets', route));
    this.conversation = new Conversation(connection, meter, route, habits, this.rule);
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
      for (const record of splitRecords(frame))
        this.conversation[direction](readMessage(record, rule), at, step);
    }
  }

  tick(at: number): void {
    this.conversation.tick(at);
  }

  openCalls(): { name: string; from: number }[] {
    return this.conversation.openCalls();
  }

  close(at: number, isLost: boolean): void {
    this.conversation.close(at, isLost);
  }
}

/** Accepts every connection, so it must be the last protocol to be asked. */
export const createWebSocketTracker: TrackerFactory = (connection, meter) => {
  meter.count('websocket.opened');
  return new WebSocketTracker(connection, meter);
};

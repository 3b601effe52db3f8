// Feeds the frames of a page's connection to the DDP tracker.
import type { Meter } from '../../core/meter.ts';
import { sockjsEndpoint, parseSockjsFrame } from '../http/sockjs.ts';
import {
  bytesOf,
  type ConnectionInfo,
  type Direction,
  type Frame,
  type Tracker,
  type TrackerFactory,
} from '../common/tracker.ts';
import { countFrame } from '../websocket/tracker.ts';
import { parseMessage } from './messages.ts';
import { DdpMeter } from './metering.ts';
import type { DdpObserver } from './observer.ts';
import { DdpTracker, type DdpConnection } from './tracker.ts';

const CLIENT_MESSAGES = new Set<unknown>(['connect', 'method', 'sub', 'unsub', 'ping', 'pong']);

class DdpFrames implements Tracker {
  readonly isReplayable = true;
  private readonly connection: DdpConnection;
  private readonly url: string;

  /** `tracker` is shared by the connections of a tab, since a reconnect carries calls from one to the next. */
  constructor(
    { url, openedAt }: ConnectionInfo,
    private readonly isSockjs: boolean,
    readonly tracker: DdpTracker,
    private readonly meter: Meter,
  ) {
    this.url = url;
    this.connection = tracker.open(openedAt);
  }

  frame(direction: Direction, data: Frame, at: number): void {
    if (typeof data !== 'string') countFrame(this.meter, direction, data);
    else if (this.isSockjs) this.sockjsFrame(direction, data, at);
    else this.message(direction, data, at);
  }

  openCalls(): { name: string; from: number }[] {
    return this.connection.openCalls.map(({ name, sentAt }) => ({ name, from: sentAt }));
  }

  close(at: number, isLost: boolean): void {
    this.connection.close(at, isLost);
  }

  private sockjsFrame(direction: Direction, data: string, at: number): void {
    const { messages, closes } = parseSockjsFrame(direction, data);
    for (const text of messages) {
      this.meter.value('app', text);
      this.message(direction, text, at);
    }
    if (closes) this.connection.close(at, true);
  }

  private message(direction: Direction, text: string, at: number): void {
    this.meter.note({ kind: 'message', protocol: 'ddp', direction, text, at, url: this.url });
    this.connection.handle(direction, parseMessage(text), text, bytesOf(text), at);
  }
}

/** Accepts a connection if the first thing that its client says is DDP. `observe` makes the observer of a tab. */
export function ddpTrackerFactory(
  observe: (meter: Meter, page: object | undefined) => DdpObserver,
): TrackerFactory {
  return (connection, meter) => {
    const { url, firstSent, earlier, page } = connection;
    if (typeof firstSent !== 'string') return undefined;
    const isSockjs = sockjsEndpoint(url) !== undefined;
    const [first = ''] = isSockjs ? parseSockjsFrame('sent', firstSent).messages : [firstSent];
    if (!CLIENT_MESSAGES.has(parseMessage(first).msg)) return undefined;
    const sibling = earlier.find((one) => one instanceof DdpFrames);
    const tracker = sibling?.tracker ?? new DdpTracker([observe(meter, page)]);
    return new DdpFrames(connection, isSockjs, tracker, meter);
  };
}

export const createDdpTracker = ddpTrackerFactory((meter, page) => new DdpMeter(meter, { page }));

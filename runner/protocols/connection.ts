// Finds the protocol that a connection speaks, and passes the connection's frames to that protocol's tracker.
import type { Meter } from '../core/meter.ts';
import { engineIoUrl, PACKET_SEPARATOR } from './http/engineio.ts';
import { parseSockjsFrame } from './http/sockjs.ts';
import { sessionOf } from './http/transports.ts';
import type { ConnectionInfo, Direction, Frame, Tracker, TrackerFactory } from './common/tracker.ts';

/** After this many frames from the server and none from the client, the protocol is chosen without a `firstSent`. */
const MAX_GREETINGS = 3;

type BufferedFrame = [direction: Direction, data: Frame, at: number];

/** The trackers of one tab, or of one protocol user. */
export class TrackerSet {
  /** Those that are open or lost. */
  private readonly trackers: Tracker[] = [];
  /** All that there have been, since a reconnect may follow a connection that seemed to have ended with its page. */
  private readonly earlier: Tracker[] = [];

  /** `protocols` are asked in their order. */
  constructor(
    private readonly protocols: readonly { readonly createTracker?: TrackerFactory }[],
    readonly meter: Meter,
  ) {}

  /** Those of lost connections are included. */
  openCalls(): { name: string; from: number }[] {
    return this.trackers.flatMap((tracker) => [...tracker.openCalls()]);
  }

  open(info: Omit<ConnectionInfo, 'firstSent' | 'earlier'>): TrackedConnection {
    return new TrackedConnection(info, this);
  }

  /** Makes the tracker of the first protocol that accepts the connection. */
  add(info: Omit<ConnectionInfo, 'earlier'>): Tracker | undefined {
    const connection = { ...info, earlier: this.earlier };
    for (const { createTracker } of this.protocols) {
      const tracker = createTracker?.(connection, this.meter);
      if (!tracker) continue;
      this.trackers.push(tracker);
      this.earlier.push(tracker);
      return tracker;
    }
    return undefined;
  }

  tick(at: number): void {
    for (const tracker of this.trackers) tracker.tick?.(at);
  }

  close(at: number): void {
    for (const tracker of this.trackers.splice(0)) tracker.close(at, false);
  }

  /** Takes out a tracker that has been closed for good. */
  remove(tracker: Tracker): void {
    const index = this.trackers.indexOf(tracker);
    if (index >= 0) this.trackers.splice(index, 1);
  }
}

/** Buffers a connection's frames until the client's first one shows its protocol. */
export class TrackedConnection {
  private tracker: Tracker | undefined;
  private buffered: BufferedFrame[] | undefined = [];
  private isClosed = false;
  private wasAccepted = false;
  /** Whether a transport such as SockJS opens the connection with a greeting, and wraps each message. */
  private readonly isWrapped: boolean;

  constructor(
    private readonly info: Omit<ConnectionInfo, 'firstSent' | 'earlier'>,
    private readonly set: TrackerSet,
  ) {
    this.isWrapped = sessionOf(info.url) !== undefined;
    // The URL says enough, and the wait for the server's greeting is measured too.
    if (engineIoUrl(info.url)) this.chooseProtocol(undefined);
  }

  /** Whether the client is waiting for its transport's greeting, after which it will make calls. */
  get awaitsGreeting(): boolean {
    return this.isWrapped && this.buffered !== undefined;
  }

  get isReplayable(): boolean {
    return this.tracker?.isReplayable === true;
  }

  /** The server has accepted its WebSocket. */
  accepted(at: number): void {
    this.wasAccepted = true;
    if (this.info.isOwn) this.set.meter.outages.opened('socket', at);
  }

  frame(direction: Direction, data: Frame, at: number): void {
    if (this.isClosed) {
      if (typeof data === 'string') this.reportLateValues(direction, data);
      return;
    }
    // A wrapped message's values can be read only by the tracker that unwraps it.
    if (typeof data === 'string' && !this.isWrapped) this.set.meter.value('app', data);
    if (!this.buffered) {
      this.tracker?.frame(direction, data, at);
      return;
    }
    this.buffered.push([direction, data, at]);
    if (direction === 'sent') this.chooseProtocol(data);
    else if (this.buffered.length > MAX_GREETINGS) this.chooseProtocol(undefined);
  }

  unsent(at: number): void {
    if (this.buffered && !this.isWrapped) this.chooseProtocol(undefined);
    this.tracker?.unsent?.(at);
  }

  /** Only the first call counts. */
  close(at: number, isLost: boolean): void {
    if (this.isClosed) return;
    this.isClosed = true;
    if (this.wasAccepted && this.info.isOwn) this.set.meter.outages.closed(at, isLost);
    // A transport's greeting alone says nothing of the protocol that the visit did not wait for.
    if (this.buffered?.length && !this.isWrapped) this.chooseProtocol(undefined);
    if (!this.tracker) return;
    this.tracker.close(at, isLost);
    if (!isLost) this.set.remove(this.tracker);
  }

  /** A poll's body may be read after its page has gone. It is not measured, but its values must stay out of the results. */
  private reportLateValues(direction: Direction, data: string): void {
    const isSockjs = this.isWrapped && !engineIoUrl(this.info.url);
    const texts = isSockjs ? parseSockjsFrame(direction, data).messages : data.split(PACKET_SEPARATOR);
    for (const text of texts) this.set.meter.value('app', text);
  }

  private chooseProtocol(firstSent: Frame | undefined): void {
    const frames = this.buffered ?? [];
    this.buffered = undefined;
    this.tracker = this.set.add({ ...this.info, firstSent });
    for (const frame of frames) this.tracker?.frame(...frame);
  }
}

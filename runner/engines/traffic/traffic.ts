import { describeReplaced, isReplaced } from '../../core/hosts.ts';
import type { Hosts } from '../../core/plan.ts';
import { now, sleep } from '../../core/clock.ts';
import { getOrCreate } from '../../core/maps.ts';
import { ResponseBodies } from './bodies.ts';
import { NetworkClock, type CdpEvent, type CdpTarget } from '../pages/cdp-events.ts';
import { ErrorObserver } from './console.ts';
import { asEventSource, EventStreamObserver } from './event-streams.ts';
import { Handshakes } from './handshakes.ts';
import { HttpObserver } from './http-observer.ts';
import type { NetworkContext } from './network-context.ts';
import type { PageClock } from '../pages/page-clock.ts';
import { BINDING, type AgentNote } from '../agent/protocol.ts';
import { SocketObserver } from './sockets.ts';
import { Transcript } from './transcript.ts';

const POLL_MS = 10;
/** An input or an answer may set off another call. After this long without one, none is coming. */
const QUIET_MS = 60;
/** A page that has made this many calls of one name since its journey ended is taken to go on for ever. */
const MAX_FOLLOW_UPS = 20;
/** How long a visit stays when the run is ending. */
const FINAL_STAY_MS = 1000;
/** How long after an input a page may still save it, as an autosave does. */
const DEBOUNCE_MS = 1000;

/** Whatever passes on the CDP events of one user's pages. */
export interface CdpSource {
  listener: ((target: CdpTarget, event: CdpEvent) => void) | undefined;
  /** Resolves when the events that it has held back are passed on. */
  caughtUp?(): Promise<unknown>;
}

/** The browser blocks such a request, and the page may carry on as if nothing had happened. */
function checkReplaced(hosts: Hosts, { method, params }: CdpEvent, fail: (error: Error) => void): void {
  let address: string | undefined;
  if (method === 'Network.requestWillBeSent') address = params.request.url;
  else if (method === 'Network.webSocketCreated') address = params.url;
  const url = address === undefined ? null : URL.parse(address);
  if (url && isReplaced(hosts, url)) fail(new Error(describeReplaced(url)));
}

/** Measures what one user's pages do during a visit. */
export class Traffic {
  readonly bodies: ResponseBodies;
  /** When a page last sent anything. */
  sentAt = 0;
  private readonly http: HttpObserver;
  private readonly handshakes: Handshakes;
  private readonly sockets: SocketObserver;
  private readonly streams: EventStreamObserver;
  private readonly errors: ErrorObserver;
  private readonly transcript: Transcript | undefined;

  constructor(
    private readonly source: CdpSource,
    private readonly host: Omit<NetworkContext, 'clock'>,
    clock: PageClock,
    onReplacedHost?: (error: Error) => void,
  ) {
    const { meter, plan } = host;
    const networkClock = new NetworkClock();
    const httpHost = { ...host, clock: networkClock };
    this.bodies = new ResponseBodies(meter);
    this.errors = new ErrorObserver(meter, this.bodies);
    this.http = new HttpObserver(httpHost);
    this.handshakes = new Handshakes(httpHost);
    this.sockets = new SocketObserver(httpHost);
    this.streams = new EventStreamObserver(httpHost);
    this.transcript = plan.sendsAllNotes ? new Transcript(meter, networkClock) : undefined;
    source.listener = (target, event) => {
      const { method, params } = event;
      if (method === 'Runtime.bindingCalled' && params.name === BINDING)
        clock.addNotes(JSON.parse(params.payload) as AgentNote[]);
      if (method === 'Network.requestWillBeSent' || method === 'Network.webSocketWillSendHandshakeRequest')
        networkClock.set(params);
      if (method === 'Network.requestWillBeSent' || method === 'Network.webSocketFrameSent')
        this.sentAt = now();
      if (plan.hosts.replaced && onReplacedHost) checkReplaced(plan.hosts, event, onReplacedHost);
      clock.event(event);
      this.http.event(target, asEventSource(event));
      this.handshakes.event(target, event);
      this.sockets.event(target, event);
      this.streams.event(target, event);
      this.bodies.event(target, event);
      this.transcript?.event(target, event);
      this.errors.event(event);
    };
  }

  /**
   * Waits for the calls that the visit began, each for up to the timeout, and for those that their answers set off.
   * Resolves to false if some were still open when `mustLeave` ended the wait.
   */
  async stay(mustLeave: () => boolean): Promise<boolean> {
    const { waitTimeoutMs } = this.host.plan;
    // A call that was held back, or that an answer sets off, gets its whole timeout too.
    let deadline = now() + 2 * waitTimeoutMs;
    let busyAt = this.host.lastInputAt();
    /** By name: when each call that was waited for began. */
    const stayedFor = new Map<string, Set<number>>();
    const openAtFirst = this.awaited().length;
    const isAwaited = ({ name, from }: { name: string; from: number }): boolean => {
      if (now() - from >= waitTimeoutMs) return false;
      const starts = getOrCreate(stayedFor, name, () => new Set());
      starts.add(from);
      return starts.size <= MAX_FOLLOW_UPS + openAtFirst;
    };
    let isBusy: boolean;
    for (;;) {
      await this.sockets.caughtUp();
      isBusy = this.awaited().filter(isAwaited).length > 0;
      if (isBusy) busyAt = now();
      if (mustLeave()) deadline = Math.min(deadline, now() + FINAL_STAY_MS);
      if (now() - busyAt >= QUIET_MS || now() >= deadline) break;
      await sleep(POLL_MS);
    }
    await this.source.caughtUp?.();
    await Promise.all([this.errors.counted, this.streams.caughtUp(), this.transcript?.close()]);
    return !isBusy || !mustLeave();
  }

  /** The requests under way are about to be cancelled, and count as they stand now. */
  giveUp(): void {
    this.http.giveUp();
  }

  close(hasFailed: boolean): void {
    this.source.listener = undefined;
    this.sockets.close();
    this.streams.close();
    this.handshakes.close();
    this.http.close(hasFailed);
  }

  private awaited(): { name: string; from: number }[] {
    return [...this.http.requestsToDrain, ...this.handshakes.awaited, ...this.sockets.awaited];
  }
}

/** Waits for a page to send something after the user's last input. `all` gives the traffic of each open context. */
export async function stayForDebounce(
  { lastInputAt }: PageClock,
  all: () => Traffic[],
  mustLeave: () => boolean,
): Promise<void> {
  const isUnsent = (): boolean => all().length > 0 && all().every(({ sentAt }) => sentAt < lastInputAt);
  while (isUnsent() && !mustLeave() && now() < lastInputAt + DEBOUNCE_MS) await sleep(POLL_MS);
}

import type { Meter } from '../../metrics/meter.ts';
import type { Plan } from '../../model/plan.ts';
import { NetworkClock } from './cdp-events.ts';
import { observeErrors } from './console.ts';
import { HttpObserver } from './http.ts';
import type { PageClock } from './page-clock.ts';
import { BINDING, type Note } from './page/protocol.ts';
import type { Profile } from './profile.ts';
import { SocketObserver } from './sockets.ts';
import { Transcript } from './transcript.ts';

/** Measures what one browser context does during a visit. */
export class Traffic {
  private readonly http: HttpObserver;
  private readonly sockets: SocketObserver;
  private readonly transcript: Transcript | undefined;

  constructor(
    private readonly profile: Profile,
    meter: Meter,
    clock: PageClock,
    plan: Plan,
  ) {
    const networkClock = new NetworkClock();
    const countErrors = observeErrors(meter);
    this.http = new HttpObserver(meter, networkClock, plan);
    this.sockets = new SocketObserver(meter, networkClock);
    this.transcript = plan.isFollowed ? new Transcript(meter, networkClock) : undefined;
    profile.listener = (target, event) => {
      const { method, params } = event;
      if (method === 'Runtime.bindingCalled' && params.name === BINDING)
        clock.hear(JSON.parse(params.payload) as Note[]);
      if (method === 'Network.requestWillBeSent' || method === 'Network.webSocketWillSendHandshakeRequest')
        networkClock.set(params);
      this.http.event(event);
      this.sockets.event(target, event);
      this.transcript?.event(target, event);
      countErrors(event);
    };
  }

  async start(): Promise<void> {
    await this.transcript?.start(this.profile.context);
  }

  /** Waits a moment for answers to calls that nothing awaited. */
  async linger(): Promise<void> {
    await this.sockets.linger();
    await this.transcript?.close();
  }

  /** The requests under way are about to be cancelled, and count as they stand now. */
  giveUp(): void {
    this.http.close(true);
  }

  close(failed: boolean): void {
    this.profile.listener = undefined;
    this.sockets.close();
    this.http.close(failed);
  }
}

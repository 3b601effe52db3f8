import type { BrowserDefinition, JourneyTools, VisitTools } from '../../journey/api.ts';
import { sleep, within } from '../../journey/clock.ts';
import { scopes } from '../../journey/scope.ts';
import type { Activity } from '../../metrics/response.ts';
import { messageOf } from '../../model/errors.ts';
import type { Plan } from '../../model/plan.ts';
import type { Captured, Session, VisitHost } from '../engine.ts';
import { clocks } from './calls.ts';
import { NetworkClock } from './cdp-events.ts';
import { observeErrors } from './console.ts';
import { HttpObserver } from './http.ts';
import { worldsOf } from './internals.ts';
import { PageClock } from './page-clock.ts';
import { BINDING, type Note } from './page/protocol.ts';
import { createPerson } from './person.ts';
import type { Profile, StorageState } from './profile.ts';
import { SocketObserver } from './sockets.ts';

/** A crash shows first as a failed call. Word of the crash itself follows within this time. */
const CRASH_NOTICE_MS = 200;
const UNAWAITED_MS = 2000;

export interface Tenancy {
  needsLogin: boolean;
  capture: () => Promise<Captured>;
  loggedIn(state: () => Promise<StorageState>): Promise<void>;
  /** Takes the profile back when the visit is over. */
  vacate(): Promise<void>;
}

/** One visit in a browser, and all that is measured there. */
export class BrowserSession implements Session {
  private readonly clock: PageClock;
  private readonly http: HttpObserver;
  private readonly sockets: SocketObserver;

  constructor(
    private readonly host: VisitHost,
    private readonly plan: Plan,
    private readonly profile: Profile,
    private readonly tenancy: Tenancy,
  ) {
    const { meter } = host;
    const networkClock = new NetworkClock();
    const countErrors = observeErrors(meter);
    this.clock = new PageClock(meter, () =>
      profile.isHooked ? profile.context.pages().flatMap(worldsOf) : [],
    );
    this.http = new HttpObserver(meter, networkClock, plan);
    this.sockets = new SocketObserver(meter, networkClock);
    profile.listener = (target, event) => {
      const { method, params } = event;
      if (method === 'Runtime.bindingCalled' && params.name === BINDING)
        this.clock.hear(JSON.parse(params.payload) as Note[]);
      if (method === 'Network.requestWillBeSent' || method === 'Network.webSocketWillSendHandshakeRequest')
        networkClock.set(params);
      this.http.event(event);
      this.sockets.event(target, event);
      countErrors(event);
    };
  }

  async run({ login, body }: BrowserDefinition, tools: (part: string) => VisitTools): Promise<void> {
    const { page, context } = this.profile;
    const visit = scopes.getStore()?.visit;
    if (visit) clocks.set(visit, this.clock);
    const toolsFor = (part: string): JourneyTools => ({
      ...tools(part),
      page,
      context,
      person: createPerson(this.host, part, this.plan.waitTimeoutMs, page),
    });
    try {
      if (login && this.tenancy.needsLogin) {
        await login(toolsFor('login'));
        await this.tenancy.loggedIn(() => context.storageState({ indexedDB: true }));
      }
      await body(toolsFor('journey'));
    } catch (error) {
      if (/closed|crashed|disposed/i.test(messageOf(error))) await sleep(CRASH_NOTICE_MS);
      throw error;
    }
  }

  async settle(activities: Activity[]): Promise<boolean> {
    await this.clock.settle(activities);
    return this.profile.isHooked;
  }

  capture(): Promise<Captured> {
    return this.tenancy.capture();
  }

  async close(failed: boolean): Promise<void> {
    await this.clock.recordVitals();
    await this.sockets.linger();
    this.profile.listener = undefined;
    this.sockets.close();
    this.http.close(failed);
    await this.tenancy.vacate();
    // Calls that the journey never awaited fail now, and must do so before the visit is counted.
    await within(UNAWAITED_MS, Promise.allSettled(this.clock.calls));
  }
}

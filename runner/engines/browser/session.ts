import type { BrowserContext } from 'playwright';
import type { BrowserDefinition, JourneyDefinition, JourneyTools, VisitTools } from '../../journey/api.ts';
import { within } from '../../journey/clock.ts';
import { Manner } from '../../journey/manner.ts';
import { scopes, type Scope } from '../../journey/scope.ts';
import type { Stage } from '../../journey/stage.ts';
import type { Activity } from '../../metrics/response.ts';
import type { Plan } from '../../model/plan.ts';
import type { Captured, Session, VisitHost } from '../engine.ts';
import { watchers, type Watcher } from './calls.ts';
import type { Film } from './evidence.ts';
import { testIdAttributes, worldsOf, type ApiCall } from './internals.ts';
import { PageClock } from './page-clock.ts';
import { createPerson, type PersonHost } from './person.ts';
import type { Profile, StorageState } from './profile.ts';
import { measureRequest } from './requests.ts';
import { Traffic } from './traffic.ts';
import type { Vigil } from './vigil.ts';

const UNAWAITED_MS = 2000;

export interface Tenancy extends Pick<
  Stage,
  'given' | 'browser' | 'ahead' | 'mayReturn' | 'tempDir' | 'warn'
> {
  /** Absent for a Playwright test that opens its own pages, or none. */
  profile: Profile | undefined;
  isHooked: boolean;
  vigil: Vigil;
  /** Whether the browser, or a page of the visit, has crashed or hung. */
  isLost(): boolean;
  needsLogin: boolean;
  loggedIn(state: () => Promise<StorageState>): Promise<void>;
  /** Takes in a context that the visit's code has opened. */
  adopt(context: BrowserContext): Profile;
  film(profile: Profile): Promise<Film>;
  /** Takes the profiles back when the visit is over. */
  vacate(): Promise<void>;
}

/** One visit in a browser, and all that is measured there. */
export class BrowserSession implements Session, Watcher {
  readonly clock: PageClock;
  private readonly traffic = new Map<BrowserContext, Traffic>();
  private readonly films = new Map<BrowserContext, Film>();
  private last: (() => Promise<void>) | undefined;

  constructor(
    private readonly host: VisitHost,
    private readonly plan: Plan,
    private readonly tenancy: Tenancy,
  ) {
    this.clock = new PageClock(host.meter, () =>
      tenancy.isHooked
        ? [...this.traffic.keys()].flatMap((context) => context.pages().flatMap(worldsOf))
        : [],
    );
  }

  async watch(profile: Profile): Promise<void> {
    const { context } = profile;
    this.tenancy.vigil.watch(context);
    const traffic = new Traffic(profile, this.host.meter, this.clock, this.plan);
    this.traffic.set(context, traffic);
    await traffic.start();
    this.films.set(context, await this.tenancy.film(profile));
  }

  opened(context: BrowserContext): Promise<void> {
    return this.watch(this.tenancy.adopt(context));
  }

  async closing(context: BrowserContext): Promise<void> {
    const traffic = this.traffic.get(context);
    if (!traffic) return;
    await Promise.all([this.clock.beforeNavigation(), traffic.linger()]);
    if (this.traffic.delete(context)) traffic.close(false);
  }

  request(call: ApiCall, send: () => Promise<unknown>): Promise<unknown> {
    return measureRequest(call, send, this.host.meter, this.plan);
  }

  async run(definition: BrowserDefinition, tools: (part: string) => VisitTools): Promise<void> {
    const { visit } = scopes.getStore() as Scope;
    const logsIn = 'login' in definition && definition.login && this.tenancy.needsLogin;
    const first = tools(logsIn ? 'login' : 'journey');
    const manner = new Manner(first.step).governs(visit);
    watchers.set(visit, this);
    try {
      if ('perform' in definition) await definition.perform(this.stage(first, manner));
      else
        await this.runJourney(
          definition,
          (part) => (logsIn && part === 'journey' ? tools(part) : first),
          manner,
        );
    } catch (error) {
      if (!('perform' in definition)) manner.throwSoftError();
      throw error;
    } finally {
      manner.isOpen = false;
    }
    manner.throwSoftError();
  }

  async settle(activities: Activity[]): Promise<boolean> {
    await this.clock.settle(activities);
    return this.tenancy.isHooked;
  }

  async isBroken(): Promise<boolean> {
    const { host, tenancy } = this;
    const giveUp = (): void => this.traffic.forEach((traffic) => traffic.giveUp());
    if (!tenancy.isLost()) await tenancy.vigil.examine(host.isOver ? giveUp : undefined);
    return tenancy.isLost();
  }

  /** Of the latest context that is still open. */
  async capture(): Promise<Captured> {
    const context = [...this.traffic.keys()].findLast((one) => one.pages().length > 0);
    return (
      (await this.films.get(context ?? (this.tenancy.profile?.context as BrowserContext))?.capture()) ?? {}
    );
  }

  async close(failed: boolean): Promise<void> {
    await this.clock.recordVitals();
    const traffic = [...this.traffic.values()];
    await Promise.all(traffic.map((one) => one.linger()));
    this.traffic.clear();
    for (const one of traffic) one.close(failed);
    await this.last?.();
    await Promise.all([...this.films.values()].map((film) => film.discard()));
    await this.tenancy.vacate();
    // Calls that the journey never awaited fail now, and must do so before the visit is counted.
    await within(UNAWAITED_MS, Promise.allSettled(this.clock.calls));
  }

  private async runJourney(
    { login, body }: JourneyDefinition,
    tools: (part: string) => VisitTools,
    manner: Manner,
  ): Promise<void> {
    const { host, tenancy } = this;
    const { page, context } = tenancy.profile as Profile;
    const personHost: PersonHost = {
      url: host.url,
      meter: host.meter,
      stream: (purpose) => host.stream(purpose),
      scaled: (ms) => host.scaled(ms),
      pause: (ms) => host.pause(ms),
      beginPause: () => host.beginPause(),
      abandon() {
        // Leaving must not hide an assertion that has failed.
        if (manner.softErrors.length > 0) host.fail(manner.softErrors[0] as Error);
        return host.abandon();
      },
    };
    const toolsFor = (part: string): JourneyTools => ({
      ...tools(part),
      step: manner.step,
      page,
      context,
      person: createPerson(personHost, part, this.plan.waitTimeoutMs, { page, step: manner.step }),
    });
    if (login && tenancy.needsLogin) {
      await login(toolsFor('login'));
      manner.throwSoftError();
      await tenancy.loggedIn(() => context.storageState({ indexedDB: true }));
    }
    await body(toolsFor('journey'));
  }

  private stage(tools: VisitTools, manner: Manner): Stage {
    const { host, plan } = this;
    return {
      ...this.tenancy,
      tools,
      manner,
      plan,
      meter: host.meter,
      setTestIdAttribute: (context, attribute) => testIdAttributes.set(context, attribute),
      beginPause: () => {
        const end = host.beginPause();
        return () => end();
      },
      abandon: () => host.abandon(),
      onClose: (last) => (this.last = last),
    };
  }
}

import type { BrowserContext } from 'playwright';
import type { BrowserDefinition, JourneyDefinition, JourneyTools, VisitTools } from '../../api/journey.ts';
import { now, sleep, within } from '../../core/clock.ts';
import { PlaywrightSettings } from '../../api/playwright-settings.ts';
import { scopes, type Scope } from '../../api/scope.ts';
import type { TestHost } from '../../api/test-host.ts';
import type { Activity } from '../../core/response.ts';
import type { Plan } from '../../core/plan.ts';
import type { Captured, Session, VisitHost } from '../engine.ts';
import { watchers, type Watcher } from './calls.ts';
import type { Film } from './evidence.ts';
import { testIdAttributes, worldsOf, type ApiCall } from './internals.ts';
import { OwnHosts } from './own-hosts.ts';
import { PageClock } from './page-clock.ts';
import { notePasswords } from './passwords.ts';
import { createPerson, type PersonHost } from './person.ts';
import type { Profile, StorageState } from './profile.ts';
import { measureRequest } from './requests.ts';
import { readSessionStorage, restoreSessionStorage, type SessionStorage } from './session-storage.ts';
import { Traffic } from './traffic.ts';
import type { PageWatchdog } from './page-watchdog.ts';

const UNAWAITED_MS = 2000;
const LOOK_MS = 10;
/** How long after an input a page may still save it, as an autosave does. */
const DEBOUNCE_MS = 1000;

export interface Tenancy extends Pick<
  TestHost,
  'given' | 'browser' | 'ahead' | 'mayReturn' | 'tempDir' | 'warn'
> {
  /** Absent for a Playwright test that opens its own pages, or none. */
  profile: Profile | undefined;

  vigil: PageWatchdog;
  /** Whether the browser, or a page of the visit, has crashed or hung. */
  isLost(): boolean;
  needsLogin: boolean;
  /** What an earlier login left in `sessionStorage`. */
  sessions: SessionStorage;
  loggedIn(sessions: SessionStorage, state: () => Promise<StorageState>): Promise<void>;
  /** The routes that the worker's pages have been seen to poll. */
  longPolls: Set<string>;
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
  private readonly ownHosts: OwnHosts;
  private openRequests = 0;
  private last: (() => Promise<void>) | undefined;

  constructor(
    private readonly host: VisitHost,
    private readonly plan: Plan,
    private readonly tenancy: Tenancy,
  ) {
    this.ownHosts = new OwnHosts(plan);
    this.clock = new PageClock(host.meter, () =>
      [...this.traffic.keys()].flatMap((context) => context.pages().flatMap(worldsOf)),
    );
  }

  async watch(profile: Profile): Promise<void> {
    const { context } = profile;
    this.tenancy.vigil.watch(context);
    const {
      clock,
      plan,
      ownHosts,
      host: { meter },
      tenancy: { longPolls },
    } = this;
    const lastInputAt = (): number => clock.lastInputAt;
    this.traffic.set(context, new Traffic(profile, { meter, plan, ownHosts, longPolls, lastInputAt }, clock));
    if (plan.isFollowed || plan.evidence.values) await notePasswords(context, meter);
    this.films.set(context, await this.tenancy.film(profile));
  }

  opened(context: BrowserContext): Promise<void> {
    return this.watch(this.tenancy.adopt(context));
  }

  async closing(context: BrowserContext): Promise<void> {
    const traffic = this.traffic.get(context);
    if (!traffic) return;
    await Promise.all([this.clock.beforeNavigation(), traffic.stay(this.mustLeave)]);
    if (this.traffic.delete(context)) traffic.close(false);
  }

  request(call: ApiCall, send: () => Promise<unknown>): Promise<unknown> {
    this.openRequests++;
    return measureRequest(call, send, this.host.meter, this.plan, this.ownHosts).finally(
      () => this.openRequests--,
    );
  }

  async run(definition: BrowserDefinition, tools: (part: string) => VisitTools): Promise<void> {
    const { visit } = scopes.getStore() as Scope;
    const logsIn = 'login' in definition && definition.login && this.tenancy.needsLogin;
    const first = tools(logsIn ? 'login' : 'journey');
    const manner = new PlaywrightSettings(first.step).governs(visit);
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

  settle(activities: Activity[]): Promise<void> {
    return this.clock.settle(activities);
  }

  watchThink(ms: number): void {
    this.clock.watchThink(ms);
  }

  async tellValues(): Promise<void> {
    await Promise.all([...this.traffic.values()].map(({ bodies }) => bodies.tell()));
  }

  async stay(): Promise<boolean> {
    await this.clock.recordVitals();
    await this.stayForDebounce();
    const stays = [...this.traffic.values()].map((traffic) => traffic.stay(this.mustLeave));
    const [wereWhole] = await Promise.all([Promise.all(stays), this.stayForRequests()]);
    return !wereWhole.includes(false);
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

  async close(): Promise<void> {
    for (const traffic of this.traffic.values()) traffic.close(this.host.isCutShort);
    this.traffic.clear();
    await this.last?.();
    await Promise.all([...this.films.values()].map((film) => film.discard()));
    await this.tenancy.vacate();
    // Calls that the journey never awaited fail now, and must do so before the visit is counted.
    await within(UNAWAITED_MS, Promise.allSettled(this.clock.calls));
  }

  private readonly mustLeave = (): boolean => this.host.isStopped || this.tenancy.isLost();

  private async stayForDebounce(): Promise<void> {
    const { lastInputAt } = this.clock;
    const isUnsent = (): boolean =>
      this.traffic.size > 0 && [...this.traffic.values()].every(({ sentAt }) => sentAt < lastInputAt);
    while (isUnsent() && !this.mustLeave() && now() < lastInputAt + DEBOUNCE_MS) await sleep(LOOK_MS);
  }

  /** Those that the journey made with `request`, and did not await. Each has a timeout of its own. */
  private async stayForRequests(): Promise<void> {
    const deadline = now() + this.plan.waitTimeoutMs;
    while (this.openRequests > 0 && !this.mustLeave() && now() < deadline) await sleep(LOOK_MS);
  }

  private async runJourney(
    { login, body }: JourneyDefinition,
    tools: (part: string) => VisitTools,
    manner: PlaywrightSettings,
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
      await tenancy.loggedIn(await readSessionStorage(page), () => context.storageState({ indexedDB: true }));
    } else await scopes.run(undefined, () => restoreSessionStorage(page, tenancy.sessions));
    await body(toolsFor('journey'));
  }

  private stage(tools: VisitTools, manner: PlaywrightSettings): TestHost {
    const { host, plan } = this;
    return {
      ...this.tenancy,
      tools,
      manner,
      plan,
      meter: host.meter,
      setTestIdAttribute: (context, attribute) => testIdAttributes.set(context, attribute),
      beginPause: () => {
        const end = host.beginPause(true);
        return () => end();
      },
      abandon: () => host.abandon(),
      onClose: (last) => (this.last = last),
    };
  }
}

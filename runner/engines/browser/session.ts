import type { BrowserContext, Page } from 'playwright';
import type { BrowserDefinition, VisitTools } from '../../api/journey.ts';
import { PlaywrightSettings } from '../../api/playwright-settings.ts';
import { scopes, type Scope } from '../../api/scope.ts';
import type { TestHost } from '../../api/test-host.ts';
import { now, sleep, valueWithin } from '../../core/clock.ts';
import type { Plan } from '../../core/plan.ts';
import type { Activity } from '../../core/response.ts';
import type { StandIns } from '../../survey/stand-in.ts';
import type { Captured, EngineSession, VisitHost } from '../engine.ts';
import type { ApiObserver, BrowserVisit } from './api-hooks.ts';
import type { ContextCapture } from './capture.ts';
import { worldsOf } from '../../playwright-internals/server/agent-worlds.ts';
import type { ApiCall } from '../../playwright-internals/server/hooks.ts';
import { OwnHosts } from '../traffic/own-hosts.ts';
import { PageClock } from '../pages/page-clock.ts';
import type { PageWatchdog } from './page-watchdog.ts';
import type { BrowserProfile } from './profile.ts';
import { serverSideIfAlive, type ServerPage } from '../../playwright-internals/server/objects.ts';
import { measureRequest } from './api-requests.ts';
import { runJourney, type LoginState } from '../pages/journey.ts';
import { stayForDebounce, Traffic } from '../traffic/traffic.ts';

/** How long the Playwright calls that a journey did not await get to fail, once their page has closed. */
const UNAWAITED_MS = 2000;
const POLL_MS = 10;
/** How long a reload waits for a page that does not answer. */
const FROZEN_MS = 2000;

/** What the engine provides to one visit. */
export interface SessionResources
  extends
    LoginState,
    Pick<TestHost, 'runOptions' | 'browser' | 'preopened' | 'mayReturn' | 'tempDir' | 'warn'> {
  /** Absent for a Playwright test that opens its own pages, or none. */
  profile: BrowserProfile | undefined;
  watchdog: PageWatchdog;
  standIns: StandIns;
  /** The routes that the worker's pages have been seen to poll. */
  longPolls: Set<string>;
  /** What the protocols' trackers have learnt of the app. */
  learnt: Map<string, unknown>;
  /** Whether the browser, or a page of the visit, has crashed or hung. */
  isLost(): boolean;
  /** Called when the visit pastes, or asks for leave to read the clipboard. */
  readsClipboard(): void;
  /** Makes a profile of a context that the visit's code has opened, to be closed with the visit. */
  adopt(context: BrowserContext): BrowserProfile;
  startCapture(context: BrowserContext): Promise<ContextCapture>;
  /** Gives the profiles back when the visit is over. */
  release(): Promise<void>;
}

/** One visit in a browser, and all that is measured there. */
export class BrowserSession implements EngineSession, ApiObserver {
  readonly clock: PageClock;
  private readonly traffic = new Map<BrowserContext, Traffic>();
  private readonly profiles: BrowserProfile[] = [];
  private isOffline = false;
  private readonly captures = new Map<BrowserContext, ContextCapture>();
  private readonly ownHosts: OwnHosts;
  /** How many requests are open that the journey made with Playwright's `request`. */
  private openRequests = 0;
  private beforeClose: (() => Promise<void>) | undefined;

  constructor(
    private readonly host: VisitHost,
    private readonly plan: Plan,
    private readonly resources: SessionResources,
  ) {
    this.ownHosts = new OwnHosts(plan);
    this.clock = new PageClock(host.meter, () =>
      [...this.traffic.keys()].flatMap((context) => context.pages().flatMap(worldsOf)),
    );
  }

  /** From now on, what happens in the profile's context belongs to this visit. */
  async measure(profile: BrowserProfile): Promise<void> {
    const { context } = profile;
    const { clock, plan, ownHosts, resources } = this;
    const { meter } = this.host;
    const { longPolls, learnt } = resources;
    resources.watchdog.watch(context);
    this.profiles.push(profile);
    if (this.isOffline) await profile.setOffline(true);
    const lastInputAt = (): number => clock.lastInputAt;
    this.traffic.set(
      context,
      new Traffic(profile, { meter, plan, ownHosts, longPolls, learnt, lastInputAt }, clock, (error) =>
        this.host.fail(error),
      ),
    );
    if (plan.sendsAllNotes || plan.evidence.values)
      await profile.reportPasswords((text) => meter.note({ kind: 'password', text }));
    this.captures.set(context, await resources.startCapture(context));
  }

  contextOpened(context: BrowserContext): Promise<void> {
    return this.measure(this.resources.adopt(context));
  }

  async contextClosing(context: BrowserContext): Promise<void> {
    const traffic = this.traffic.get(context);
    if (!traffic) return;
    await Promise.all([this.clock.beforeNavigation(), traffic.stay(this.mustLeave)]);
    if (this.traffic.delete(context)) traffic.close(false);
  }

  readsClipboard(): void {
    this.resources.readsClipboard();
  }

  request(call: ApiCall, send: () => Promise<unknown>): Promise<unknown> {
    this.openRequests++;
    return measureRequest(call, send, this.host.meter, this.plan, this.ownHosts).finally(
      () => this.openRequests--,
    );
  }

  async run(definition: BrowserDefinition, toolsFor: (part: string) => VisitTools): Promise<void> {
    const { host, plan, resources } = this;
    const visit: BrowserVisit = (scopes.getStore() as Scope).visit;
    visit.apiObserver = this;
    if ('perform' in definition) {
      const tools = toolsFor('journey');
      const settings = new PlaywrightSettings(tools.step);
      visit.playwrightSettings = settings;
      // A test puts its errors in order itself.
      await definition
        .perform(this.testHost(tools, settings))
        .finally(() => (settings.acceptsSoftErrors = false));
      settings.throwSoftError();
      return;
    }
    const { page } = resources.profile as BrowserProfile;
    await runJourney(definition, toolsFor, { ...resources, host, page, waitTimeoutMs: plan.waitTimeoutMs });
  }

  settle(activities: Activity[]): Promise<void> {
    this.clock.reloads.stepEnded(activities);
    return this.clock.settle(activities);
  }

  watchThink(ms: number): void {
    this.clock.watchThink(ms);
  }

  async reportValues(): Promise<void> {
    await Promise.all([...this.traffic.values()].map(({ bodies }) => bodies.reportValues()));
  }

  async stay(): Promise<boolean> {
    await this.clock.recordVitals();
    await stayForDebounce(this.clock, () => [...this.traffic.values()], this.mustLeave);
    const stays = [...this.traffic.values()].map((traffic) => traffic.stay(this.mustLeave));
    const [haveEnded] = await Promise.all([Promise.all(stays), this.stayForRequests()]);
    return !haveEnded.includes(false);
  }

  async isBroken(): Promise<boolean> {
    const { host, resources } = this;
    const giveUp = (): void => this.traffic.forEach((traffic) => traffic.giveUp());
    if (!resources.isLost()) await resources.watchdog.examine(host.isOver ? giveUp : undefined);
    return resources.isLost();
  }

  /** Captures the latest context that still has a page. */
  async capture(): Promise<Captured> {
    const context =
      [...this.traffic.keys()].findLast((one) => one.pages().length > 0) ?? this.resources.profile?.context;
    return (await (context && this.captures.get(context)?.collect())) ?? {};
  }

  disconnect(): void {
    for (const { proxyPort } of this.profiles) proxyPort?.disconnect();
  }

  async setOffline(isOffline: boolean): Promise<void> {
    this.isOffline = isOffline;
    await Promise.all(this.profiles.map((profile) => profile.setOffline(isOffline)));
  }

  reload(onBegin: () => void): Promise<void> {
    const pages = (): Page[] => [...this.traffic.keys()].flatMap((context) => context.pages());
    const isNavigating = (page: Page): boolean =>
      !!serverSideIfAlive<ServerPage>(page)?.mainFrame().pendingDocument();
    return this.clock.reloads.run(async () => {
      await this.clock.beforeNavigation();
      do {
        while (!this.host.isOver && pages().some(isNavigating)) await sleep(POLL_MS);
        // Chromium tells of a new document before its history has it, and a reload then brings back the page before.
        // It passes a script on to the document only after that.
        await valueWithin(FROZEN_MS, Promise.allSettled(pages().map((page) => page.evaluate('0'))));
      } while (!this.host.isOver && pages().some(isNavigating));
      const loaded = pages().filter((page) => page.url().startsWith('http'));
      if (this.host.isOver || loaded.length === 0) return;
      onBegin();
      // If it fails, the journey finds an error page, and its request has been counted.
      await Promise.allSettled(loaded.map((page) => page.reload()));
    });
  }

  async close(): Promise<void> {
    for (const traffic of this.traffic.values()) traffic.close(this.host.isCutShort);
    this.traffic.clear();
    this.profiles.length = 0;
    await this.beforeClose?.();
    await Promise.all([...this.captures.values()].map((capture) => capture.close()));
    await this.resources.release();
    // Calls that the journey never awaited fail now, and must do so before the visit is counted.
    await valueWithin(UNAWAITED_MS, Promise.allSettled(this.clock.pendingCalls));
  }

  private readonly mustLeave = (): boolean => this.host.isStopped || this.resources.isLost();

  /** Waits for the requests that the journey made with `request`, and did not await. */
  private async stayForRequests(): Promise<void> {
    const deadline = now() + this.plan.waitTimeoutMs;
    while (this.openRequests > 0 && !this.mustLeave() && now() < deadline) await sleep(POLL_MS);
  }

  private testHost(tools: VisitTools, settings: PlaywrightSettings): TestHost {
    const { host, plan } = this;
    return {
      ...this.resources,
      tools,
      settings,
      plan,
      meter: host.meter,
      beginPause: () => {
        const end = host.beginPause(true);
        return () => end();
      },
      abandon: () => host.abandon(),
      onClose: (cleanUp) => {
        this.beforeClose = cleanUp;
      },
    };
  }
}

import { createRequire } from 'node:module';
import type { BrowserContext } from 'playwright';
import type { Definition } from '../../api/definition.ts';
import { prepareExpect } from '../../api/expect.ts';
import { now, sleep, valueWithin } from '../../core/clock.ts';
import { UsageError } from '../../core/errors.ts';
import { describeError } from '../../core/failure.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import { StandIns } from '../../survey/stand-in.ts';
import {
  NO_SESSION,
  warnOnce,
  type Engine,
  type EngineReports,
  type EngineSession,
  type VisitHost,
} from '../engine.ts';
import type { Scenario } from '../../core/plan.ts';
import { needsProxy, NetworkProxy } from '../network/proxy.ts';
import { proxyPortOf } from './proxied.ts';
import { Capturer } from './capture.ts';
import { mayReadClipboard, OwnBrowsers, type OwnBrowser } from './clipboard.ts';
import { createPresets, presetId, type ContextPreset } from './context-presets.ts';
import { CredentialGuard } from './credentials.ts';
import { OwnHosts } from '../traffic/own-hosts.ts';
import { PageWatchdog } from './page-watchdog.ts';
import { BrowserProfile } from './profile.ts';
import { ProfilePool } from './profile-pool.ts';
import { isOpenLoad, returningOf } from '../pages/returning.ts';
import { hookIntoPlaywright } from './self-check.ts';
import type { SessionStorage, StorageState } from '../pages/session-storage.ts';
import { BrowserSession } from './session.ts';
import { BrowserSupervisor } from './supervisor.ts';
import { CdpTaps } from '../../playwright-internals/server/cdp-taps.ts';

const OPEN_MS = 120_000;
const CLOSE_MS = 30_000;
const RETRY_MS = 1000;
/** Covers the second for which an interrupted visit waits for its answers, and the page's last report before that. */
const LAST_ANSWERS_MS = 2000;

/** Gives each visit a browser context of its own, in one browser that the worker's visits share. */
export class BrowserEngine implements Engine {
  readonly versions: Record<string, string> = {};
  private readonly supervisor: BrowserSupervisor;
  private readonly ownBrowsers: OwnBrowsers;
  /** The scenarios whose visits each get a browser of their own. */
  private readonly clipboardReaders = new Set<Scenario>();
  private readonly presets: Map<number, ContextPreset>;
  private readonly profiles: ProfilePool;
  private readonly capturer: Capturer;
  private readonly credentials: CredentialGuard;
  private readonly proxy: NetworkProxy | undefined;
  private readonly taps = new CdpTaps();
  private readonly standIns = new StandIns();
  private readonly visits = new Set<VisitHost>();
  /** The visits whose page or browser crashed or hung. */
  private readonly lost = new WeakSet<VisitHost>();
  /** What each user's `login` left behind, by preset and user. */
  private readonly logins = new Map<string, { state: StorageState; sessionStorage: SessionStorage }>();
  private readonly longPolls = new Set<string>();
  private readonly learnt = new Map<string, unknown>();
  private readonly warn: (message: string) => void;
  private isClosed = false;

  /** `journeys` and their `sources` are by scenario, and `urls` by build. */
  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: EngineReports,
    private readonly journeys: Definition[],
    private readonly sources: string[][],
    urls: string[],
  ) {
    const { scenarios, hosts } = workerSetup.plan;
    this.warn = warnOnce(reports);
    if (needsProxy(workerSetup.plan)) this.proxy = new NetworkProxy((message) => reports.lost(message));
    this.presets = createPresets(scenarios, journeys, urls);
    this.supervisor = new BrowserSupervisor(workerSetup, {
      browser: (pid, running) => reports.browser(pid, running),
      lost: (message) => this.interruptAsLost(this.visits, message),
    });
    this.ownBrowsers = new OwnBrowsers(workerSetup, reports);
    this.capturer = new Capturer(workerSetup);
    this.credentials = new CredentialGuard(
      [...this.presets.values()].flatMap(({ runOptions, options }) => [runOptions, options]),
      urls.map((url) => new OwnHosts({ url, hosts })),
    );
    this.profiles = new ProfilePool(urls.length * scenarios.length, (id, state) =>
      this.createProfile(id, state),
    );
  }

  async start(): Promise<void> {
    prepareExpect();
    for (const { options, scenario } of this.presets.values()) {
      if (!options && scenario.people.returning > 0)
        this.warn(`"${scenario.name}" opens its own pages, so its users never return with their cache.`);
    }
    for (const [index, scenario] of this.workerSetup.plan.scenarios.entries()) {
      const journey = this.journeys[index];
      const granted = journey && 'perform' in journey ? journey.permissions : [];
      const texts = [
        ...(this.sources[index] ?? []),
        ...granted,
        ...((scenario.use.permissions ?? []) as string[]),
      ];
      if (scenario.kind === 'browser' && mayReadClipboard(texts)) this.giveOwnBrowsers(scenario, false);
    }
    const { browser, firstPage } = await this.supervisor.running();
    if (this.clipboardReaders.size > 0) await this.ownBrowsers.prepare();
    await hookIntoPlaywright(browser, firstPage, this.taps, this.workerSetup.plan, this.proxy);
    this.versions.chromium = browser.version();
    this.versions.playwright = (
      createRequire(import.meta.url)('playwright/package.json') as { version: string }
    ).version;
    void firstPage.close().catch(() => undefined);
    const withSpares = [...this.presets].filter(([id, { sparesId, options }]) => sparesId === id && options);
    await Promise.all(
      withSpares.map(([id, { scenario }]) =>
        this.profiles.prepare(id, 1).catch((error) => {
          throw new UsageError(
            `scenario "${scenario.name}": ${describeError(error)}`,
            'correct its "use" options',
          );
        }),
      ),
    );
  }

  async open(host: VisitHost): Promise<EngineSession> {
    this.visits.add(host);
    const scenario = this.workerSetup.plan.scenarios[host.assignment.scenario] as Scenario;
    const own = this.clipboardReaders.has(scenario) ? this.ownBrowsers.take() : undefined;
    if (own) own.onLost = (message) => this.interruptAsLost([host], message);
    try {
      const session = await valueWithin(OPEN_MS, this.openSession(host, own));
      if (!session) throw new Error('it did not answer');
      return session;
    } catch (error) {
      this.visits.delete(host);
      if (own) await this.ownBrowsers.release(own);
      if (!this.lost.has(host))
        this.interruptAsLost([host], `The browser could not open a page: ${describeError(error)}`);
      // Without a pause, a user whose browser will not start would try again at once, for the rest of the run.
      await sleep(RETRY_MS);
      return NO_SESSION;
    }
  }

  async finish(): Promise<unknown[]> {
    const finishing = this.journeys.map(async (journey) =>
      'finish' in journey ? await journey.finish() : [],
    );
    return (await Promise.all(finishing)).flat();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.profiles.close();
    await Promise.all([this.supervisor.close(), this.ownBrowsers.close()]);
    await this.proxy?.close();
  }

  private giveOwnBrowsers(scenario: Scenario, isLate: boolean): void {
    if (this.clipboardReaders.has(scenario)) return;
    this.clipboardReaders.add(scenario);
    this.warn(
      'Visits that may read the clipboard each get a browser of their own. They take more memory and CPU, and never return with their cache.',
    );
    if (isLate)
      this.warn(
        `The code of "${scenario.name}" does not show that it reads the clipboard, so its first visits shared one. Add "clipboard-read" to its permissions.`,
      );
  }

  private profileOf(context: BrowserContext, { network }: Scenario): BrowserProfile {
    const proxyPort = proxyPortOf(this.proxy, context);
    proxyPort?.slowTo(network);
    return new BrowserProfile(context, proxyPort, this.workerSetup.plan.waitTimeoutMs, this.taps);
  }

  private async createProfile(
    id: number,
    storageState: StorageState | undefined,
    supervisor = this.supervisor,
  ): Promise<BrowserProfile> {
    const { browser } = await supervisor.running();
    const { options, scenario } = this.presets.get(id) as ContextPreset;
    const context = await supervisor.unlessLost(
      browser.newContext({ ...options, ...(storageState && { storageState }) }),
    );
    const profile = this.profileOf(context, scenario);
    await supervisor.unlessLost(profile.openPage());
    return profile;
  }

  private async openSession(host: VisitHost, own: OwnBrowser | undefined): Promise<EngineSession> {
    const { profiles, logins } = this;
    const supervisor = own?.supervisor ?? this.supervisor;
    const { plan, tempDir } = this.workerSetup;
    const { assignment } = host;
    const id = presetId(plan.scenarios, assignment.scenario, host.build.index);
    const { scenario, runOptions, options, sparesId } = this.presets.get(id) as ContextPreset;
    const { owner, reusesProfile, keepsProfile } = returningOf(plan, assignment, id);
    const isArrival = isOpenLoad(plan, assignment);
    const loginKey = `${id} ${assignment.user}`;
    const reused = reusesProfile && !own ? await supervisor.unlessLost(profiles.used(owner)) : undefined;
    const state = logins.get(loginKey)?.state;
    const fresh = (): Promise<BrowserProfile> =>
      own ? this.createProfile(id, state, supervisor) : profiles.fresh(sparesId, state);
    const profile = reused ?? (options && (await fresh()));
    const extraContexts: BrowserContext[] = [];

    const { browser } = await supervisor.running();
    this.taps.includeSharedWorkers(browser);
    await supervisor.unlessLost(this.credentials.guard(browser));
    const watchdog = new PageWatchdog({
      waitTimeoutMs: plan.waitTimeoutMs,
      examineBrowser: (seconds) => supervisor.examine(browser, seconds),
      lost: (message) => {
        if (!this.lost.has(host)) this.interruptAsLost([host], message);
      },
    });
    const release = async (): Promise<void> => {
      this.visits.delete(host);
      watchdog.close();
      if (host.isInterrupted && !this.lost.has(host)) await this.waitForInterruptedVisits();
      const isKept = keepsProfile && !own && !this.lost.has(host);
      const leaving = profile && (isKept ? profiles.park(owner, profile) : profile.context.close());
      const closing = Promise.allSettled([leaving, ...extraContexts.map((context) => context.close())]);
      await valueWithin(CLOSE_MS, supervisor.unlessLost(closing)).catch(() => undefined);
      if (own) await valueWithin(CLOSE_MS, this.ownBrowsers.release(own));
    };

    const { shape } = plan.loads[scenario.load] ?? {};
    const session = new BrowserSession(
      host,
      { ...plan, url: host.url },
      {
        profile,
        runOptions,
        tempDir,
        browser,
        watchdog,
        release,
        standIns: this.standIns,
        longPolls: this.longPolls,
        learnt: this.learnt,
        preopened: profile && options && { page: profile.page, options, handlers: profile.handlers },
        mayReturn: shape?.kind === 'users' && !shape.once,
        // An arrival who returns is an earlier person, and so has logged in already.
        needsLogin: !logins.has(loginKey) && !(reused && isArrival),
        sessionStorage: logins.get(loginKey)?.sessionStorage ?? reused?.sessionStorage ?? {},
        isLost: () => this.lost.has(host),
        warn: this.warn,
        readsClipboard: () => this.giveOwnBrowsers(scenario, true),
        startCapture: (context) => this.capturer.start(context),
        async saveLogin(sessionStorage, readState) {
          if (profile) profile.sessionStorage = sessionStorage;
          if (!isArrival) logins.set(loginKey, { sessionStorage, state: await readState() });
        },
        adopt: (context) => {
          extraContexts.push(context);
          return this.profileOf(context, scenario);
        },
      },
    );
    try {
      if (profile) await session.measure(profile);
    } catch (error) {
      watchdog.close();
      throw error;
    }
    return session;
  }

  /**
   * Closing many contexts at once stalls the browser for seconds, and calls under way would then count as unanswered.
   * So visits that are interrupted together close only when all of them have stopped listening.
   */
  private async waitForInterruptedVisits(): Promise<void> {
    const deadline = now() + LAST_ANSWERS_MS;
    while (now() < deadline && [...this.visits].some((visit) => visit.isInterrupted)) await sleep(50);
  }

  private interruptAsLost(visits: Iterable<VisitHost>, message: string): void {
    if (!this.isClosed) this.reports.lost(message);
    for (const visit of visits) {
      this.lost.add(visit);
      visit.interrupt();
    }
  }
}

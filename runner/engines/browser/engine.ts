import { createRequire } from 'node:module';
import type { BrowserContext } from 'playwright';
import { now, sleep, within } from '../../core/clock.ts';
import type { Definition } from '../../api/definition.ts';
import { prepareExpect } from '../../api/expect.ts';
import { describeError } from '../../core/failure.ts';
import { UsageError } from '../../core/errors.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import type { VisitAssignment } from '../../core/plan.ts';
import { stream } from '../../schedule/seeds.ts';
import type { Engine, EngineReports, Session, VisitHost } from '../engine.ts';
import { CredentialGuard } from './credentials.ts';
import { Camera } from './evidence.ts';
import { tapSharedWorkers } from './wiretap.ts';
import { BrowserSupervisor } from './supervisor.ts';
import { makeKits, type Kit } from './kits.ts';
import { OwnHosts } from './own-hosts.ts';
import { Profile, type StorageState } from './profile.ts';
import { Profiles } from './profiles.ts';
import { hookIntoPlaywright } from './self-check.ts';
import { BrowserSession } from './session.ts';
import type { SessionStorage } from './session-storage.ts';
import { PageWatchdog } from './page-watchdog.ts';

const OPEN_MS = 120_000;
const CLOSE_MS = 30_000;
const RETRY_MS = 1000;
/** Covers the second for which a visit that is cut off stays for its answers, and the page's last report before it. */
const LAST_ANSWERS_MS = 2000;

const NO_SESSION: Session = {
  run: () => Promise.resolve(),
  settle: () => Promise.resolve(),
  stay: () => undefined,
  tellValues: () => undefined,
  close: () => Promise.resolve(),
};

/** Gives each visit a browser context of its own, in one browser that the worker's visits share. */
export class BrowserEngine implements Engine {
  readonly versions: Record<string, string> = {};
  private readonly keeper: BrowserSupervisor;
  private readonly profiles: Profiles;
  private readonly camera: Camera;
  private readonly credentials: CredentialGuard;
  private readonly visits = new Set<VisitHost>();
  private readonly lost = new WeakSet<VisitHost>();
  private readonly logins = new Map<string, { state: StorageState; sessions: SessionStorage }>();
  private readonly longPolls = new Set<string>();
  private readonly kits: Map<number, Kit>;
  private readonly warned = new Set<string>();

  private isClosed = false;

  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: EngineReports,
    private readonly journeys: Definition[],
  ) {
    const { plan } = workerSetup;
    this.kits = makeKits(plan, journeys);
    this.keeper = new BrowserSupervisor(workerSetup, {
      browser: (pid, running) => reports.browser(pid, running),
      lost: (message) => this.lose(this.visits, message),
    });
    this.camera = new Camera(workerSetup);
    this.credentials = new CredentialGuard(
      [...this.kits.values()].flatMap(({ given, options }) => [given, options]),
      [plan.url, plan.against?.url ?? plan.url].map((url) => new OwnHosts({ url, hosts: plan.hosts })),
    );
    const count = plan.scenarios.length;
    this.profiles = new Profiles(2 * count, async (pool, storageState) => {
      const { browser } = await this.keeper.running();
      const { options, scenario } = this.kits.get(pool) as Kit;
      const context = await this.keeper.unlessLost(
        browser.newContext({ ...options, ...(storageState && { storageState }) }),
      );
      const profile = new Profile(context, scenario, plan.waitTimeoutMs);
      await this.keeper.unlessLost(profile.openPage());
      return profile;
    });
  }

  async start(): Promise<void> {
    const { plan } = this.workerSetup;
    prepareExpect();
    for (const { options, scenario } of this.kits.values()) {
      if (!options && scenario.people.returning > 0)
        this.warn(`"${scenario.name}" opens its own pages, so its users never return with their cache.`);
    }
    const { browser, firstPage } = await this.keeper.running();
    await hookIntoPlaywright(browser, firstPage, plan);
    this.versions.chromium = browser.version();
    this.versions.playwright = (
      createRequire(import.meta.url)('playwright/package.json') as { version: string }
    ).version;
    void firstPage.close().catch(() => undefined);
    const first = [...this.kits].filter(([pool, kit]) => kit.spares === pool && kit.options);
    await Promise.all(
      first.map(([pool, { scenario }]) =>
        this.profiles.prepare(pool, 1).catch((error) => {
          throw new UsageError(
            `scenario "${scenario.name}": ${describeError(error)}`,
            'correct its "use" options',
          );
        }),
      ),
    );
  }

  async open(host: VisitHost): Promise<Session> {
    this.visits.add(host);
    try {
      const session = await within(OPEN_MS, this.moveIn(host));
      if (!session) throw new Error('it did not answer');
      return session;
    } catch (error) {
      this.visits.delete(host);
      if (!this.lost.has(host))
        this.lose([host], `The browser could not open a page: ${describeError(error)}`);
      // Or a user whose browser will not start would try again at once, for the rest of the run.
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
    await this.keeper.close();
  }

  private async moveIn(host: VisitHost): Promise<Session> {
    const { plan, tempDir } = this.workerSetup;
    const { assignment } = host;
    const { scenario, given, options, spares } = this.kits.get(this.poolOf(assignment)) as Kit;
    const { owner, returns, comesBack } = this.habits(assignment);
    const person = `${this.poolOf(assignment)} ${assignment.user}`;
    const used = returns ? await this.keeper.unlessLost(this.profiles.used(owner)) : undefined;
    const profile = used ?? (options && (await this.profiles.fresh(spares, this.logins.get(person)?.state)));
    const extras: BrowserContext[] = [];
    const { browser } = await this.keeper.running();
    tapSharedWorkers(browser);
    await this.keeper.unlessLost(this.credentials.guard(browser));
    const vigil = new PageWatchdog({
      waitTimeoutMs: plan.waitTimeoutMs,
      examineBrowser: (seconds) => this.keeper.examine(browser, seconds),
      lost: (message) => void (this.lost.has(host) || this.lose([host], message)),
    });
    const { shape } = plan.loads[scenario.load] ?? {};
    const session = new BrowserSession(
      host,
      { ...plan, url: host.url },
      {
        profile,
        given,
        tempDir,
        browser,
        vigil,
        isLost: () => this.lost.has(host),
        ahead: profile && options && { page: profile.page, options },
        mayReturn: shape?.kind === 'users' && !shape.once,

        warn: (message) => this.warn(message),
        film: (filmed) => this.camera.follow(filmed),
        // Among arrivals, one who comes back is an earlier person, already logged in.
        needsLogin: !this.logins.has(person) && !(used && this.isOpenLoad(assignment)),
        sessions: this.logins.get(person)?.sessions ?? used?.sessions ?? {},
        loggedIn: async (sessions, state) => {
          if (profile) profile.sessions = sessions;
          if (!this.isOpenLoad(assignment)) this.logins.set(person, { sessions, state: await state() });
        },
        longPolls: this.longPolls,
        adopt: (context) => {
          extras.push(context);
          return new Profile(context, scenario, plan.waitTimeoutMs);
        },
        vacate: async () => {
          this.visits.delete(host);
          vigil.close();
          if (host.isInterrupted && !this.lost.has(host)) await this.lastAnswers();
          const leaving =
            profile &&
            (comesBack && !this.lost.has(host)
              ? this.profiles.park(owner, profile)
              : profile.context.close());
          await within(
            CLOSE_MS,
            this.keeper.unlessLost(
              Promise.allSettled([leaving, ...extras.map((context) => context.close())]),
            ),
          ).catch(() => undefined);
        },
      },
    );
    try {
      if (profile) await session.watch(profile);
    } catch (error) {
      vigil.close();
      throw error;
    }
    return session;
  }

  /**
   * Closing a crowd's contexts at once stalls the browser for seconds. Calls under way would then count as unanswered,
   * so visits that are cut off together close only when all have stopped listening.
   */
  private async lastAnswers(): Promise<void> {
    const deadline = now() + LAST_ANSWERS_MS;
    while (now() < deadline && [...this.visits].some((visit) => visit.isInterrupted)) await sleep(50);
  }

  private warn(message: string): void {
    if (!this.warned.has(message)) this.reports.warn(message);
    this.warned.add(message);
  }

  /** Each scenario has profiles of its own, for each build. */
  private poolOf({ scenario, old }: VisitAssignment): number {
    return scenario + (old ? this.workerSetup.plan.scenarios.length : 0);
  }

  private isOpenLoad({ scenario }: VisitAssignment): boolean {
    const { loads, scenarios } = this.workerSetup.plan;
    return loads[scenarios[scenario]?.load ?? 0]?.shape.kind !== 'users';
  }

  /** A returning user keeps one profile from visit to visit. A returning arrival takes over one that was left. */
  private habits(assignment: VisitAssignment): { owner: string; returns: boolean; comesBack: boolean } {
    const { seed, scenarios } = this.workerSetup.plan;
    const share = scenarios[assignment.scenario]?.people.returning ?? 0;
    // Evenly spread over users, so that the share holds among a few. Arrivals draw: they are dealt evenly to scenarios too.
    const offset = share > 0 ? stream(seed, 'returning')() : 0;
    const returns = this.isOpenLoad(assignment)
      ? stream(seed, assignment.id, 'returning')() < share
      : Math.floor(assignment.user * share + offset) > Math.floor((assignment.user - 1) * share + offset);
    return this.isOpenLoad(assignment)
      ? { owner: `${this.poolOf(assignment)}`, returns, comesBack: share > 0 }
      : { owner: `${this.poolOf(assignment)} ${assignment.user}`, returns, comesBack: returns };
  }

  private lose(visits: Iterable<VisitHost>, message: string): void {
    if (!this.isClosed) this.reports.lost(message);
    for (const visit of visits) {
      this.lost.add(visit);
      visit.interrupt();
    }
  }
}

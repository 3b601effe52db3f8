import { createRequire } from 'node:module';
import type { Page } from 'playwright';
import { sleep, within } from '../../journey/clock.ts';
import { describeError } from '../../journey/failure.ts';
import { UsageError } from '../../model/errors.ts';
import type { Assignment } from '../../model/messages.ts';
import type { Scenario, Ticket } from '../../model/plan.ts';
import { stream } from '../../schedule/seeds.ts';
import type { Engine, EngineReports, Session, VisitHost } from '../engine.ts';
import { launchChromium, type Chromium } from './chromium.ts';
import { Profile, type StorageState } from './profile.ts';
import { Profiles } from './profiles.ts';
import { hookIntoPlaywright } from './self-check.ts';
import { BrowserSession } from './session.ts';
import { Camera } from './evidence.ts';
import type { Definition } from '../../journey/definition.ts';

const OPEN_MS = 120_000;
const CLOSE_MS = 30_000;
const RETRY_MS = 1000;

const NO_SESSION: Session = {
  run: () => Promise.resolve(),
  settle: () => Promise.resolve(true),
  close: () => Promise.resolve(),
};

/** Gives each visit a browser context of its own, in one browser that the worker's visits share. */
export class BrowserEngine implements Engine {
  readonly versions: Record<string, string> = {};
  private chromium: Promise<Chromium> | undefined;
  private readonly profiles: Profiles;
  private readonly camera: Camera;
  private readonly visits = new Set<VisitHost>();
  private readonly logins = new Map<string, StorageState>();
  private isHooked = false;
  private isClosed = false;

  constructor(
    private readonly assignment: Assignment,
    private readonly reports: EngineReports,
    readonly journeys: Definition[],
  ) {
    const { plan } = assignment;
    this.camera = new Camera(assignment);
    const count = plan.scenarios.length;
    this.profiles = new Profiles(2 * count, async (pool, state) => {
      const { browser } = await this.running();
      const url = (pool >= count && plan.against?.url) || plan.url;
      const scenario = plan.scenarios[pool % count] as Scenario;
      return Profile.create(browser, { ...plan, url }, scenario, this.isHooked, state);
    });
  }

  async start(): Promise<void> {
    const { plan } = this.assignment;
    const { browser, firstPage } = await this.running();
    const problem = await hookIntoPlaywright(browser, firstPage, plan.fastPath);
    this.isHooked = problem === undefined;
    if (!this.isHooked) {
      this.reports.warn(
        `busload could not hook into Playwright (${describeError(problem)}). There is no fast path, step times are on the driver's clock, and DDP in workers and other sites' frames is not seen.`,
      );
    }
    this.versions.chromium = browser.version();
    this.versions.playwright = (
      createRequire(import.meta.url)('playwright/package.json') as { version: string }
    ).version;
    void firstPage.close().catch(() => undefined);
    await Promise.all(
      plan.scenarios.flatMap(({ name, kind }, index) =>
        kind !== 'browser'
          ? []
          : this.profiles.prepare(index, 1).catch((error) => {
              if (error instanceof UsageError) throw error;
              throw new UsageError(
                `scenario "${name}": ${describeError(error)}`,
                'correct its "use" options',
              );
            }),
      ),
    );
  }

  async open(host: VisitHost): Promise<Session> {
    const { plan } = this.assignment;
    const { ticket } = host;
    const { owner, returns, comesBack } = this.habits(ticket);
    const person = `${this.poolOf(ticket)} ${ticket.user}`;
    this.visits.add(host);
    try {
      const used = returns ? await within(OPEN_MS, this.profiles.used(owner)) : undefined;
      const profile =
        used ?? (await within(OPEN_MS, this.profiles.fresh(this.poolOf(ticket), this.logins.get(person))));
      if (!profile) throw new Error('it did not answer');
      const onCrash = (): void =>
        this.lose([host], 'A page crashed, so its visit was interrupted. Is the machine out of memory?');
      const watch = (page: Page): unknown => page.once('crash', onCrash);
      watch(profile.page);
      profile.context.on('page', watch);
      const film = await this.camera.follow(profile);
      return new BrowserSession(host, { ...plan, url: host.url }, profile, {
        capture: film.capture,
        // Among arrivals, one who comes back is an earlier person, already logged in.
        needsLogin: !this.logins.has(person) && !(used && this.isOpenLoad(ticket)),
        loggedIn: async (state) => {
          if (!this.isOpenLoad(ticket)) this.logins.set(person, await state());
        },
        vacate: async () => {
          this.visits.delete(host);
          profile.context.off('page', watch);
          await film.discard();
          const leaving = comesBack ? this.profiles.park(owner, profile) : profile.context.close();
          await within(
            CLOSE_MS,
            leaving.catch(() => undefined),
          );
        },
      });
    } catch (error) {
      this.visits.delete(host);
      this.lose([host], `The browser could not open a page: ${describeError(error)}`);
      // Or a user whose browser will not start would try again at once, for the rest of the run.
      await sleep(RETRY_MS);
      return NO_SESSION;
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.profiles.close();
    await this.chromium?.then((chromium) => chromium.close()).catch(() => undefined);
  }

  /** Each scenario has profiles of its own, for each build. */
  private poolOf({ scenario, old }: Ticket): number {
    return scenario + (old ? this.assignment.plan.scenarios.length : 0);
  }

  private isOpenLoad({ scenario }: Ticket): boolean {
    const { loads, scenarios } = this.assignment.plan;
    return loads[scenarios[scenario]?.load ?? 0]?.shape.kind !== 'users';
  }

  /** A returning user keeps one profile from visit to visit. A returning arrival takes over one that was left. */
  private habits(ticket: Ticket): { owner: string; returns: boolean; comesBack: boolean } {
    const { seed, scenarios } = this.assignment.plan;
    const share = scenarios[ticket.scenario]?.people.returning ?? 0;
    // Evenly spread over users, so that the share holds among a few. Arrivals draw: they are dealt evenly to scenarios too.
    const offset = share > 0 ? stream(seed, 'returning')() : 0;
    const returns = this.isOpenLoad(ticket)
      ? stream(seed, ticket.id, 'returning')() < share
      : Math.floor(ticket.user * share + offset) > Math.floor((ticket.user - 1) * share + offset);
    return this.isOpenLoad(ticket)
      ? { owner: `${this.poolOf(ticket)}`, returns, comesBack: share > 0 }
      : { owner: `${this.poolOf(ticket)} ${ticket.user}`, returns, comesBack: returns };
  }

  private lose(visits: Iterable<VisitHost>, message: string): void {
    if (!this.isClosed) this.reports.lost(message);
    for (const visit of visits) visit.interrupt();
  }

  /** The browser, started anew if it has died. */
  private running(): Promise<Chromium> {
    return (this.chromium ??= launchChromium(this.assignment).then((chromium) => {
      this.reports.browser(chromium.pid, true);
      chromium.browser.once('disconnected', () => {
        this.reports.browser(chromium.pid, false);
        if (this.isClosed) return;
        this.chromium = undefined;
        this.lose(
          this.visits,
          'A browser died, and its visits were interrupted. Is the machine out of memory?',
        );
      });
      return chromium;
    }));
  }
}

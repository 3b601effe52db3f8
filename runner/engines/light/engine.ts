import type { Definition } from '../../api/definition.ts';
import { prepareExpect } from '../../api/expect.ts';
import { scopes } from '../../api/scope.ts';
import { sleep, valueWithin } from '../../core/clock.ts';
import { UsageError } from '../../core/errors.ts';
import { describeError } from '../../core/failure.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import { VERSION } from '../../lightpanda/find.ts';
import {
  NO_SESSION,
  warnOnce,
  type Engine,
  type EngineReports,
  type EngineSession,
  type VisitHost,
} from '../engine.ts';
import { needsProxy, NetworkProxy } from '../network/proxy.ts';
import { isOpenLoad } from '../pages/returning.ts';
import type { SessionStorage, StorageState } from '../pages/session-storage.ts';
import { optionsOf, type LightOptions } from './options.ts';
import { pageScript } from './page-script.ts';
import { ProcessPool } from './process-pool.ts';
import type { Lightpanda } from './process.ts';
import { LightSession } from './session.ts';
import { SocketRelay } from './socket-relay.ts';
import { unsupportedCallsIn, USE_BROWSERS } from './unsupported.ts';
import { DIED, LightUser, type UserSetup } from './user.ts';

const OPEN_MS = 120_000;
const RETRY_MS = 1000;

function checkJourney(scenario: string, journey: Definition): void {
  if (journey.kind !== 'browser' || 'perform' in journey)
    throw new UsageError(
      `light users cannot run "${scenario}", which is a Playwright test`,
      'write it as a journey(), or send browsers',
    );
  const calls = unsupportedCallsIn(journey);
  if (calls.length > 0)
    throw new UsageError(
      `light users cannot run ${calls.join(', ')}, which "${scenario}" calls`,
      USE_BROWSERS,
    );
}

/** Runs a journey's page in Lightpanda, which has the app's code run with no layout or paint. */
export class LightEngine implements Engine {
  readonly versions = { lightpanda: VERSION };
  /** By scenario. */
  private readonly options = new Map<number, LightOptions>();
  private readonly pageScript = pageScript();
  private readonly relay = new SocketRelay();
  private readonly proxy: NetworkProxy | undefined;
  private readonly processes: ProcessPool;
  /** What each user's `login` left behind, by build, scenario and user. */
  private readonly logins = new Map<string, { state: StorageState; sessionStorage: SessionStorage }>();
  private readonly longPolls = new Set<string>();
  private readonly learnt = new Map<string, unknown>();
  private readonly warn: (message: string) => void;
  private isClosed = false;

  /** `journeys` are by scenario. */
  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: EngineReports,
    private readonly journeys: Definition[],
  ) {
    this.warn = warnOnce(reports);
    if (needsProxy(workerSetup.plan)) this.proxy = new NetworkProxy((message) => reports.lost(message));
    this.processes = new ProcessPool(workerSetup, this.proxy, () => reports.lost(DIED));
  }

  async start(): Promise<void> {
    const { plan } = this.workerSetup;
    prepareExpect();
    for (const [index, scenario] of plan.scenarios.entries()) {
      if (scenario.kind !== 'light') continue;
      checkJourney(scenario.name, this.journeys[index] as Definition);
      this.options.set(index, optionsOf(plan, scenario));
    }
    await this.relay.start();
  }

  async open(host: VisitHost): Promise<EngineSession> {
    const { assignment, meter } = host;
    const plan = { ...this.workerSetup.plan, url: host.url };
    const options = this.options.get(assignment.scenario) as LightOptions;
    let isLost = false;
    const lose = (message: string): void => {
      if (!isLost && !this.isClosed) this.reports.lost(message);
      isLost = true;
      host.interrupt();
    };
    // Its events must not run in the scope of whichever visit happens to start it.
    const opened = await scopes.run(undefined, () =>
      this.openUser({ plan, options, meter, lose, relay: this.relay, pageScript: this.pageScript }),
    );
    if (!opened) {
      // Without a pause, a user whose engine will not start would try again at once, for the rest of the run.
      await sleep(RETRY_MS);
      return NO_SESSION;
    }
    const { user, lightpanda } = opened;
    const loginKey = `${host.build.index} ${assignment.scenario} ${assignment.user}`;
    const login = this.logins.get(loginKey);
    return new LightSession(host, plan, {
      user,
      network: lightpanda.proxyPort,
      lose,
      isLost: () => isLost,
      warn: this.warn,
      release: async () => this.processes.give(lightpanda, (await user.close()) && !isLost),
      longPolls: this.longPolls,
      learnt: this.learnt,
      needsLogin: !login,
      storageState: login?.state ?? options.storageState,
      sessionStorage: login?.sessionStorage ?? {},
      saveLogin: async (sessionStorage, readState) => {
        if (!isOpenLoad(plan, assignment))
          this.logins.set(loginKey, { sessionStorage, state: await readState() });
      },
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.processes.close();
    this.relay.close();
    await this.proxy?.close();
  }

  private async openUser(setup: UserSetup): Promise<{ user: LightUser; lightpanda: Lightpanda } | undefined> {
    let lightpanda: Lightpanda | undefined;
    const open = async (): Promise<LightUser> => {
      lightpanda = await this.processes.take(setup.options);
      return LightUser.open(setup, lightpanda);
    };
    try {
      const user = await valueWithin(OPEN_MS, open());
      if (!user || !lightpanda) throw new Error('it did not answer');
      return { user, lightpanda };
    } catch (error) {
      setup.lose(`A light user's engine could not start: ${describeError(error)}`);
      if (lightpanda) await this.processes.give(lightpanda, false);
      return undefined;
    }
  }
}

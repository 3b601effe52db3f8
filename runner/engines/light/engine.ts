import type { Definition } from '../../api/definition.ts';
import { prepareExpect } from '../../api/expect.ts';
import { sleep, valueWithin } from '../../core/clock.ts';
import { UsageError } from '../../core/errors.ts';
import { describeError } from '../../core/failure.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import { VERSION } from '../../lightpanda/find.ts';
import {
  NO_SESSION,
  type Engine,
  type EngineReports,
  type EngineSession,
  type VisitHost,
} from '../engine.ts';
import { isOpenLoad } from '../pages/returning.ts';
import type { SessionStorage, StorageState } from '../pages/session-storage.ts';
import { optionsOf, type LightOptions } from './options.ts';
import { LightSession } from './session.ts';
import { unsupportedCallsIn, USE_BROWSERS } from './unsupported.ts';
import { LightUser } from './user.ts';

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
  private readonly users = new Set<LightUser>();
  /** What each user's `login` left behind, by build, scenario and user. */
  private readonly logins = new Map<string, { state: StorageState; sessionStorage: SessionStorage }>();
  private readonly longPolls = new Set<string>();
  private readonly learnt = new Map<string, unknown>();
  private isClosed = false;

  /** `journeys` are by scenario. */
  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: EngineReports,
    private readonly journeys: Definition[],
  ) {}

  start(): Promise<void> {
    const { plan } = this.workerSetup;
    prepareExpect();
    for (const [index, scenario] of plan.scenarios.entries()) {
      if (scenario.kind !== 'light') continue;
      checkJourney(scenario.name, this.journeys[index] as Definition);
      this.options.set(index, optionsOf(plan, scenario));
    }
    return Promise.resolve();
  }

  async open(host: VisitHost): Promise<EngineSession> {
    const { lightpandaPath: program, tempDir } = this.workerSetup;
    const { assignment, meter } = host;
    const plan = { ...this.workerSetup.plan, url: host.url };
    const options = this.options.get(assignment.scenario) as LightOptions;
    let isLost = false;
    const lose = (message: string): void => {
      if (!isLost && !this.isClosed) this.reports.lost(message);
      isLost = true;
      host.interrupt();
    };
    const opening = LightUser.open({ program, tempDir, plan, options, meter, lose });
    const user = await valueWithin(OPEN_MS, opening).catch((error: unknown) => {
      lose(`A light user's engine could not start: ${describeError(error)}`);
    });
    if (!user) {
      lose("A light user's engine could not start: it did not answer");
      // Without a pause, a user whose engine will not start would try again at once, for the rest of the run.
      await sleep(RETRY_MS);
      return NO_SESSION;
    }
    this.users.add(user);
    const loginKey = `${host.build.index} ${assignment.scenario} ${assignment.user}`;
    const login = this.logins.get(loginKey);
    return new LightSession(host, plan, {
      user,
      lose,
      isLost: () => isLost,
      release: () => {
        this.users.delete(user);
        return user.close();
      },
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
    await Promise.all([...this.users].map((user) => user.close()));
  }
}

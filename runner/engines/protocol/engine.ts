import type { Definition } from '../../api/definition.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import type { Engine, EngineReports, EngineSession, VisitHost } from '../engine.ts';
import { Network } from '../network/network.ts';
import { ProtocolSession, type SavedLogins } from './session.ts';
import { setupOf, type ScenarioSetup } from './setup.ts';
import { Visitor, type VisitorEngine } from './visitor.ts';

/** One scenario's visits to one app. */
interface ScenarioTarget {
  setup: ScenarioSetup;
  logins: SavedLogins | undefined;
}

/** Users who speak the app's protocols themselves, with no browser. */
export class ProtocolEngine implements Engine, VisitorEngine {
  readonly versions = {};
  readonly network: Network;
  /** By scenario, then by the app's URL. */
  private readonly targets: Map<string, ScenarioTarget>[];
  private readonly reported = new Set<string>();

  /** `urls` are those of the apps that visits may be sent to. */
  constructor(
    { plan }: WorkerSetup,
    private readonly reports: EngineReports,
    journeys: Definition[],
    urls: string[],
  ) {
    this.network = new Network(plan.localAddresses);
    this.targets = plan.scenarios.map((scenario, index) => {
      const targets = new Map<string, ScenarioTarget>();
      const journey = journeys[index];
      if (journey?.kind !== 'protocol') return targets;
      const hasUsers = plan.loads[scenario.load]?.shape.kind === 'users';
      for (const url of urls) {
        targets.set(url, {
          setup: setupOf(plan, scenario, journey, url),
          logins: hasUsers ? new Map() : undefined,
        });
      }
      return targets;
    });
  }

  start(): Promise<void> {
    return this.network.check();
  }

  open(host: VisitHost): Promise<EngineSession> {
    const { setup, logins } = this.targets[host.assignment.scenario]?.get(host.url) as ScenarioTarget;
    return Promise.resolve(new ProtocolSession(new Visitor(host, setup, this), logins));
  }

  async close(): Promise<void> {}

  reportShortage(message: string): void {
    if (this.isFirstReport(message)) this.reports.lost(message);
  }

  warn(message: string): void {
    if (this.isFirstReport(message)) this.reports.warn(message);
  }

  /** Remembers the message, so that it is reported only once. */
  private isFirstReport(message: string): boolean {
    if (this.reported.has(message)) return false;
    this.reported.add(message);
    return true;
  }
}

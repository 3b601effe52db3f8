import type { Definition } from '../../api/definition.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import type { Engine, EngineReports, Session, VisitHost } from '../engine.ts';
import { Network } from './network.ts';
import { ProtocolSession, type Logins } from './session.ts';
import { setupOf, type Setup } from './setup.ts';
import { Visitor, type Surroundings } from './visitor.ts';

interface Target {
  setup: Setup;
  logins: Logins | undefined;
}

/** Users who speak DDP and HTTP themselves, with no browser. */
export class ProtocolEngine implements Engine, Surroundings {
  readonly versions = {};
  readonly network: Network;
  /** By scenario, then by the app's URL. */
  private readonly targets: Map<string, Target>[];
  private readonly reported = new Set<string>();

  constructor(
    { plan }: WorkerSetup,
    private readonly reports: EngineReports,
    journeys: Definition[],
  ) {
    this.network = new Network(plan.localAddresses);
    this.targets = plan.scenarios.map((scenario, index) => {
      const targets = new Map<string, Target>();
      const journey = journeys[index];
      if (journey?.kind !== 'protocol') return targets;
      const hasUsers = plan.loads[scenario.load]?.shape.kind === 'users';
      for (const url of [plan.url, plan.against?.url ?? plan.url]) {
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

  open(host: VisitHost): Promise<Session> {
    const { setup, logins } = this.targets[host.assignment.scenario]?.get(host.url) as Target;
    return Promise.resolve(new ProtocolSession(new Visitor(host, setup, this), logins));
  }

  async close(): Promise<void> {}

  ranOut(message: string): void {
    if (this.isNews(message)) this.reports.lost(message);
  }

  warn(message: string): void {
    if (this.isNews(message)) this.reports.warn(message);
  }

  private isNews(message: string): boolean {
    return this.reported.size < this.reported.add(message).size;
  }
}

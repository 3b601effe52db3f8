// The probes of a run: the app's, and those of the build that it is compared with.
import type { RunEvent } from '../model/events.ts';
import type { Plan } from '../model/plan.ts';
import { forwarderName, listenersOn, localPort } from '../probes/listeners.ts';
import { Sampler } from '../probes/sampler.ts';

type Side = Pick<Plan, 'url' | 'probes'>;

function withLocalProbe<Given extends Side>(side: Given, flag: string, warnings: string[]): Given {
  const port = Object.keys(side.probes).length === 0 ? localPort(side.url) : undefined;
  if (port === undefined) return side;
  const [pid] = listenersOn(port);
  const forwarder = pid && forwarderName(pid);
  if (pid && !forwarder) return { ...side, probes: { app: { kind: 'port', port } } };
  warnings.push(
    `The process on port ${port} is ${forwarder ? `${forwarder}, which only passes connections on` : 'not yours to see'}, so there is no server CPU. Name the app with ${flag} app=pid:N.`,
  );
  return side;
}

/** An app on this machine is sampled without being asked for. */
export function withLocalProbes(plan: Plan, warnings: string[]): Plan {
  const against = plan.against && withLocalProbe(plan.against, '--against-probe', warnings);
  return { ...withLocalProbe(plan, '--probe', warnings), against };
}

function ofOldSide(events: RunEvent[]): RunEvent[] {
  return events.flatMap((event): RunEvent | [] =>
    event.type === 'generator' ? [] : event.type === 'warning' ? event : { ...event, old: true },
  );
}

export class Samplers {
  private readonly app: Sampler;
  private readonly old: Sampler | undefined;
  /** With several machines, each samples itself, and this one is no generator. */
  private readonly isGenerator: boolean;

  constructor(
    { probes, against, machines }: Pick<Plan, 'probes' | 'against' | 'machines'>,
    own: { workerPids: number[]; serverPid: number | undefined },
  ) {
    this.isGenerator = machines === undefined;
    this.app = new Sampler(probes, own);
    this.old = against && new Sampler(against.probes, { ...own, serverPid: undefined });
  }

  get sinceLastMs(): number {
    return this.app.sinceLastMs;
  }

  async start(): Promise<void> {
    await this.app.start();
    await this.old?.start();
  }

  /** The first samples count from now. */
  async begin(): Promise<void> {
    await Promise.all([this.app.rebase(), this.old?.rebase()]);
  }

  storeIn(artifacts: string): void {
    this.app.storeIn(artifacts, '');
    this.old?.storeIn(artifacts, 'old.');
  }

  follow(second: number, crowd: { users: number; plannedUsers: number | null }): void {
    this.app.follow(second, crowd);
    this.old?.follow(second, crowd);
  }

  async sample(second: number): Promise<RunEvent[]> {
    const [app, old = []] = await Promise.all([this.app.sample(second), this.old?.sample(second)]);
    return [...app.filter(({ type }) => this.isGenerator || type !== 'generator'), ...ofOldSide(old)];
  }

  async finish(): Promise<RunEvent[]> {
    const [app, old = []] = await Promise.all([this.app.finish(), this.old?.finish()]);
    return [...app, ...ofOldSide(old)];
  }

  async close(): Promise<void> {
    await Promise.all([this.app.close(), this.old?.close()]);
  }
}

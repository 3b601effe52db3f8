// The probes of a run: the app's, and those of the build that it is compared with.
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import type { Plan } from '../core/plan.ts';
import type { ProbeSpec } from '../core/probes.ts';
import { forwarderName, listenersOn, localPort } from '../probes/listeners.ts';
import { Sampler } from '../probes/sampler.ts';

type Side = Pick<Plan, 'url' | 'probes'>;

function withLocalProbe<Given extends Side>(
  side: Given,
  flag: string,
  name: string,
  warnings: string[],
): Given {
  const port = Object.keys(side.probes).length === 0 ? localPort(side.url) : undefined;
  if (port === undefined) return side;
  const [pid] = listenersOn(port);
  const forwarder = pid && forwarderName(pid);
  if (pid && !forwarder) return { ...side, probes: { [name]: { kind: 'port', port } } };
  warnings.push(
    `The process on port ${port} is ${forwarder ? `${forwarder}, which only passes connections on` : 'not yours to see'}, so there is no server CPU. Name the app with ${flag} ${name}=pid:N.`,
  );
  return side;
}

/** The name of the probe that samples the app itself, if that can be told. */
function appProbeOf({ url, probes }: Side): string | undefined {
  const isApp = ([, spec]: [string, ProbeSpec]): boolean =>
    spec.kind === 'server' || (spec.kind === 'port' && spec.port === localPort(url));
  return Object.entries(probes).find(isApp)?.[0] ?? ('app' in probes ? 'app' : undefined);
}

/** The old build, with only those probes that can be compared: another server, under a name that the app has too. */
function pairedWith(app: Side, given: Side, warnings: string[]): Side {
  const name = appProbeOf(app);
  const old = name === undefined ? given : withLocalProbe(given, '--against-probe', name, warnings);
  const lone = Object.keys(old.probes).find((probe) => !Object.hasOwn(app.probes, probe));
  if (lone !== undefined)
    throw new UsageError(`only the old build has a probe "${lone}"`, `add --probe ${lone}=… for the new one`);
  const apart = Object.entries(old.probes).filter(
    ([probe, spec]) => !isDeepStrictEqual(spec, app.probes[probe]),
  );
  const probes = Object.fromEntries(apart);
  for (const probe of Object.keys(app.probes).filter((probe) => !Object.hasOwn(probes, probe)))
    warnings.push(
      `The CPU of "${probe}" is not compared. Name a server of the old build alone with --against-probe ${probe}=….`,
    );
  return { ...old, probes };
}

/** An app on this machine is sampled without being asked for. */
export function withLocalProbes(plan: Plan, warnings: string[]): Plan {
  const app = withLocalProbe(plan, '--probe', 'app', warnings);
  return { ...app, against: plan.against && pairedWith(app, plan.against, warnings) };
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

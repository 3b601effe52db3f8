// Adds a probe for an app on this machine, and settles which probes of two builds can be compared.
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../core/errors.ts';
import type { Plan } from '../core/plan.ts';
import type { ProbeSpec } from '../core/probes.ts';
import type { Endpoint } from '../core/targets.ts';
import { forwarderName, listenersOn, localPort } from '../probes/hosts/listeners.ts';

function withLocalProbe<Given extends Endpoint>(
  endpoint: Given,
  flag: string,
  name: string,
  warnings: string[],
): Given {
  const port = Object.keys(endpoint.probes).length === 0 ? localPort(endpoint.url) : undefined;
  if (port === undefined) return endpoint;
  const [pid] = listenersOn(port);
  const forwarder = pid && forwarderName(pid);
  if (pid && !forwarder) return { ...endpoint, probes: { [name]: { kind: 'port', port } } };
  warnings.push(
    `The process on port ${port} is ${forwarder ? `${forwarder}, which only passes connections on` : 'not yours to see'}, so there is no server CPU. Name the app with ${flag} ${name}=pid:N.`,
  );
  return endpoint;
}

/** The name of the probe that samples the app itself, if that can be told. */
function appProbeOf({ url, probes }: Endpoint): string | undefined {
  const isApp = ([, spec]: [string, ProbeSpec]): boolean =>
    spec.kind === 'server' || (spec.kind === 'port' && spec.port === localPort(url));
  return Object.entries(probes).find(isApp)?.[0] ?? ('app' in probes ? 'app' : undefined);
}

/** Keeps only the old build's probes that can be compared: those of another server, under a name that the app has too. */
function withComparableProbes(app: Endpoint, given: Endpoint, warnings: string[]): Endpoint {
  const name = appProbeOf(app);
  const old = name === undefined ? given : withLocalProbe(given, '--against-probe', name, warnings);
  const unmatched = Object.keys(old.probes).find((probe) => !Object.hasOwn(app.probes, probe));
  if (unmatched !== undefined)
    throw new UsageError(
      `only the old build has a probe "${unmatched}"`,
      `add --probe ${unmatched}=… for the new one`,
    );
  const distinct = Object.entries(old.probes).filter(
    ([probe, spec]) => !isDeepStrictEqual(spec, app.probes[probe]),
  );
  const probes = Object.fromEntries(distinct);
  for (const probe of Object.keys(app.probes).filter((probe) => !Object.hasOwn(probes, probe)))
    warnings.push(
      `The CPU of "${probe}" is not compared. Name a server of the old build alone with --against-probe ${probe}=….`,
    );
  return { ...old, probes };
}

/** An app on this machine is sampled without being asked for. */
export function withLocalProbes(plan: Plan, warnings: string[]): Plan {
  const app = withLocalProbe(plan, '--probe', 'app', warnings);
  return { ...app, against: plan.against && withComparableProbes(app, plan.against, warnings) };
}

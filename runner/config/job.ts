// Settings → a job: the plan, checked as far as it can be without running anything.
import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { Job, ServerSpec } from '../core/job.ts';

import { secretsIn } from '../redaction/secrets.ts';
import { UsageError } from '../core/errors.ts';
import { isBlocked, siteOf, TURK_HOSTS } from '../core/hosts.ts';
import { fits } from '../core/patterns.ts';
import type { Hosts, Plan, Schedule } from '../core/plan.ts';
import { Machine } from '../probes/machine.ts';
import { demand, peakOf } from '../schedule/demand.ts';
import { parseDuration, type Duration } from '../core/duration.ts';
import { parsePause } from '../schedule/pause.ts';
import { resolveAllow } from './allow.ts';
import { resolveSchedule, type Settings } from './schedule.ts';
import type { SuiteOptions } from '../core/suite.ts';
import { extents } from '../schedule/loads.ts';
import { parseProbe, secretsOf } from './probes.ts';
import { resolveThresholds } from './thresholds.ts';
import { resolveCluster } from './cluster.ts';
import type { ServerConfig } from './types.ts';

const DEFAULT_THINK = { median: '3s', p95: '10s' };
/** With nothing better to go by, an open load is sized as if its visits took this long. */
export const ASSUMED_VISIT_MS = 60_000;
/** A worker's own thread and its browser's main thread each serve about this many cores' worth of pages. */
const CORES_PER_WORKER = 2;
const LEAST_USERS_PER_WORKER = 10;

export function parseUrl(given: string | undefined): URL {
  if (!given)
    throw new UsageError('no app to test', 'add --url http://localhost:3000, or "url" in busload.config.ts');
  const url = URL.parse(given);
  if (url && /^https?:$/.test(url.protocol)) return url;
  const shown = given.replace(/[^/]*@|\?.*/g, '');
  throw new UsageError(
    `"${shown}" is not an http or https URL`,
    given.includes('://') ? 'such as http://localhost:3000' : `did you mean http://${shown}?`,
  );
}

function parseProbes(given: Record<string, string> = {}): Plan['probes'] {
  return Object.fromEntries(Object.entries(given).map(([name, spec]) => [name, parseProbe(name, spec)]));
}

function resolveAgainst(
  given: NonNullable<Settings['against']>,
  app: URL,
  schedule: Schedule,
): Plan['against'] {
  const { url, probes } = typeof given === 'string' ? { url: given, probes: {} } : given;
  if (parseUrl(url).href === app.href)
    throw new UsageError('--against names the app itself', 'start the two builds on two ports');
  if (extents(schedule).every(({ visits }) => visits === 1))
    throw new UsageError(
      '--against needs visits to both builds',
      'add a load, such as --users 4 --duration 1m',
    );
  return { url: parseUrl(url).href, probes: parseProbes(probes) };
}

export function suiteOptions({
  grep,
  grepInvert,
  project,
  playwrightConfig,
  thinkBetween,
  timeouts,
}: Settings): SuiteOptions {
  return {
    grep,
    grepInvert,
    project,
    givenTimeouts: { wait: timeouts?.wait !== undefined, visit: timeouts?.visit !== undefined },
    playwrightConfig: playwrightConfig && resolve(playwrightConfig),
    thinkBetween: thinkBetween === undefined ? undefined : parsePause(thinkBetween, 'thinkBetween'),
  };
}

function resolveHosts(given: Settings['hosts'] = {}, url: URL, { scenarios }: Schedule): Hosts {
  if (given.block && given.allow)
    throw new UsageError('"hosts" has both "block" and "allow"', '"allow" blocks every other host: keep one');
  const odd = [...(given.block ?? []), ...(given.allow ?? []), ...(given.own ?? [])].find(
    (host) => !/^[\w.*-]+$|^\[[\da-f:]+\]$/i.test(host),
  );
  if (odd !== undefined)
    throw new UsageError(
      `"${odd}" is not a host`,
      'give a name such as *.example.com, with no scheme, port or path',
    );
  const lower = (hosts: string[]): string[] => hosts.map((host) => host.toLowerCase().replace(/\.$/, ''));
  // In Chromium what is allowed beats every rule.
  const wide = lower(given.allow ?? []).find((host) =>
    TURK_HOSTS.some((turk) => fits(host, turk.replace('*', 'www')) || fits(turk, host)),
  );
  if (wide !== undefined)
    throw new UsageError(
      `hosts.allow: "${wide}" takes in Mechanical Turk, which a test must never reach`,
      'name the domains, such as *.example.com',
    );
  const hosts = {
    block: lower(given.block ?? []),
    allow: given.allow ? lower([url.hostname, ...given.allow, ...(given.own ?? [])]) : null,
    ...(given.own && { own: lower(given.own) }),
  };
  if (isBlocked(hosts, url.hostname))
    throw new UsageError(
      `the app's own host, ${url.hostname}, is blocked`,
      'narrow the pattern, or use hosts.allow',
    );
  if ((given.block || given.allow) && scenarios.some(({ use }) => use.proxy)) {
    throw new UsageError(
      'hosts cannot be blocked behind a proxy, which looks them up itself',
      'block them at the proxy',
    );
  }
  return hosts;
}

export function checkFiles({ entries, use: common }: Settings): void {
  if (entries.length === 0)
    throw new UsageError(
      'no journey to run',
      'name one: busload run survey.ts; or list them under "scenarios" in the config',
    );
  for (const { journey, use: own } of entries) {
    const use = { ...common, ...own };
    const shown = relative(process.cwd(), journey) || '.';
    if (statSync(journey, { throwIfNoEntry: false })?.isDirectory())
      throw new UsageError(`${shown} is a folder`, `name the files in it, such as ${shown}/*.spec.ts`);
    if (/\.\w+(:\d+)+$/.test(journey))
      throw new UsageError(`${shown}: a test cannot be chosen by its line`, 'name the file, and give --grep');
    for (const [what, path] of [
      ['journey', journey],
      ['storageState', use.storageState],
    ] as const) {
      if (typeof path !== 'string' || statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
      throw new UsageError(
        `there is no ${what} file ${relative(process.cwd(), path) || path}`,
        "a config's paths are relative to the config file",
      );
    }
  }
}

function timeout(given: Duration, what: string): number {
  const ms = parseDuration(given, what);
  if (ms < 1) throw new UsageError(`${what} must be above 0`, 'give a time, such as 30s');
  return ms;
}

/** For the `share` of the load that this machine sends. */
export function workersFor(schedule: Schedule, share = 1): number {
  const byCores = Math.ceil(new Machine().cores / CORES_PER_WORKER);
  if (byCores <= 1) return 1;
  return Math.max(
    1,
    Math.min(
      byCores,
      Math.floor((share * peakOf(demand(schedule, ASSUMED_VISIT_MS))) / LEAST_USERS_PER_WORKER),
    ),
  );
}

export function resolveServer(server: ServerConfig): ServerSpec {
  return {
    command: server.command,
    cwd: server.cwd ?? '.',
    env: server.env ?? {},
    timeoutMs: timeout(server.timeout ?? '2m', 'server.timeout'),
    reuse: server.reuseExistingServer ?? false,
  };
}

export async function resolveJob(settings: Settings): Promise<Job> {
  const thresholds = resolveThresholds(settings.thresholds);
  const { schedule, tables, warnings } = await resolveSchedule(settings);
  checkFiles(settings);
  const url = parseUrl(settings.url);
  const { server, against, timeouts = {} } = settings;
  const plan: Plan = {
    ...schedule,
    url: url.href,
    think: parsePause(settings.think ?? DEFAULT_THINK, 'think'),
    thinkScale: settings.thinkScale ?? 1,
    waitTimeoutMs: timeout(timeouts.wait ?? '30s', 'timeouts.wait'),
    visitTimeoutMs: timeout(timeouts.visit ?? '10m', 'timeouts.visit'),
    graceMs: settings.grace === undefined ? null : parseDuration(settings.grace, 'grace'),
    hosts: resolveHosts(settings.hosts, url, schedule),
    probes: parseProbes(settings.probes),
    thresholds,
    allow: resolveAllow(settings.allow),
    // A CI's artifacts are often open to many, and a picture shows whatever the page did.
    evidence: {
      values: settings.evidence?.values ?? false,
      screenshots: settings.evidence?.screenshots ?? !process.env.CI,
    },
    allowSaturation: settings.allowSaturation ?? false,
    fastPath: settings.fastPath ?? true,
    workers: settings.workers ?? workersFor(schedule),
    suite: suiteOptions(settings),
    localAddresses: settings.localAddresses ?? [],
    ...(against !== undefined && { against: resolveAgainst(against, url, schedule) }),
    trace: settings.trace ?? false,
    headed: settings.headed ?? false,
    isFollowed: false,
  };
  if (plan.against) plan.hosts.allow?.push(new URL(plan.against.url).hostname);
  if (plan.against && siteOf(new URL(plan.against.url)) === siteOf(url))
    warnings.push(
      'Both builds have one host and port. If they are one server, a build is compared with itself.',
    );
  if (plan.evidence.values)
    warnings.push(
      'These results keep values from the app, the keyboard and the data file (--keep-values). Share them with care.',
    );
  if (plan.trace)
    warnings.push(
      'Traces hold all that the page showed, sent and was typed, passwords too. Share them with care.',
    );
  const probes = [...Object.values(plan.probes), ...Object.values(plan.against?.probes ?? {})];
  const mayHoldSecrets = [
    plan.against && [plan.against.url, Object.fromEntries(new URL(plan.against.url).searchParams)],
    url.href,
    Object.fromEntries(url.searchParams),
    schedule.scenarios.map(({ use }) => use),
    server?.env,
    settings.broker,
    process.env,
  ];
  return {
    plan,
    tables,
    warnings,
    secrets: [...(settings.secrets ?? []), ...secretsIn(mayHoldSecrets), ...probes.flatMap(secretsOf)],
    replay: settings.replay,
    cluster: resolveCluster(settings),
    choseWorkers: settings.workers !== undefined,
    browser: settings.browser,
    out: settings.out,
    setup: settings.setup?.bind(settings),
    teardown: settings.teardown?.bind(settings),
    server: server && resolveServer(server),
    serverPid: settings.serverPid,
  };
}

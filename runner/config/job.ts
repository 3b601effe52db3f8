// Settings → a job: the plan, checked as far as it can be without running anything.
import { credentialsIn } from '../core/url-credentials.ts';
import { parseDuration, type Duration } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import { isBlocked, PANELS } from '../core/hosts.ts';
import type { Job, ServerSpec } from '../core/job.ts';
import { fits } from '../core/patterns.ts';
import type { Hosts, Plan, Schedule } from '../core/plan.ts';
import { targetsOf } from '../core/targets.ts';
import { secretsOf } from '../probes/secrets.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { parsePause } from '../schedule/pause.ts';
import { addAgainst } from './against.ts';
import { resolveAllow } from './allow.ts';
import { checkAnswerThresholds, resolveAudit } from './audit.ts';
import { resolveDisruptions } from './disruptions.ts';
import { resolveCluster } from './cluster.ts';
import { checkFiles, replacedOrigins, suiteOptions } from './journeys.ts';
import { checkLightUsers } from './light.ts';
import { parseProbes } from './probes.ts';
import { resolveSchedule } from './schedule.ts';
import type { Settings } from './settings.ts';
import { resolveThresholds } from './thresholds.ts';
import type { ServerConfig } from './types.ts';
import { parseUrl } from './url.ts';

const DEFAULT_THINK = { median: '3s', p95: '10s' };

/** In Chromium what is allowed beats every rule. */
function refusePanels(allowed: string): void {
  const takesIn = (host: string): boolean =>
    fits(host, allowed) || ['www', 'app', 'api'].some((name) => fits(allowed, host.replace('*', name)));
  const [panel] = Object.entries(PANELS).find(([, hosts]) => hosts.some(takesIn)) ?? [];
  if (panel)
    throw new UsageError(
      `hosts.allow: "${allowed}" takes in ${panel}, which a test must never reach`,
      'name the domains, such as *.example.com',
    );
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
  if (given.allow) lower([...given.allow, ...(given.own ?? [])]).forEach(refusePanels);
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

function timeout(given: Duration, what: string): number {
  const ms = parseDuration(given, what);
  if (ms < 1) throw new UsageError(`${what} must be above 0`, 'give a time, such as 30s');
  return ms;
}

/** A command's words, with those such as `PASSWORD=abc` or `--token=abc` under their names, to find the secrets in it. */
function wordsOf(command: string): unknown[] {
  return command.split(/[\s'"]+/).map((word) => {
    const [, name, value] = /^([\w-]+)=(.+)/.exec(word) ?? [];
    return name ? { [name]: value } : word;
  });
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
  const { server, runningServer, timeouts = {} } = settings;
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
    websocket: settings.websocket,
    // A CI's artifacts are often open to many, and a picture shows whatever the page did.
    evidence: {
      values: settings.evidence?.values ?? false,
      screenshots: settings.evidence?.screenshots ?? !process.env.CI,
    },
    allowSaturation: settings.allowSaturation ?? false,
    fastPath: settings.fastPath ?? true,
    // Unless the user chose it, the machine that sends the load settles this number.
    workers: settings.workers ?? 1,
    suite: suiteOptions(settings),
    localAddresses: settings.localAddresses ?? [],
    trace: settings.trace ?? false,
    headed: settings.headed ?? false,
    sendsAllNotes: false,
  };
  const replaced = replacedOrigins(settings.suiteURLs ?? [], settings);
  if (replaced.length > 0) plan.hosts.replaced = replaced;
  const audit = resolveAudit(settings);
  if (audit) plan.audits = Object.keys(audit.readers);
  if (audit?.stored) plan.countsStored = true;
  const { disruptions, commands } = resolveDisruptions(settings, plan);
  if (disruptions.length > 0) plan.disruptions = disruptions;
  checkAnswerThresholds(plan, settings.dashboard !== undefined && settings.dashboard !== false);
  checkLightUsers(plan, settings.evidence?.screenshots === true);
  addAgainst(plan, settings, warnings);
  if (plan.evidence.values)
    warnings.push(
      'These results keep values from the app, the keyboard and the data file (--keep-values). Share them with care.',
    );
  if (plan.trace)
    warnings.push(
      'Traces hold all that the page showed, sent and was typed, passwords too. Share them with care.',
    );
  const targets = targetsOf(plan);
  const probes = targets.flatMap((target) => Object.values(target.probes));
  const mayHoldSecrets = [
    targets.map((target) => [
      target.url,
      credentialsIn(new URL(target.url)),
      Object.fromEntries(new URL(target.url).searchParams),
    ]),
    schedule.scenarios.map(({ use }) => use),
    (runningServer ?? server)?.env,
    settings.broker,
    [audit?.stored, ...commands].map((one) => one && wordsOf(one.command)),
    process.env,
  ];
  return {
    plan,
    tables,
    warnings,
    secrets: [...secretsIn(mayHoldSecrets), ...probes.flatMap(secretsOf)],
    replay: settings.replay,
    cluster: resolveCluster(settings),
    choseWorkers: settings.workers !== undefined,
    browser: settings.browser,
    out: settings.out,
    audit,
    commands,
    setup: settings.setup?.bind(settings),
    teardown: settings.teardown?.bind(settings),
    tearDownSuite: settings.suiteSetUp?.tearDown,
    server: server && !runningServer ? resolveServer(server) : undefined,
    serverPid: runningServer?.pid,
  };
}

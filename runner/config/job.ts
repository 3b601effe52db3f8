// Settings → a job: the plan, checked as far as it can be without running anything.
import { statSync } from 'node:fs';
import { relative } from 'node:path';
import type { Job } from '../model/job.ts';
import { parseThreshold } from '../gate/parse.ts';
import { secretsIn } from '../journey/scrub.ts';
import { UsageError } from '../model/errors.ts';
import type { Hosts, Plan, ProbeSpec, Schedule } from '../model/plan.ts';
import { Machine } from '../probes/machine.ts';
import { demand, peakOf } from '../schedule/demand.ts';
import { parseDuration, type Duration } from '../schedule/duration.ts';
import { isBlocked } from '../model/hosts.ts';
import { parsePause } from '../schedule/pause.ts';
import { resolveSchedule, type Settings } from './schedule.ts';

const DEFAULT_THINK = { median: '3s', p95: '10s' };
/** With nothing better to go by, an open load is sized as if its visits took this long. */
export const ASSUMED_VISIT_MS = 60_000;
/** A worker's own thread and its browser's main thread each serve about this many cores' worth of pages. */
const CORES_PER_WORKER = 2;
const LEAST_USERS_PER_WORKER = 10;

function parseUrl(given: string | undefined): URL {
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

function parseProbe(name: string, spec: string): ProbeSpec {
  const [, kind, digits] = /^(pid|port):\s*([1-9]\d{0,8})$/.exec(spec.trim()) ?? [];
  if (['generator', 'waiting', 'none', 'unknown'].includes(name)) {
    throw new UsageError(
      `a probe cannot be called "${name}": the diagnosis uses that word`,
      'call it app or db, for example',
    );
  }
  if (kind === 'pid') return { kind, pid: Number(digits) };
  if (kind === 'port' && Number(digits) < 65536) return { kind, port: Number(digits) };
  // The text is not repeated: it may be a URL with a password.
  throw new UsageError(
    `probe "${name}" is neither pid:N nor port:N`,
    `write it as --probe ${name}=port:3000`,
  );
}

function resolveHosts(
  given: { block?: string[]; allow?: string[] } = {},
  url: URL,
  { scenarios }: Schedule,
): Hosts {
  if (given.block && given.allow)
    throw new UsageError('"hosts" has both "block" and "allow"', '"allow" blocks every other host: keep one');
  const odd = [...(given.block ?? []), ...(given.allow ?? [])].find(
    (host) => !/^[\w.*-]+$|^\[[\da-f:]+\]$/i.test(host),
  );
  if (odd !== undefined)
    throw new UsageError(
      `"${odd}" is not a host`,
      'give a name such as *.example.com, with no scheme, port or path',
    );
  const lower = (hosts: string[]): string[] => hosts.map((host) => host.toLowerCase());
  const hosts = {
    block: lower(given.block ?? []),
    allow: given.allow ? [url.hostname, ...lower(given.allow)] : null,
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

function checkFiles({ scenarios }: Schedule): void {
  for (const { journey, use } of scenarios) {
    if (!journey)
      throw new UsageError(
        'no journey to run',
        'name one: busload run survey.ts; or list them under "scenarios" in the config',
      );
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

function workersFor(schedule: Schedule): number {
  const byCores = Math.ceil(new Machine().cores / CORES_PER_WORKER);
  if (byCores <= 1) return 1;
  return Math.max(
    1,
    Math.min(byCores, Math.floor(peakOf(demand(schedule, ASSUMED_VISIT_MS)) / LEAST_USERS_PER_WORKER)),
  );
}

export async function resolveJob(settings: Settings): Promise<Job> {
  const thresholds = Object.entries(settings.thresholds ?? {}).flatMap(([metric, tests]) =>
    [tests].flat().map((test) => parseThreshold(metric, test)),
  );
  const { schedule, tables, warnings } = await resolveSchedule(settings);
  checkFiles(schedule);
  const url = parseUrl(settings.url);
  const { server, timeouts = {} } = settings;
  const plan: Plan = {
    ...schedule,
    url: url.href,
    think: parsePause(settings.think ?? DEFAULT_THINK, 'think'),
    thinkScale: settings.thinkScale ?? 1,
    waitTimeoutMs: timeout(timeouts.wait ?? '30s', 'timeouts.wait'),
    visitTimeoutMs: timeout(timeouts.visit ?? '10m', 'timeouts.visit'),
    graceMs: settings.grace === undefined ? null : parseDuration(settings.grace, 'grace'),
    hosts: resolveHosts(settings.hosts, url, schedule),
    probes: Object.fromEntries(
      Object.entries(settings.probes ?? {}).map(([name, spec]) => [name, parseProbe(name, spec)]),
    ),
    thresholds,
    allowSaturation: settings.allowSaturation ?? false,
    fastPath: settings.fastPath ?? true,
    workers: settings.workers ?? workersFor(schedule),
  };
  const mayHoldSecrets = [
    url.href,
    Object.fromEntries(url.searchParams),
    schedule.scenarios.map(({ use }) => use),
    server?.env,
    process.env,
  ];
  return {
    plan,
    tables,
    warnings,
    secrets: secretsIn(mayHoldSecrets),
    browser: settings.browser,
    out: settings.out,
    setup: settings.setup?.bind(settings),
    teardown: settings.teardown?.bind(settings),
    server: server && {
      command: server.command,
      cwd: server.cwd ?? '.',
      env: server.env ?? {},
      timeoutMs: timeout(server.timeout ?? '2m', 'server.timeout'),
      reuse: server.reuseExistingServer ?? false,
    },
  };
}

// Builds a run's record (run.json): its plan without secrets, and the versions and machine that it ran on.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { cpus } from 'node:os';
import { promisify } from 'node:util';
import { FORMAT, type RunRecord } from '../core/events.ts';
import type { Plan } from '../core/plan.ts';
import { mapTargets, type Endpoint } from '../core/targets.ts';
import { describeLoads } from '../outputs/loads.ts';
import { extents, plannedEndMs } from '../schedule/loads.ts';
import { storedProbe } from '../probes/secrets.ts';
import { Machine } from '../probes/machine.ts';

/** Context options that cannot hold a secret. Of the others only the names are stored. */
const HARMLESS = [
  'viewport',
  'screen',
  'deviceScaleFactor',
  'isMobile',
  'hasTouch',
  'locale',
  'timezoneId',
  'colorScheme',
  'reducedMotion',
  'userAgent',
];

export function ownVersion(): string {
  return (createRequire(import.meta.url)('busload/package.json') as { version: string }).version;
}

export async function gitCommit(): Promise<string | null> {
  const result = await promisify(execFile)('git', ['rev-parse', 'HEAD'], { timeout: 3000 }).catch(
    () => undefined,
  );
  return result?.stdout.trim() ?? null;
}

/** The URL without credentials and query, either of which may be a secret. */
export function publicUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

function hashOf(path: string): string {
  const text = readFileSync(path, 'utf8')
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n');
  return createHash('sha256').update(text).digest('hex');
}

function storedEndpoint({ url, probes }: Endpoint): Endpoint {
  const stored = Object.entries(probes).map(([name, spec]) => [name, storedProbe(spec)] as const);
  return { url: publicUrl(url), probes: Object.fromEntries(stored) };
}

export function runRecord(
  plan: Plan,
  epochMs: number,
  versions: Record<string, string>,
  commit: string | null,
): RunRecord {
  const scenarios = plan.scenarios.map((scenario) => ({
    ...scenario,
    use: Object.fromEntries(
      Object.entries(scenario.use).map(([key, value]) => [
        key,
        HARMLESS.includes(key) ? value : '(not stored)',
      ]),
    ),
  }));
  return {
    format: FORMAT,
    startedAt: new Date(epochMs).toISOString(),
    seed: plan.seed,
    load: describeLoads(plan),
    plannedMs: plannedEndMs(extents(plan)),
    plan: { ...mapTargets(plan, storedEndpoint), scenarios },
    versions: { busload: ownVersion(), node: process.versions.node, ...versions },
    gitCommit: commit,
    machine: {
      cpu: cpus()[0]?.model.trim() ?? '',
      cores: new Machine().cores,
      platform: `${process.platform} ${process.arch}`,
    },
    journeys: Object.fromEntries(plan.scenarios.map(({ name, journey }) => [name, hashOf(journey)])),
  };
}

// The half of a plan that says who comes when: loads, scenarios and data.
import { randomBytes } from 'node:crypto';
import { parse, resolve, sep } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { DataSource, Load, Network, People, Scenario, Schedule } from '../core/plan.ts';
import { formatCount, formatDuration } from '../core/format.ts';
import { MAX_DURATION_MS, parseDuration } from '../core/duration.ts';
import { sum } from '../core/numbers.ts';
import { extents, plannedEndMs } from '../schedule/loads.ts';
import { parsePause } from '../schedule/pause.ts';
import { Roster } from '../schedule/roster.ts';
import { peakUsers } from '../schedule/users.ts';
import type { DataTable } from './files/data.ts';
import { checkGroups } from './groups.ts';
import { hasEnd, resolveLoad } from './load.ts';
import { withMaxDuration } from './max-duration.ts';
import type { Settings } from './settings.ts';
import type { CrowdConfig, DataConfig, LoadConfig } from './types.ts';
import { SPEC_FILE } from '../core/suite.ts';

/** Over 24 Mechanical Turk batches (2,699 people), time on task was close to lognormal with this σ. */
const REAL_SPEED_SIGMA = 0.6;

/** The figures of WebPageTest's profiles of these names. */
const NETWORKS: Record<string, Network> = {
  'slow-3g': { latencyMs: 400, downloadKbps: 400, uploadKbps: 400 },
  '3g': { latencyMs: 300, downloadKbps: 1600, uploadKbps: 768 },
  '4g': { latencyMs: 170, downloadKbps: 9000, uploadKbps: 9000 },
};

const MAX_USER_STAGES = 20_000_000;

/** The settings that say who comes when. */
export type ScheduleSettings = Pick<
  Settings,
  | keyof CrowdConfig
  | 'entries'
  | 'load'
  | 'seed'
  | 'warmup'
  | 'against'
  | 'maxDuration'
  | 'repeat'
  | 'isWindowed'
  | 'skip'
  | 'warnings'
>;

export interface ResolvedSchedule {
  schedule: Schedule;
  tables: DataTable[];
  warnings: string[];
}

function resolveNetwork(network: CrowdConfig['network']): Network | null {
  if (typeof network !== 'object') return NETWORKS[network ?? ''] ?? null;
  const { latency, downloadKbps, uploadKbps } = network;
  return { latencyMs: parseDuration(latency, 'network.latency'), downloadKbps, uploadKbps };
}

/** A scenario's device is more particular than the top level's options, and must win over them. */
function withoutScreen(use: object = {}): object {
  return Object.fromEntries(
    Object.entries(use).filter(
      ([key]) => !/^(viewport|screen|userAgent|deviceScaleFactor|isMobile|hasTouch)$/.test(key),
    ),
  );
}

function resolvePeople({
  speeds = false,
  patience,
  returning = 0,
}: NonNullable<CrowdConfig['people']>): People {
  return {
    speedSigma: speeds === true ? REAL_SPEED_SIGMA : Number(speeds),
    patience: patience === undefined ? null : parsePause(patience, 'people.patience'),
    returning,
  };
}

/** A scenario's own load, if it has no end, lasts as long as the top-level one. */
function withEnd(load: LoadConfig, endMs: number | null, top: LoadConfig): LoadConfig {
  if (hasEnd(load) || (endMs === null && top.visits === undefined)) return load;
  if (endMs === null) {
    throw new UsageError(
      "a scenario's own load has no end, and the top-level load ends by visits, at no known time",
      'give that scenario\'s load "duration" or "visits", or the top-level load a "duration"',
    );
  }
  const duration = endMs - parseDuration(load.start ?? 0, 'load.start');
  if (duration > 0) return { ...load, duration };
  throw new UsageError(
    `a scenario starts at ${load.start}, after the run's end`,
    'give its load a "duration", or start it earlier',
  );
}

async function resolveLoads(
  { entries, load: top = {} }: Pick<Settings, 'entries' | 'load'>,
  seed: string,
  warnings: string[],
): Promise<Load[]> {
  const weighted = entries.find(({ load, weight }) => load && weight !== undefined);
  if (weighted)
    throw new UsageError(
      `scenario "${weighted.name}" has both a weight and a load`,
      'a weight is a share of the top-level load: keep one',
    );
  const isShared = entries.length === 0 || entries.some(({ load }) => !load);

  const loads = isShared ? [await resolveLoad(top, warnings)] : [];
  const own = entries.flatMap(({ load }) => load ?? []);
  if (own.length === 0) return loads;
  const topDurationMs = top.duration === undefined ? null : parseDuration(top.duration, 'load.duration');
  const endMs = (isShared && plannedEndMs(extents({ loads, seed }))) || topDurationMs;
  for (const load of own) loads.push(await resolveLoad(withEnd(load, endMs, top), warnings));
  return loads;
}

class DataFiles {
  readonly sources: DataSource[] = [];
  readonly tables: DataTable[] = [];

  /** Scenarios that name one file share it, so that no row of it is used twice. */
  async indexOf(given: string | DataConfig | undefined): Promise<number | null> {
    if (given === undefined) return null;
    const { file, mode = 'unique', ...options } = typeof given === 'string' ? { file: given } : given;
    const path = resolve(file);
    const known = this.sources.findIndex((source) => source.path === path && source.mode === mode);
    if (known >= 0) return known;
    const table = await (await import('./files/data.ts')).readData(file, options);
    this.tables.push(table);
    this.sources.push({ path, mode, sha256: table.sha256, rows: table.size });
    return this.sources.length - 1;
  }
}

/** The file's name, with as many of its folders as it takes to tell it from the other entries' files. */
function shortestName(path: string, entries: { journey: string }[]): string {
  const parts = path.split(sep);
  const others = entries.map(({ journey }) => journey).filter((other) => other !== path);
  const endings = parts.map((_, index) => parts.slice(-index - 1));
  const unique = endings.find((ending) => !others.some((other) => other.endsWith(sep + ending.join(sep))));
  return (unique ?? parts).join('/');
}

function checkSchedule(schedule: Schedule, warnings: string[]): void {
  for (const { shape } of schedule.loads) {
    // Each user's active periods are worked out from all the stages, so the cost is their product.
    if (shape.kind === 'users' && peakUsers(shape) * shape.stages.length > MAX_USER_STAGES)
      throw new UsageError(
        `the load has ${formatCount(peakUsers(shape))} users and ${formatCount(shape.stages.length)} stages, whose product is over 20,000,000`,
        'take fewer and longer stages: each one ramps evenly',
      );
  }
  const roster = new Roster(schedule);
  checkGroups(schedule, roster, warnings);
  schedule.data.forEach(({ path, rows }, file) => {
    const needed = roster.rowsNeeded(file);
    if (needed <= rows) return;
    throw new UsageError(
      `the load needs ${formatCount(needed)} rows of ${path}, which has ${formatCount(rows)}`,
      'add rows, send fewer visits, or let rows repeat with --data-mode cycle',
    );
  });
  const unvisited = schedule.scenarios[roster.unvisited()];
  if (unvisited)
    throw new UsageError(
      `the load has too few visits to give "${unvisited.name}" one`,
      'send more visits, raise its weight, or name the scenarios to run',
    );
  const endMs = schedule.minDurationMs ?? plannedEndMs(roster.extents);
  if (roster.extents.some((extent) => !((extent.endMs ?? 0) <= MAX_DURATION_MS)))
    throw new UsageError('the load would last over 24 days', 'shorten it, or raise its rate or --speed');
  if (schedule.warmupMs > 0 && endMs !== null && schedule.warmupMs >= endMs) {
    throw new UsageError(
      `the warm-up takes all of the load's ${formatDuration(endMs)}`,
      'the duration includes the warm-up: lengthen it',
    );
  }
}

export async function resolveSchedule(settings: ScheduleSettings): Promise<ResolvedSchedule> {
  const seed = String(settings.seed ?? randomBytes(4).toString('hex'));
  const warnings = [...(settings.warnings ?? [])];
  // With no load given, each journey and each test is run once, by one user or one group.
  const sizes = settings.entries.flatMap(({ load, found = [] }) =>
    load ? [] : found.map(({ group = 1 }) => group),
  );
  const isBare = Object.values(settings.load ?? {}).every((value) => value === undefined) && sum(sizes) > 1;
  const loads = await resolveLoads(
    isBare ? { ...settings, load: { users: Math.max(...sizes), visits: sum(sizes) } } : settings,
    seed,
    warnings,
  );
  const files = new DataFiles();
  const tests = settings.entries.flatMap(({ journey, found = [] }) => (SPEC_FILE.test(journey) ? found : []));
  const isInTwoFiles = (test: string): boolean => tests.filter(({ name }) => name === test).length > 1;
  const scenarios: Scenario[] = [];
  let ownLoad = loads.length - settings.entries.filter(({ load }) => load).length;
  // `plan` needs no journey, but its load still needs a scenario to belong to.
  for (const entry of settings.entries.length > 0 ? settings.entries : [{ journey: '' }]) {
    const { found = [{ name: parse(entry.journey).name, kind: 'browser' }] } = entry;
    const common = {
      journey: entry.journey,
      ...(entry.background && { background: true }),
      ...(entry.keptAs && { keptAs: entry.keptAs }),
      load: entry.load ? ownLoad++ : 0,
      data: await files.indexOf(entry.data ?? settings.data),
      use: { ...(entry.device ? withoutScreen(settings.use) : settings.use), ...entry.use },
      device: entry.device ?? settings.device ?? null,
      network: resolveNetwork(entry.network ?? settings.network),
      people: resolvePeople({ ...settings.people, ...entry.people }),
    };
    for (const { name: test, kind, group } of found) {
      const prefix =
        entry.name ?? (isInTwoFiles(test) ? shortestName(entry.journey, settings.entries) : undefined);
      const longName = prefix ? `${prefix} > ${test}` : test;
      const name = found.length === 1 ? (entry.name ?? longName) : longName;
      if (entry.found && scenarios.some((other) => other.name === name))
        throw new UsageError(
          `two journeys are named "${name}"`,
          'rename one, or give them names under "scenarios" in the config',
        );
      const isLight = (entry.engine ?? settings.engine) === 'light';
      if (kind === 'protocol' && isLight && (entry.engine || settings.entries.length === 1))
        throw new UsageError(
          `"${name}" is a protocol journey, which has no page for a light user to run`,
          'leave out the engine',
        );
      scenarios.push({
        name,
        kind: isLight && kind === 'browser' ? 'light' : kind,
        test,
        ...common,
        weight: isBare ? (group ?? 1) : (entry.weight ?? 1) / found.length,
        ...(group !== undefined && { group }),
      });
    }
  }
  const schedule = {
    seed,
    ...withMaxDuration(loads, settings),
    scenarios,
    data: files.sources,
    warmupMs: parseDuration(settings.warmup ?? 0, 'warmup'),
    skip: settings.skip,
    isWindowed: settings.isWindowed,
    ...(settings.against !== undefined && { isPaired: true }),
  };
  warnings.push(...new Set(files.tables.flatMap((table) => table.warnings)));
  checkSchedule(schedule, warnings);
  return { schedule, tables: files.tables, warnings };
}

/** Refuses a number of runs, one after another, that would need a one-time row twice. */
export async function checkRowsFor(settings: ScheduleSettings, runs: number): Promise<void> {
  if (!settings.data && !settings.entries.some(({ data }) => data)) return;
  const { schedule } = await resolveSchedule(settings);
  const roster = new Roster(schedule);
  schedule.data.forEach(({ path, rows, mode }, file) => {
    const needed = runs * roster.rowsNeeded(file);
    if (mode !== 'unique' || needed <= rows) return;
    throw new UsageError(
      `${runs} runs need ${formatCount(needed)} rows of ${path}, which has ${formatCount(rows)}`,
      'add rows, or let rows repeat with --data-mode cycle',
    );
  });
}

// The small runs that recording and verifying make, one after another, against one app.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { withoutUrlCredentials } from '../core/url-credentials.ts';
import { TRANSCRIBER_MODULE } from '../api/transcribe.ts';
import { resolveJob } from '../config/job.ts';
import type { Entry, Settings } from '../config/settings.ts';
import { excusesOf } from '../config/thresholds.ts';
import type { LoadConfig } from '../config/types.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import { setEnvironment } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import type { Job } from '../core/job.ts';
import { getOrCreate as listOf } from '../core/maps.ts';
import type { Note } from '../core/notes.ts';
import type { Summary } from '../core/summary.ts';
import { formatCount, plural } from '../core/format.ts';
import { runOnce, type RunConsole } from '../single-run/run.ts';

export interface TrialResult {
  summary: Summary;
  /** The notes of each visit. */
  notes: Note[][];
  /** What the config's `setup` returned. */
  shared: unknown;
  /** A sentence for each way in which the run fell short of what was asked. */
  shortfalls: string[];
}

export interface TrialOptions {
  /** A recorded file to run in place of the browser journey. */
  replay?: string;
  /** Light users run the journey in place of browsers. */
  isLight?: boolean;
  /** The replays note their requests and sockets in full, as browsers do. */
  isTranscribed?: boolean;
  load: LoadConfig & { visits: number };
  thinkScale?: number;
}

/** The settings that trials keep: those that say who the visitors are and where they go. Loads, thresholds and outputs belong to the user's own run. */
const KEPT_SETTINGS = [
  'url',
  'use',
  'device',
  'think',
  'thinkScale',
  'timeouts',
  'seed',
  'hosts',
  'websocket',
  'probes',
  'fastPath',
  'browser',
  'grep',
  'grepInvert',
  'project',
  'playwrightConfig',
  'thinkBetween',
  'localAddresses',
  'runningServer',
  'allow',
] as const;

export function asReplay(entry: Entry, file: string): Entry {
  return { ...entry, journey: file, engine: undefined };
}

/** Light users keep no cache to return with. */
export function asLight(entry: Entry): Entry {
  return { ...entry, engine: 'light', people: { ...entry.people, returning: 0 } };
}

export function scratchFolder(): { path: string; remove(): Promise<void> } {
  const path = mkdtempSync(join(tmpdir(), 'busload-'));
  return { path, remove: () => rm(path, { recursive: true, force: true, maxRetries: 5 }) };
}

/** Writes a journey that runs the replay and notes its traffic, and returns its path. */
function writeTranscribed(replay: string, app: string, folder: string): string {
  const path = join(folder, 'transcribed.ts');
  const lines = [
    `import { transcribed } from '${TRANSCRIBER_MODULE}';`,
    `import replay from ${JSON.stringify(replay)};`,
    `export default transcribed(replay, ${JSON.stringify(withoutUrlCredentials(app))});`,
  ];
  writeFileSync(path, lines.join('\n'));
  return path;
}

export function withEnvironment<Value>(
  variables: { name: string; value: string }[],
  work: () => Promise<Value>,
): Promise<Value> {
  const restore = setEnvironment(Object.fromEntries(variables.map(({ name, value }) => [name, value])));
  return work().finally(restore);
}

export class TrialRunner {
  /** Visit ids and rows that earlier runs have used. */
  readonly used = { visits: 0, rows: 0 };

  private constructor(
    private readonly settings: Settings,
    readonly entry: Entry,
    /** The job as it would be for one visit. */
    readonly job: Job,
    readonly console: RunConsole,
    /** The share of users who come back, which these runs leave out. */
    readonly returning: number,
  ) {}

  /** `entry` has been inspected, and holds one journey. */
  static async open(given: Settings, entry: Entry, console: RunConsole): Promise<TrialRunner> {
    const [found] = entry.found ?? [];
    if (found?.kind === 'protocol') {
      throw new UsageError(
        `${relative(process.cwd(), entry.journey)} is a protocol journey already`,
        'give the browser journey that is to be recorded',
      );
    }
    const { name, journey, use, device, network } = entry;
    const own = {
      name,
      journey,
      use,
      device,
      network: network ?? given.network,
      data: entry.data ?? given.data,
    };
    const settings: Settings = {
      ...Object.fromEntries(KEPT_SETTINGS.map((key) => [key, given[key]])),
      setup: given.setup?.bind(given),
      teardown: given.teardown?.bind(given),
      entries: [own],
      // A visit that fails is left out, or is itself the finding.
      thresholds: { ...excusesOf(given.thresholds), 'visit.failed': 'rate<=1' },
      workers: 1,
      allowSaturation: true,
    };
    const { returning = 0 } = { ...given.people, ...entry.people };
    return new TrialRunner(
      settings,
      { ...own, found: entry.found },
      await resolveJob(settings),
      console,
      returning,
    );
  }

  get name(): string {
    return this.entry.found?.[0]?.name ?? 'journey';
  }

  get group(): number | undefined {
    return this.entry.found?.[0]?.group;
  }

  /** How many visits can each have a row of their own. */
  get rows(): number {
    const [data] = this.job.plan.data;
    return data && ['unique', 'user'].includes(data.mode) ? data.rows : Infinity;
  }

  /** How many more visits can each have a row that no other has had. */
  get rowsLeft(): number {
    return this.job.plan.data[0]?.mode === 'unique' ? this.rows - this.used.rows : Infinity;
  }

  /** A row may be good for one visit only, so none is used twice. Call this before the first of so many visits. */
  requireRows(visits: number): void {
    if (visits <= this.rowsLeft) return;
    const beside = this.used.rows > 0 ? `, beside the ${formatCount(this.used.rows)} of other visits` : '';
    throw new UsageError(
      `recording and checking take ${plural(visits, 'row')}${beside}, and the data file has ${formatCount(this.rows)}`,
      'add rows, or let rows repeat with --data-mode cycle',
    );
  }

  async run({
    replay,
    isTranscribed,
    isLight,
    load,
    thinkScale = this.job.plan.thinkScale,
  }: TrialOptions): Promise<TrialResult> {
    const { settings, console, used } = this;
    const size = replay ? 1 : (this.group ?? 1);
    const inWholeGroups = (count: number): number => size * Math.ceil(count / size);
    const total = inWholeGroups(load.visits);
    const scratch = scratchFolder();
    const visits = new Map<number, Note[]>();
    let shared: unknown;
    const shortfalls: string[] = [];
    try {
      const file =
        replay && isTranscribed ? writeTranscribed(replay, this.job.plan.url, scratch.path) : replay;
      const ofPage = isLight ? asLight(this.entry) : this.entry;
      const entry = file ? asReplay(this.entry, file) : ofPage;
      const summary = await runOnce(
        {
          ...settings,
          test: replay ? undefined : this.entry.found?.[0]?.name,
          entries: [entry],
          load: { ...load, visits: total, users: inWholeGroups(Math.min(load.users ?? 1, total, this.rows)) },
          thinkScale,
          out: join(scratch.path, 'run'),
          skip: { ...used },
          setup:
            settings.setup &&
            (async (run) => {
              shared = await settings.setup?.(run);
              return shared;
            }),
        },
        {
          ...console,
          onNote: (visit, note) => {
            listOf(visits, visit, (): Note[] => []).push(note);
          },
          onEvents: (events) =>
            shortfalls.push(...events.flatMap((event) => (event.type === 'shortfall' ? event.message : []))),
        },
      );
      if (summary.status === 'interrupted') throw new Cancelled('the recording was stopped');
      used.visits += total;
      used.rows += summary.visits.started;
      return {
        summary,
        shared,
        shortfalls,
        notes: [...visits].sort(([a], [b]) => a - b).map(([, notes]) => notes),
      };
    } finally {
      await scratch.remove();
    }
  }
}

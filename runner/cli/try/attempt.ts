// Makes the one visit of `busload try`, and prints it step by step.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findWindowedBrowser } from '../../chromium/find.ts';
import { readSettings, type Flags } from '../../config/flags.ts';
import type { Settings } from '../../config/settings.ts';
import { Cancelled } from '../../coordinator/run.ts';
import { reasonsFor } from '../../gate/calls.ts';
import * as busload from '../../index.ts';
import { launch } from '../../launch/launch.ts';
import { UsageError } from '../../core/errors.ts';
import type { RunRecord } from '../../core/events.ts';
import type { Status } from '../../core/summary.ts';
import { painter, plain } from '../../outputs/text.ts';
import type { Interruption } from '../terminal/signals.ts';
import { printJson, strays } from '../terminal/stdio.ts';
import { VisitPrinter, nearPath } from './visit-printer.ts';
import { findVisit, replaySettings, type StoredVisit } from './replay.ts';

export interface TryFlags extends Flags {
  headed?: boolean;
  watch?: boolean;
  from?: string;
  visit?: number;
}

export interface PreparedVisit {
  settings: Settings;
  replayed?: StoredVisit;
}

/** The settings that affect a single visit. A run's load, gate and outputs are left out. */
const KEPT = [
  ...[
    'url',
    'server',
    'setup',
    'teardown',
    'seed',
    'think',
    'thinkScale',
    'timeouts',
    'hosts',
    'fastPath',
    'browser',
  ],
  ...['data', 'use', 'device', 'network', 'people', 'localAddresses', 'replay', 'test', 'allow', 'evidence'],
  ...['grep', 'grepInvert', 'project', 'playwrightConfig', 'thinkBetween'],
];

export async function prepare(journey: string | undefined, flags: TryFlags): Promise<PreparedVisit> {
  if ((flags.from === undefined) !== (flags.visit === undefined))
    throw new UsageError(
      '--from and --visit go together',
      'busload try --from busload-runs/<run> --visit 57',
    );
  const replayed = flags.from === undefined ? undefined : await findVisit(flags.from, flags.visit ?? 0);
  let all = await readSettings(journey === undefined ? [] : [journey], flags, busload);
  if (replayed)
    all = await replaySettings(replayed, all, journey !== undefined, flags, (line) =>
      console.error(`! ${plain(line)}`),
    );
  if (all.entries.length !== 1) {
    const names = all.entries.map(({ name }) => name).join(', ');
    throw new UsageError(
      'which journey?',
      names ? `name one of the config's scenarios: ${names}` : 'name its file: busload try survey.ts',
    );
  }
  const settings: Settings = {
    ...Object.fromEntries(Object.entries(all).filter(([key]) => KEPT.includes(key))),
    entries: all.entries.map((entry) => ({ ...entry, load: undefined, weight: undefined })),
    workers: 1,
    allowSaturation: true,
    trace: flags.trace,
    ...(flags.headed && { headed: true, browser: findWindowedBrowser(all.browser) }),
  };
  return { settings, replayed };
}

function hasChanged({ run, scenario }: StoredVisit, folder: string): boolean {
  const now = (JSON.parse(readFileSync(join(folder, 'run.json'), 'utf8')) as RunRecord).journeys?.[
    scenario.name
  ];
  return run.journeys !== undefined && now !== run.journeys[scenario.name];
}

export async function attempt(
  { settings, replayed }: PreparedVisit,
  flags: TryFlags,
  { signal, force }: Interruption,
): Promise<Status> {
  const stream = flags.json ? process.stderr : process.stdout;
  const print = (line: string): void => void stream.write(`${line}\n`);
  const printer = new VisitPrinter(print, painter(stream));
  // The folder is not under busload-runs/, where it could be taken for a baseline.
  const folder = flags.out ?? mkdtempSync(join(tmpdir(), 'busload-try-'));
  try {
    const summary = await launch(
      { ...settings, out: folder },
      {
        signal,
        force,
        strays,
        print,
        onStart(feed) {
          const { url, summary } = feed.view();
          print(
            `${plain(url)}; seed ${plain(summary.seed)}${replayed ? `, as in ${plain(flags.from ?? '')}` : ''}`,
          );
        },
        onFolder() {
          if (replayed && hasChanged(replayed, folder))
            print('! The journey is not as it was in that run, so its choices may differ.');
        },
        onNote: (visit, note) => printer.onNote(visit, note, folder),
      },
    );
    const { status, seed, reasons, errors } = summary;
    // What failed outside any visit, such as a teardown or an error that came late.
    const isPrinted = printer.visits.some(({ record }) => record.failure);
    const unprinted = isPrinted
      ? reasonsFor(summary.failedCalls ?? [])
      : [...reasons, ...errors.map(({ message }) => message)];
    for (const warning of summary.warnings) print(`  ! ${plain(warning)}`);
    if (status !== 'passed') for (const reason of unprinted) print(`  ✗ ${plain(reason)}`);
    if (flags.json) {
      const inFolder = (path: string | undefined): string | null =>
        path ? nearPath(join(folder, path)) : null;
      const visits = printer.visits.map(
        ({ record: { id, user, scenario, outcome, failure, screenshot, trace }, steps }) => ({
          ...{ id, user, scenario, outcome, steps, failure: failure ?? null },
          ...{ screenshot: failure ? inFolder(screenshot) : null, trace: inFolder(trace) },
        }),
      );
      printJson({ status, reasons, seed, visits }, 2);
    }
    return status;
  } catch (error) {
    if (error instanceof Cancelled) return 'interrupted';
    throw error;
  } finally {
    const isShown = printer.visits.some(
      ({ record }) => record.trace ?? (record.failure && record.screenshot),
    );
    if (flags.out === undefined && !isShown) rmSync(folder, { recursive: true, force: true });
  }
}

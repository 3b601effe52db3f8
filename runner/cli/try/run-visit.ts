// Makes the one visit, or the one group, of `busload try`, and prints it step by step.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findWindowedBrowser } from '../../chromium/find.ts';
import { readSettings, type Flags } from '../../config/flags.ts';
import type { Settings } from '../../config/settings.ts';
import { Cancelled } from '../../coordinator/cancel.ts';
import { reasonsFor } from '../../gate/calls.ts';
import * as busload from '../../index.ts';
import { launch } from '../../launch/launch.ts';
import { UsageError } from '../../core/errors.ts';
import type { RunRecord } from '../../core/events.ts';
import type { Status } from '../../core/summary.ts';
import { deliveryRows } from '../../outputs/multiplayer.ts';
import { painter, stripControls, table } from '../../outputs/text.ts';
import type { Interruption } from '../terminal/signals.ts';
import { printJson, unawaitedErrors } from '../terminal/stdio.ts';
import { TrialPrinter, relativeIfInsideCwd } from './visit-printer.ts';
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
const VISIT_SETTINGS = [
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
  'engine',
  'data',
  'use',
  'device',
  'network',
  'people',
  'localAddresses',
  'replay',
  'test',
  'allow',
  'websocket',
  'evidence',
  'grep',
  'grepInvert',
  'project',
  'playwrightConfig',
  'thinkBetween',
];

export async function prepareVisit(journey: string | undefined, flags: TryFlags): Promise<PreparedVisit> {
  if ((flags.from === undefined) !== (flags.visit === undefined))
    throw new UsageError(
      '--from and --visit go together',
      'busload try --from busload-runs/<run> --visit 57',
    );
  const replayed = flags.from === undefined ? undefined : await findVisit(flags.from, flags.visit ?? 0);
  let all = await readSettings(journey === undefined ? [] : [journey], flags, busload);
  if (replayed)
    all = await replaySettings(replayed, all, journey !== undefined, flags, (line) =>
      console.error(`! ${stripControls(line)}`),
    );
  if (all.entries.length !== 1) {
    const names = all.entries.map(({ name }) => name).join(', ');
    throw new UsageError(
      'which journey?',
      names ? `name one of the config's scenarios: ${names}` : 'name its file: busload try survey.ts',
    );
  }
  const settings: Settings = {
    ...Object.fromEntries(Object.entries(all).filter(([key]) => VISIT_SETTINGS.includes(key))),
    entries: all.entries.map((entry) => ({ ...entry, load: undefined, weight: undefined })),
    workers: 1,
    allowSaturation: true,
    trace: flags.trace,
    ...(flags.headed && { headed: true, browser: findWindowedBrowser(all.browser) }),
  };
  return { settings, replayed };
}

function hasJourneyChanged({ run, scenario }: StoredVisit, folder: string): boolean {
  const current = JSON.parse(readFileSync(join(folder, 'run.json'), 'utf8')) as RunRecord;
  return run.journeys !== undefined && current.journeys?.[scenario.name] !== run.journeys[scenario.name];
}

function visitsAsJson({ visits }: TrialPrinter, folder: string): object[] {
  const inFolder = (path: string | undefined): string | null =>
    path ? relativeIfInsideCwd(join(folder, path)) : null;
  return visits.map(
    ({ record: { id, user, scenario, group, outcome, failure, screenshot, trace }, steps }) => ({
      id,
      user,
      scenario,
      group,
      outcome,
      steps,
      failure: failure ?? null,
      screenshot: failure ? inFolder(screenshot) : null,
      trace: inFolder(trace),
    }),
  );
}

export async function runVisit(
  { settings, replayed }: PreparedVisit,
  flags: TryFlags,
  { signal, force }: Interruption,
): Promise<Status> {
  const stream = flags.json ? process.stderr : process.stdout;
  const print = (line: string): void => void stream.write(`${line}\n`);
  const printer = new TrialPrinter(print, painter(stream));
  // The folder is not under busload-runs/, where it could be taken for a baseline.
  const folder = flags.out ?? mkdtempSync(join(tmpdir(), 'busload-try-'));
  try {
    const summary = await launch(
      { ...settings, out: folder },
      {
        signal,
        force,
        unawaitedErrors,
        print,
        onStart(feed) {
          const { url, summary } = feed.view();
          print(
            `${stripControls(url)}; seed ${stripControls(summary.seed)}${replayed ? `, as in ${stripControls(flags.from ?? '')}` : ''}`,
          );
        },
        onFolder() {
          if (replayed && hasJourneyChanged(replayed, folder))
            print('! The journey is not as it was in that run, so its choices may differ.');
        },
        onNote: (visit, note) => printer.onNote(visit, note, folder),
      },
    );
    const { status, seed, reasons, errors } = summary;
    // A failed visit has printed its own error, so only the failed calls are added. Otherwise every reason is printed, such
    // as a failed teardown.
    const hasFailedVisit = printer.visits.some(({ record }) => record.failure);
    const unprinted = hasFailedVisit
      ? reasonsFor(summary.failedCalls ?? [])
      : [...reasons, ...errors.map(({ message }) => message)];
    if (summary.deliveries) print(['', ...table(deliveryRows(summary), painter(stream))].join('\n'));
    for (const warning of summary.warnings) print(`  ! ${stripControls(warning)}`);
    if (status !== 'passed') for (const reason of unprinted) print(`  ✗ ${stripControls(reason)}`);
    if (flags.json) printJson({ status, reasons, seed, visits: visitsAsJson(printer, folder) }, 2);
    return status;
  } catch (error) {
    if (error instanceof Cancelled) return 'interrupted';
    throw error;
  } finally {
    // The temporary folder is kept if it holds a trace or a failure's screenshot.
    const hasArtifacts = printer.visits.some(
      ({ record }) => record.trace ?? (record.failure && record.screenshot),
    );
    if (flags.out === undefined && !hasArtifacts) rmSync(folder, { recursive: true, force: true });
  }
}

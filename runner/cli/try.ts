import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { UsageError } from '../core/errors.ts';
import { stripControls } from '../outputs/text.ts';
import { addGroup, flag, runFlagsNamed, whole } from './flags.ts';
import { signalExitCode, trapSignals, type Interruption } from './terminal/signals.ts';
import { unawaitedErrors } from './terminal/stdio.ts';
import { runVisit, prepareVisit, type TryFlags } from './try/run-visit.ts';
import { relativeIfInsideCwd } from './try/visit-printer.ts';
import { onceSaved } from './try/file-watcher.ts';

const EXIT_CODES = { passed: 0, failed: 1, invalid: 3 };
/** The flags of `run` that say something about a single visit. */
const SHARED = [
  'config',
  'seed',
  'data',
  'data-delimiter',
  'data-header-line',
  'json',
  'browser',
  'engine',
  'no-fast-path',
  'think-scale',
  'timeout',
  'visit-timeout',
  'block',
  'allow',
  'keep-values',
  'screenshots',
  'no-screenshots',
  'grep',
  'grep-invert',
  'project',
  'playwright-config',
  'think-between',
];

/** Tries again at each save, also one that comes in mid-visit, until a signal. */
async function watch(
  journey: string | undefined,
  given: TryFlags,
  { signal, force }: Interruption,
): Promise<void> {
  // One seed throughout, so that what changes between two visits is the edit.
  const seed = randomBytes(4).toString('hex');
  let files = [journey, given.config, given.data].flatMap((file) =>
    file === undefined ? [] : resolve(file),
  );
  while (!signal.aborted) {
    const saved = new AbortController();
    const either = AbortSignal.any([signal, saved.signal]);
    const listen = (): (() => void) =>
      onceSaved(files, (path) => saved.abort(`a change to ${relativeIfInsideCwd(path)}`));
    let stop = listen();
    try {
      const trial = await prepareVisit(journey, given);
      const { entries, data } = trial.settings;
      const tables = [data, entries[0]?.data].flatMap((one) =>
        typeof one === 'object' ? one.file : (one ?? []),
      );
      const more = [...entries.map((entry) => entry.journey), ...tables.map((file) => resolve(file))].filter(
        (file) => !files.includes(file),
      );
      if (more.length > 0) {
        files = [...files, ...more];
        stop();
        stop = listen();
      }
      trial.settings.seed ??= seed;
      await runVisit(trial, given, { signal: either, force });
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      console.error(
        `error  ${stripControls(error.message)}${error.hint ? `\nhint   ${stripControls(error.hint)}` : ''}`,
      );
    }
    unawaitedErrors.length = 0;
    if (!either.aborted) {
      console.log('\nWaiting for a file to be saved. Ctrl-C ends this.');
      await once(either, 'abort');
    }
    stop();
    if (!signal.aborted) console.log(`\nAgain, after ${stripControls(String(saved.signal.reason))}.`);
  }
}

async function tryJourney(journey: string | undefined, flags: TryFlags): Promise<void> {
  const interruption = trapSignals(console.error);
  if (flags.watch) {
    await watch(journey, flags, interruption);
    process.exitCode = signalExitCode(interruption.signal);
    return;
  }
  const status = await runVisit(await prepareVisit(journey, flags), flags, interruption);
  process.exitCode = status === 'interrupted' ? signalExitCode(interruption.signal) : EXIT_CODES[status];
}

export function tryCommand(): Command {
  const command = new Command('try')
    .description("make one visit, or one group's visits, step by step")
    .argument(
      '[journey]',
      "a journey file, a Playwright spec or a scenario's name (default: the config's only one)",
    )
    .addOption(flag('--url <url>', 'the app'))
    .addOption(flag('--headed', "show the browser's window"))
    .addOption(flag('--trace', 'keep a Playwright trace of the visit'))
    .addOption(flag('--watch', 'try again whenever a file is saved').conflicts(['out', 'json']))
    .addOption(
      flag(
        '--from <run>',
        "with --visit: make that run's visit again, with its choices, think times and row",
      ).conflicts('seed'),
    )
    .addOption(flag('--visit <id>', 'the visit of --from', whole(Number.MAX_SAFE_INTEGER)))
    .addOption(flag('--out <dir>', "keep the visit's results in this folder"))
    .addHelpText(
      'after',
      '\nExamples:\n  busload try survey.ts --url http://localhost:3000 --think-scale 0 --watch\n  busload try --from busload-runs/2026-03-02T10-15-00 --visit 57 --headed',
    )
    .action(tryJourney);
  addGroup(command, 'As in run:', runFlagsNamed(SHARED));
  return command;
}

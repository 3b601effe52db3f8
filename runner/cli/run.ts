import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { Command } from 'commander';
import { readSettings, type Flags } from '../config/flags.ts';
import { checkRowsFor } from '../config/schedule.ts';
import type { Settings } from '../config/settings.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import * as busload from '../index.ts';
import { comparerFor } from '../single-run/comparison.ts';
import { launch } from '../launch/launch.ts';
import type { SingleRunOptions } from '../single-run/run.ts';
import { UsageError } from '../core/errors.ts';
import type { Summary } from '../core/summary.ts';
import { plural } from '../core/format.ts';
import { outcomeOfRun, outcomeOfRuns, type CommandOutcome } from '../outputs/outcome.ts';
import { Progress } from '../outputs/progress.ts';
import { renderSummary } from '../outputs/summary.ts';
import { painter } from '../outputs/text.ts';
import { isRun } from '../storage/comparison.ts';
import { checkOutFolder } from '../storage/folder.ts';
import { writeOutput } from '../storage/output.ts';
import { trackSpent } from '../study/series.ts';
import { EXIT_CODES, prepareCi } from './ci.ts';
import { printOutcome } from './compare.ts';
import { addRunFlags, flag } from './flags.ts';
import { signalExitCode, trapSignals, type Interruption } from './terminal/signals.ts';
import { printJson, reserveStdout, unawaitedErrors } from './terminal/stdio.ts';

export function isAtTerminal(): boolean {
  return process.stdout.isTTY && !process.env.CI;
}

function resultsIn(folder: string): string {
  const near = relative(process.cwd(), folder);
  return `  Results: ${near.startsWith('..') ? folder : near || '.'}`;
}

/** `progress` has shown the run, if it was made just now. */
type Screen = { asJson: boolean; progress?: Progress };

function showSummary(summary: Summary, folder: string, { asJson, progress }: Screen): void {
  const stream = asJson ? process.stderr : process.stdout;
  stream.write(`\n${renderSummary(summary, painter(stream), progress?.hasShown)}${resultsIn(folder)}\n`);
}

export function printSummary(summary: Summary, folder: string, screen: Screen): void {
  showSummary(summary, folder, screen);
  if (screen.asJson) printJson(summary, 2);
}

type Terminal = Interruption & { progress: Progress; asJson: boolean };

/** With `linger`, the dashboard stays until a signal. */
function launchOnScreen(
  settings: Settings,
  { progress, signal, force }: Terminal,
  {
    comparer,
    linger,
    onEnd,
    onEvents,
  }: Pick<SingleRunOptions, 'comparer' | 'onEvents'> & {
    linger?: boolean;
    onEnd: (summary: Summary, folder: string) => unknown;
  },
): Promise<Summary> {
  return launch(
    { ...settings, dashboard: settings.dashboard ?? isAtTerminal() },
    {
      signal,
      force,
      unawaitedErrors,
      comparer,
      onEvents,
      print: progress.print,
      onStart(feed, dashboardUrl) {
        const { title, url, load, summary } = feed.view();
        progress.print(`${title} → ${url}: ${load}; seed ${summary.seed}`);
        if (dashboardUrl) progress.print(`Dashboard: ${dashboardUrl}`);
        progress.follow(feed);
      },
      async onEnd(summary, folder, dashboardUrl) {
        progress.stop();
        await onEnd(summary, folder);
        if (!linger || !dashboardUrl || signal.aborted) return;
        progress.print(`\nThe dashboard stays at ${dashboardUrl} until you press Ctrl-C.`);
        await once(signal, 'abort');
      },
    },
  );
}

/** Makes `count` runs, each in a subfolder of one folder, and judges them together. */
async function runRepeatedly(settings: Settings, count: number, terminal: Terminal): Promise<CommandOutcome> {
  const { progress, signal, asJson } = terminal;
  const parent =
    settings.out ?? join('busload-runs', new Date().toISOString().slice(0, 19).replaceAll(':', '-'));
  checkOutFolder(parent);
  // Whoever compares this folder later would take an earlier run for one of these.
  if (existsSync(parent) && readdirSync(parent).some((name) => isRun(join(parent, name))))
    throw new UsageError(`${parent} already holds runs`, 'name a new folder, or leave --out away');
  const comparer = await comparerFor(settings);
  const folders = Array.from({ length: count }, (_, index) =>
    resolve(parent, `run-${String(index + 1).padStart(String(count).length, '0')}`),
  );
  await checkRowsFor(settings, count);
  // A row may be good for one visit only. The ids, and so the choices, are the same in each run.
  const spent = { visits: 0, rows: 0 };
  const onEvents: SingleRunOptions['onEvents'] = (events) =>
    events.forEach((event) => trackSpent(spent, event));
  const runs: Summary[] = [];
  let cut: Pick<CommandOutcome, 'status' | 'reasons'> | undefined;
  for (const out of folders) {
    progress.print(`Run ${runs.length + 1} of ${count}`);
    try {
      const onEnd = (summary: Summary): void => {
        showSummary(summary, out, terminal);
        progress.print('');
      };
      const skip = { visits: 0, rows: spent.rows };
      runs.push(await launchOnScreen({ ...settings, out, skip }, terminal, { comparer, onEnd, onEvents }));
    } catch (error) {
      // Exit code 2 promises that no load was sent.
      if (runs.length === 0 || !(error instanceof UsageError || error instanceof Cancelled)) throw error;
      cut = { status: 'invalid', reasons: [`Run ${runs.length + 1} did not start: ${error.message}.`] };
    }
    if (signal.aborted || runs.at(-1)?.status === 'interrupted')
      cut = { status: 'interrupted', reasons: [`Stopped after ${runs.length} of ${count} runs.`] };
    if (cut) break;
  }
  const whole = outcomeOfRuns(runs, cut ? undefined : await comparer?.compare(folders));
  const outcome = cut ? { ...whole, status: cut.status, reasons: [...whole.reasons, ...cut.reasons] } : whole;
  await writeOutput(join(parent, 'outcome.json'), [`${JSON.stringify(outcome, null, 2)}\n`], '--out');
  progress.print(`All ${plural(runs.length, 'run')} together`);
  printOutcome(outcome, asJson, resultsIn(resolve(parent)));
  if (asJson) printJson(outcome, 2);
  return outcome;
}

/** Runs with progress and a summary on the screen, tells CI, and sets the exit code. */
export async function runInTerminal(settings: Settings, linger = false): Promise<void> {
  const { json: asJson = false, repeat } = settings;
  if (asJson) reserveStdout();
  const reportToCi = await prepareCi(settings.junit);
  const progress = new Progress(asJson ? process.stderr : process.stdout);
  const terminal = { ...trapSignals(progress.print), progress, asJson };
  const { signal } = terminal;
  const finish = (outcome: CommandOutcome): Promise<void> => {
    const bySignal = outcome.status === 'interrupted' && signal.aborted;
    process.exitCode = bySignal ? signalExitCode(signal) : EXIT_CODES[outcome.status];
    return reportToCi(outcome);
  };
  const onEnd = (summary: Summary, folder: string): Promise<void> => {
    printSummary(summary, folder, terminal);
    return finish(outcomeOfRun(summary));
  };
  try {
    if (repeat === undefined) await launchOnScreen(settings, terminal, { linger, onEnd });
    else await finish(await runRepeatedly(settings, repeat, terminal));
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    progress.print('Stopped before any load was sent.');
    process.exitCode = signalExitCode(signal);
  } finally {
    progress.stop();
  }
}

export function runCommand(): Command {
  const command = new Command('run')
    .description('send a crowd through the app, and give a verdict')
    .argument('[journey...]', "journey files, or scenarios' names from the config")
    .addOption(flag('--url <url>', 'the app'))
    .addHelpText(
      'after',
      "\nExample:\n  busload run survey.ts --url http://localhost:3000 --burst 80 --threshold 'step: p(95)<500'",
    )
    .action(async (journeys: string[], flags: Flags) =>
      runInTerminal(await readSettings(journeys, flags, busload)),
    );
  return addRunFlags(command);
}

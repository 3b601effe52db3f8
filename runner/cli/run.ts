import { once } from 'node:events';
import { relative } from 'node:path';
import { Command } from 'commander';
import { readSettings, type Flags } from '../config/flags.ts';
import type { Settings } from '../config/schedule.ts';
import { Cancelled } from '../coordinator/run.ts';
import * as busload from '../index.ts';
import { launch } from '../launch.ts';
import type { Summary } from '../model/summary.ts';
import { Progress } from '../outputs/progress.ts';
import { renderSummary } from '../outputs/summary.ts';
import { painter } from '../outputs/text.ts';
import { addRunFlags, flag } from './flags.ts';
import { signalExitCode, trapSignals } from './signals.ts';
import { printJson, reserveStdout, strays } from './stdio.ts';

const EXIT_CODES = { passed: 0, failed: 1, invalid: 3 };

export function isAtTerminal(): boolean {
  return process.stdout.isTTY && !process.env.CI;
}

export function printSummary(summary: Summary, folder: string, asJson: boolean): void {
  const stream = asJson ? process.stderr : process.stdout;
  const near = relative(process.cwd(), folder);
  stream.write(
    `\n${renderSummary(summary, painter(stream))}  Results: ${near.startsWith('..') ? folder : near || '.'}\n`,
  );
  if (asJson) printJson(summary, 2);
}

/** Runs with progress and a summary on the screen, and sets the exit code. With `linger`, the dashboard stays until a signal. */
export async function runInTerminal(settings: Settings, linger = false): Promise<void> {
  const asJson = settings.json ?? false;
  if (asJson) reserveStdout();
  const progress = new Progress(asJson ? process.stderr : process.stdout);
  const { signal, force } = trapSignals(progress.print);
  try {
    const { status } = await launch(
      { ...settings, dashboard: settings.dashboard ?? isAtTerminal() },
      {
        signal,
        force,
        strays,
        print: progress.print,
        onStart(feed, dashboardUrl) {
          const { title, url, load, summary } = feed.view();
          progress.print(`${title} → ${url}: ${load}; seed ${summary.seed}`);
          if (dashboardUrl) progress.print(`Dashboard: ${dashboardUrl}`);
          progress.follow(feed);
        },
        async onEnd(summary, folder, dashboardUrl) {
          progress.stop();
          printSummary(summary, folder, asJson);
          if (!linger || !dashboardUrl || signal.aborted) return;
          progress.print(`\nThe dashboard stays at ${dashboardUrl} until you press Ctrl-C.`);
          await once(signal, 'abort');
        },
      },
    );
    process.exitCode = status === 'interrupted' ? signalExitCode(signal) : EXIT_CODES[status];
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

// What `capacity` and `sweep` do alike at a terminal.
import { relative } from 'node:path';
import type { Command } from 'commander';
import type { Settings } from '../config/settings.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import type { Study } from '../core/study.ts';
import { Progress } from '../outputs/progress.ts';
import { renderStudy } from '../outputs/study.ts';
import { painter } from '../outputs/text.ts';
import type { StudyConsole } from '../study/series.ts';
import { addRunFlags, flag } from './flags.ts';
import { signalExitCode, trapSignals } from './terminal/signals.ts';
import { printJson, reserveStdout, unawaitedErrors } from './terminal/stdio.ts';

export const NO_VERDICT = 3;

const NOT_IN_A_STUDY =
  /^--(baseline|against.*|max-duration|junit|tolerance|rule-out|only|ignore|inconclusive|allow-mismatch)$/;

/** The flags of `run`, less those in `omitted`, and with the meanings in `described`. */
export function addStudyFlags(
  command: Command,
  omitted: string[],
  described: Record<string, string>,
): Command {
  command
    .argument('[journey...]', "journey files, or scenarios' names from the config")
    .addOption(flag('--url <url>', 'the app'));
  const options = [...addRunFlags(command).options].filter(
    ({ long = '' }) => !NOT_IN_A_STUDY.test(long) && !omitted.includes(long),
  );
  for (const option of options) option.description = described[option.long ?? ''] ?? option.description;
  // Commander has no way to remove an option.
  return Object.assign(command, { options });
}

export function printStudy(study: Study, folder: string, asJson: boolean): void {
  const stream = asJson ? process.stderr : process.stdout;
  const near = relative(process.cwd(), folder);
  stream.write(
    `\n${renderStudy(study, painter(stream))}\nResults: ${near.startsWith('..') ? folder : near || '.'}\n`,
  );
  if (asJson) printJson(study, 2);
}

export async function studyInTerminal(
  { json = false }: Pick<Settings, 'json'>,
  work: (studyConsole: StudyConsole) => Promise<{ study: Study; folder: string; exitCode: number }>,
): Promise<void> {
  if (json) reserveStdout();
  const progress = new Progress(json ? process.stderr : process.stdout);
  const { signal, force } = trapSignals(progress.print);
  try {
    const { study, folder, exitCode } = await work({
      signal,
      force,
      unawaitedErrors,
      print: progress.print,
      onStart(feed, dashboardUrl) {
        if (dashboardUrl) progress.print(`Dashboard: ${dashboardUrl}`);
        progress.follow(feed);
      },
      onEnd: () => progress.stop(),
    });
    printStudy(study, folder, json);
    const isStopped = study.kind === 'sweep' ? !study.finished : study.endedBy === 'signal';
    if (isStopped && study.kind === 'sweep') progress.print('Add --resume to the same command to go on.');
    process.exitCode = isStopped ? signalExitCode(signal) : exitCode;
  } catch (error) {
    if (!(error instanceof Cancelled)) throw error;
    process.exitCode = signalExitCode(signal);
  } finally {
    progress.stop();
  }
}

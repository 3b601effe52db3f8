import { resolve } from 'node:path';
import { Command } from 'commander';
import { renderReport } from '../../dashboard/server/report.ts';
import { flawsOf } from '../analysis/comparison/fitness.ts';
import { mismatches } from '../analysis/comparison/conditions.ts';
import { summarize } from '../gate/verdict.ts';
import { UsageError } from '../core/errors.ts';
import { refusalOf } from '../core/shortage.ts';
import type { Study } from '../core/study.ts';
import { csvChunks } from '../outputs/csv.ts';
import { renderMarkdown } from '../outputs/markdown.ts';
import { outcomeOfRun, type CommandOutcome } from '../outputs/outcome.ts';
import { studyCsv, studyMarkdown } from '../outputs/study.ts';
import { Feed } from '../outputs/feed.ts';
import { readRuns, runsIn } from '../storage/comparison.ts';
import { readLog } from '../storage/read-log.ts';
import { openRun, withCorruptionError } from '../storage/open.ts';
import { writeOutput } from '../storage/output.ts';
import { storeResults } from '../storage/results.ts';
import { isStudy } from '../storage/study.ts';
import { saveStudy } from '../study/studies.ts';
import { flag } from './flags.ts';
import { printSummary } from './run.ts';
import { printStudy } from './study.ts';

async function outcomeOf(folder: string): Promise<CommandOutcome> {
  return outcomeOfRun(summarize(await openRun(folder)));
}

async function baselineOf(folder: string): Promise<string> {
  const runs = await readRuns(runsIn(folder));
  const isSaturated = runs.some(({ saturation }) => saturation === 'refused');
  const faults = [
    ...flawsOf(runs, 'baseline'),
    ...mismatches(runs, true).faults,
    ...(isSaturated ? ['The generator was saturated.'] : []),
  ];
  const [fault] = faults;
  if (fault) throw new UsageError(`${folder} cannot be a baseline. ${fault}`, 'make the run again');
  return (await import('../analysis/comparison/baseline.ts')).writeBaseline(runs);
}

const FORMATS = {
  json: async (folder) => [`${JSON.stringify(summarize(await openRun(folder)), null, 2)}\n`],
  markdown: async (folder) => [renderMarkdown(await outcomeOf(folder))],
  csv: async (folder) => csvChunks(await openRun(folder), () => readLog(folder)),
  junit: async (folder) => [(await import('../outputs/junit.ts')).renderJunit(await outcomeOf(folder))],
  baseline: async (folder) => [await baselineOf(folder)],
} satisfies Record<string, (folder: string) => Promise<Iterable<string> | AsyncIterable<string>>>;

interface ReportFlags {
  format?: keyof typeof FORMATS;
  output?: string;
  json?: boolean;
}

/** Imported on demand: its library is slow to load. */
async function loadStudy(folder: string): Promise<Study> {
  return (await import('../storage/read-study.ts')).readStudy(folder);
}

function studyAs(format: keyof typeof FORMATS, study: Study): string[] {
  if (format === 'json') return [`${JSON.stringify(study, null, 2)}\n`];
  if (format === 'csv' || format === 'markdown')
    return [(format === 'csv' ? studyCsv : studyMarkdown)(study)];
  throw new UsageError(`a study has no ${format} format`, 'give one of the folders under its runs/');
}

async function rebuild(folder: string, asJson: boolean): Promise<void> {
  if (isStudy(folder)) {
    printStudy(await saveStudy(folder, await loadStudy(folder), true), resolve(folder), asJson);
    return;
  }
  printSummary(storeResults(folder, new Feed(await openRun(folder)), renderReport), resolve(folder), {
    asJson,
  });
}

async function report(folder: string, { format, output, json = false }: ReportFlags): Promise<void> {
  if (!format) {
    if (output === undefined) return rebuild(folder, json);
    throw new UsageError('--output needs a --format', `add one of ${Object.keys(FORMATS).join(', ')}`);
  }
  const chunks = isStudy(folder) ? studyAs(format, await loadStudy(folder)) : await FORMATS[format](folder);
  if (output !== undefined) return writeOutput(output, chunks, '--output');
  for await (const chunk of chunks) {
    const error = await new Promise<Error | null | undefined>((done) => process.stdout.write(chunk, done));
    // A reader that has seen enough, such as `head`, is no fault. A full disk is, and the program's end says so.
    if (error) return;
  }
}

export function reportCommand(): Command {
  return new Command('report')
    .description("rebuild summary.json and report.html from a run's log, or give it in another form")
    .argument('<run>', 'the folder of a run or a study; for a baseline, also a folder of runs')
    .addOption(
      flag('--format <format>', 'print this form, and leave the folder as it is').choices(
        Object.keys(FORMATS),
      ),
    )
    .addOption(flag('--output <file>', 'with --format: write it to this file'))
    .addOption(
      flag('--json', 'rebuild, and print the summary as JSON and nothing else on stdout').conflicts('format'),
    )
    .addHelpText(
      'after',
      '\nExample:\n  busload report busload-runs/2026-03-14T09-15-00 --format baseline --output baseline.json',
    )
    .action((folder: string, flags: ReportFlags) =>
      withCorruptionError(folder, () => report(folder, flags)).catch((error: unknown) => {
        const refusal = refusalOf(error);
        if (!refusal) throw error;
        throw new UsageError(`the report of ${folder} cannot be written: ${refusal.cause}`, refusal.hint);
      }),
    );
}

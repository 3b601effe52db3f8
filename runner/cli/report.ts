import { resolve } from 'node:path';
import { Command } from 'commander';
import { renderReport } from '../../dashboard/server/report.ts';
import { Fold } from '../metrics/fold.ts';
import { UsageError } from '../model/errors.ts';
import { Feed } from '../outputs/view.ts';
import { readLog, writeResults } from '../storage/folder.ts';
import { printSummary } from './run.ts';

async function report(folder: string, { json = false }: { json?: boolean }): Promise<void> {
  let fold: Fold | undefined;
  for await (const event of readLog(folder)) {
    if (event?.type === 'run') fold = new Fold(event.run);
    fold?.add(event);
  }
  if (!fold)
    throw new UsageError(
      `the log in ${folder} does not begin with a run`,
      'it is damaged, or was not written by busload',
    );
  if (!fold.end) fold.add({ type: 'end', elapsedMs: fold.elapsedMs, interruptedBy: 'a kill or a crash' });
  const view = new Feed(fold).view();
  writeResults(folder, view.summary, renderReport(view));
  printSummary(view.summary, resolve(folder), json);
}

export function reportCommand(): Command {
  return new Command('report')
    .description("rebuild summary.json and report.html from a run's log")
    .argument('<run>', "the run's folder")
    .option('--json', 'print the summary as JSON, and nothing else on stdout')
    .addHelpText('after', '\nExample:\n  busload report busload-runs/2026-03-14T09-15-00')
    .action(report);
}

import { resolve } from 'node:path';
import { Command } from 'commander';
import { renderReport } from '../../dashboard/server/report.ts';

import { Feed } from '../outputs/view.ts';
import { writeResults } from '../storage/folder.ts';
import { openRun } from '../storage/open.ts';
import { printSummary } from './run.ts';

async function report(folder: string, { json = false }: { json?: boolean }): Promise<void> {
  const view = new Feed(await openRun(folder)).view();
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

import { once } from 'node:events';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { parseAddress } from '../config/address.ts';
import { UsageError } from '../core/errors.ts';
import { stripControls } from '../outputs/text.ts';
import { flag } from './flags.ts';

const RUNS = 'busload-runs';

async function dashboard(folder: string | undefined, flags: { dashboard?: string }): Promise<void> {
  const address = parseAddress(flags.dashboard ?? true, '--dashboard')!;
  // The default folder need not exist yet: the first run makes it.
  if (folder !== undefined && !statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(
      `${folder} is not a folder`,
      `give a run's folder or a folder of runs, or none for ${RUNS}/`,
    );
  const root = resolve(folder ?? RUNS);
  const { startHistory } = await import('../../dashboard/server/history.ts');
  const { url, close } = await startHistory(root, address);
  const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
  process.stdout.write(
    `The runs in ${stripControls(folder ?? RUNS)}\nDashboard: ${url}\nPress Ctrl-C to stop.\n`,
  );
  await stopped;
  await close();
}

export function dashboardCommand(): Command {
  return new Command('dashboard')
    .description('browse past runs, and overlay two')
    .argument('[folder]', `a folder of runs, or one run (default: ${RUNS})`)
    .addOption(
      flag('--dashboard <[host:]port>', 'where to listen (default: 4747 on loopback, or any free port)'),
    )
    .addHelpText('after', '\nExample:\n  busload dashboard ci-runs --dashboard 8080')
    .action(dashboard);
}

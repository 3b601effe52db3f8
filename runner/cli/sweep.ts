import { Command } from 'commander';
import { isUsable, LOAD_KEYS } from '../analysis/study/cells.ts';
import { readSettings, type Flags } from '../config/flags.ts';
import * as busload from '../index.ts';
import { UsageError } from '../core/errors.ts';
import { addStudyFlags, NO_VERDICT, studyInTerminal } from './study.ts';

async function sweep(journeys: string[], flags: Flags & { resume?: boolean }): Promise<void> {
  const settings = await readSettings(journeys, flags, busload);
  const swept = LOAD_KEYS.find((key) => key in (settings.sweep?.matrix ?? {}));
  const given = LOAD_KEYS.find((key) => key in flags);
  if (swept && given)
    throw new UsageError(
      `--${given} would be replaced by the matrix's "${swept}"`,
      'change the matrix instead',
    );
  const { runSweep } = await import('../study/sweep.ts');
  await studyInTerminal(settings, async (studyConsole) => {
    const { study, folder } = await runSweep(settings, flags.resume ?? false, studyConsole);
    return { study, folder, exitCode: study.attempts.every(isUsable) ? 0 : NO_VERDICT };
  });
}

export function sweepCommand(): Command {
  const command = new Command('sweep')
    .description("run each combination of the config's matrix, and say which setting helps")
    .option('--resume', 'go on with the latest sweep of this config, or the one in --out')
    .addHelpText('after', '\nExample:\n  busload sweep --config sweep.config.ts --duration 5m --repeat 3')
    .action(sweep);
  return addStudyFlags(command, [], {
    '--repeat': 'run each cell N times, in shuffled order',
    '--out': "the study's folder (default: a new one under busload-runs/)",
    '--dashboard': "serve each run's live dashboard",
  });
}

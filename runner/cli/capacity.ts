import { Command } from 'commander';
import { readSettings, type Flags } from '../config/flags.ts';
import * as busload from '../index.ts';
import { newStudyFolder } from '../storage/study.ts';
import { RunSeries } from '../study/series.ts';
import { searchCapacity } from '../study/studies.ts';
import { addStudyFlags, NO_VERDICT, studyInTerminal } from './study.ts';

async function capacity(journeys: string[], flags: Flags): Promise<void> {
  const settings = await readSettings(journeys, flags, busload);
  // The config's duration is meant for its ordinary run, so only the flag sets a level's.
  settings.load = { ...settings.load, duration: flags.duration };
  const folder = newStudyFolder(settings.out, 'capacity');
  await studyInTerminal(settings, async (studyConsole) => {
    const study = await searchCapacity(settings, new RunSeries(folder, studyConsole));
    const isAnswered = study.endedBy === 'app' || study.endedBy === 'bound';
    if (!isAnswered) return { study, folder, exitCode: NO_VERDICT };
    return { study, folder, exitCode: (study.rate ?? study.users) > 0 ? 0 : 1 };
  });
}

export function capacityCommand(): Command {
  const command = new Command('capacity')
    .description('find the most users, or the highest rate, at which the thresholds hold')
    .addHelpText(
      'after',
      '\nExample:\n  busload capacity survey.ts --url http://localhost:3000 --duration 1m --max-users 500',
    )
    .action(capacity);
  const omitted =
    '--burst --arrivals --arrivals-column --arrivals-delimiter --arrivals-header-line --date-order --speed --scale --ramp --visits --grace --repeat --browsers --disrupt';
  return addStudyFlags(command, omitted.split(' '), {
    '--users': 'the first level (default: 4)',
    '--rate': 'search the arrival rate instead, from this one on',
    '--duration': 'the time measured at each level (default: 30s)',
    '--warmup': 'the time in which a level settles (default: a visit and a half)',
    '--max-users': 'where the search ends',
    '--out': "the study's folder (default: a new one under busload-runs/)",
    '--dashboard': "serve each run's live dashboard",
  });
}

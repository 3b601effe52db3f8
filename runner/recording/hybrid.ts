// A hybrid run: a few browsers measure what people would experience, while replays or light users make the load.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { resolveSchedule } from '../config/schedule.ts';
import type { Entry, Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Load } from '../core/plan.ts';
import type { Summary } from '../core/summary.ts';
import { extents, isClosed } from '../schedule/loads.ts';
import { runOnce, type SingleRunOptions } from '../single-run/run.ts';
import { withServer } from '../single-run/with-server.ts';
import { chooseCrowd } from './crowd.ts';
import { maskValues } from './masked.ts';
import { checkShare, splitUsers } from './split.ts';
import { asLight, asReplay, scratchFolder, TrialRunner, withEnvironment } from './trial-runner.ts';

/** The scenario whose load is divided. Others must have loads of their own, and run as they are. */
function chooseEntry({ entries }: Settings): Entry {
  const sharing = entries.length === 1 ? entries : entries.filter(({ load }) => !load);
  const [entry] = sharing;
  if (entry && sharing.length === 1 && entry.found?.length === 1) return entry;
  throw new UsageError(
    '--browsers divides the load of one journey, and this run has several',
    'name one journey or test; or record each with "busload record", and list the files under "scenarios"',
  );
}

/** How the browsers and the other users each get their part of the load. */
function divide(
  settings: Settings,
  entry: Entry,
  load: Load,
  arrivals: number,
  browsers: number,
): [Partial<Entry>, Partial<Entry>] {
  const { group = 1 } = entry.found?.[0] ?? {};
  if (browsers % group !== 0)
    throw new UsageError(
      `--browsers ${browsers} does not make whole groups of ${group}`,
      `give --browsers ${group * Math.ceil(browsers / group)}`,
    );
  if (isClosed(load)) {
    const [few, many] = splitUsers(entry.load ?? settings.load ?? {}, load, browsers);
    return [
      { load: few, weight: undefined },
      { load: many, weight: undefined },
    ];
  }
  checkShare(browsers, arrivals, 'arrivals');
  // Dealt evenly among the arrivals, so that the browsers meet the rush as often as everybody does.
  return [
    { load: undefined, weight: browsers },
    { load: undefined, weight: arrivals - browsers },
  ];
}

/** Chooses the kind of the other users, and runs them and the browsers as two scenarios. `given` has been inspected. */
export async function runHybrid(given: Settings, options: SingleRunOptions): Promise<Summary> {
  const { signal, force, print } = options;
  const entry = chooseEntry(given);
  // The run's own faults are found before the time that recording takes.
  const { schedule } = await resolveSchedule(given);
  const index =
    schedule.scenarios[
      given.entries.slice(0, given.entries.indexOf(entry)).flatMap(({ found = [] }) => found).length
    ]?.load ?? 0;
  const load = schedule.loads[index] as Load;
  const planned = extents(schedule)[index]?.visits;
  const [few, many] = divide(given, entry, load, planned ?? 0, given.browsers ?? 0);

  const scratch = scratchFolder();
  return withServer(given, options, async (runningServer) => {
    const settings = { ...given, runningServer };
    const trials = await TrialRunner.open(settings, entry, { signal, force, print });
    // The recording must not use the run's visit ids or rows. It takes those after them, if their number is known,
    // and unless the run is one of a series, whose next run starts where this one ends.
    const sizes = extents(schedule).map(({ visits }) => visits);
    const total =
      given.skip || sizes.includes(null)
        ? undefined
        : sizes.reduce<number>((sum, visits) => sum + (visits ?? 0), 0);
    Object.assign(trials.used, given.skip ?? { visits: total ?? 0, rows: total ?? 0 });
    const file = join(scratch.path, 'replay.ts');
    const crowd = await chooseCrowd(trials, file, {
      skipsReplay: (entry.engine ?? given.engine) === 'light',
      isAudited: Object.keys(given.audit ?? {}).length > 0,
      isDisrupted: (given.disruptions ?? []).length > 0,
    });

    const name = entry.name ?? trials.name;
    const others =
      crowd.kind === 'light'
        ? { ...asLight(entry), name: `${name} (light)` }
        : { ...asReplay(entry, file), name: `${name} (replayed)`, keptAs: 'artifacts/replay.ts' };
    const hybrid: Settings = {
      ...settings,
      recordedAt: performance.now(),
      browsers: undefined,
      seed: schedule.seed,
      test: undefined,
      load: isClosed(load) ? settings.load : (entry.load ?? settings.load),
      entries: settings.entries.flatMap((one) =>
        one === entry
          ? [
              { ...entry, ...few, engine: 'browser' as const },
              { ...others, ...many, background: true },
            ]
          : one,
      ),
      skip: total === undefined ? trials.used : undefined,
    };
    if (crowd.kind === 'light') {
      const warnings =
        trials.returning > 0 ? ['Light users come as new users, though "people.returning" is set.'] : [];
      return runOnce({ ...hybrid, warnings }, options);
    }
    const { recording } = crowd;
    const warnings = recording.warnings.map((warning) => `In the recording: ${warning}`);
    const written = readFileSync(file, 'utf8');
    const source = settings.evidence?.values ? written : maskValues(written);
    const onFolder = (folder: string): void => {
      writeFileSync(join(folder, 'artifacts', 'replay.ts'), source);
      options.onFolder?.(folder);
    };
    return withEnvironment(recording.environment, () =>
      runOnce({ ...hybrid, warnings }, { ...options, onFolder }),
    );
  }).finally(() => scratch.remove());
}

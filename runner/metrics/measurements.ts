// Reads the summary's numbers out of a fold.
import type { ResourceUsage } from '../core/events.ts';
import { byName } from '../core/maps.ts';
import { round } from '../core/numbers.ts';
import type { ProbeSummary } from '../core/probes.ts';
import type { ErrorGroup, Measurements } from '../core/summary.ts';
import type { Fold } from './fold.ts';

import { probeSummary } from './probes.ts';
import { finishedVisits, tablesOf } from './tables.ts';
import { cpuPercent } from './timeline.ts';
import { foldRepeated } from '../core/repeated.ts';
import { warningsOf } from './warnings.ts';

function highest(values: number[]): number | null {
  return values.length === 0 ? null : values.reduce((a, b) => Math.max(a, b));
}

function peak(fold: Fold, gauge: 'users' | 'sessions'): number {
  return highest(fold.timeline.levels(gauge).peaks.slice(fold.firstSecond)) ?? 0;
}

/** Past this share of visits that were cut off, what a whole one costs cannot be told. */
const MAX_CUT = 0.2;

/** The visits that the CPU after the warm-up went to. 0 if that is not known. */
function servedVisits({ totals, warmup, timeline, firstSecond, run }: Fold): number {
  // CPU cannot be told apart by visit, so the warm-up's visits that end after it count here too.
  const lateFromWarmup = timeline.moments
    .slice(0, firstSecond)
    .reduce(
      (late, { visits }) => late - visits.passed - visits.failed,
      warmup.count('visit.passed') + warmup.count('visit.failed'),
    );
  const whole = finishedVisits(totals) + totals.count('visit.resting', { detail: 'last' });
  // In a window of a steady load, those that end in it make up for those that are cut off.
  const cut = run.plan.isWindowed
    ? 0
    : totals.count('visit.interrupted') - totals.count('visit.resting', { detail: 'last' });
  if (cut > MAX_CUT * (whole + cut)) return 0;
  // On average half of such a visit lies inside the measured time.
  return whole + (lateFromWarmup + cut) / 2;
}

/** `samples` are those after the warm-up. */
export function usage(fold: Fold, samples: ResourceUsage[]): ProbeSummary {
  const sum = (key: 'cpuMs' | 'overMs'): number => samples.reduce((total, sample) => total + sample[key], 0);
  const served = servedVisits(fold);
  const sampled = samples.length > 0;
  return {
    cpu: {
      mean: sampled ? cpuPercent({ cpuMs: sum('cpuMs'), overMs: sum('overMs'), memory: 0 }) : null,
      max: highest(samples.map(cpuPercent)),
    },
    cpuMsPerVisit: sampled && served > 0 ? round(sum('cpuMs') / served) : null,
    memory: { max: highest(samples.map(({ memory }) => memory)) },
  };
}

/** Most frequent first. */
export function errorGroups(failures: Fold['failures']): ErrorGroup[] {
  return [...failures.values()]
    .map(({ message, step, scenario, location, count }) => ({ message, step, scenario, location, count }))
    .sort((a, b) => b.count - a.count);
}

export function measurements(fold: Fold): Omit<Measurements, 'generator'> {
  const { plan } = fold.run;
  const { visits, ...tables } = tablesOf(fold.totals, {
    scenarios: plan.scenarios.map(({ name }) => name),
    peakSessions: peak(fold, 'sessions'),
    isOver: fold.end !== undefined,
  });
  return {
    visits,
    users: { peak: peak(fold, 'users') },
    ...(plan.warmupMs > 0 && {
      warmup: { visits: fold.warmup.count('visit.started'), failed: fold.warmup.count('visit.failed') },
    }),
    ...tables,
    probes: byName(Object.keys(plan.probes), (name) => probeSummary(fold, name, servedVisits(fold))),
    ...fold.machines.summary(),
    errors: errorGroups(fold.failures),
    // A warning is shown once, so those with a count wait for the end.
    warnings: [...foldRepeated(fold.warnings), ...(fold.end ? warningsOf(fold.totals, tables) : [])],
  };
}

// A step that most visits now skip makes them cheaper in every way, though it has not vanished.
import type { Measure } from '../../core/comparison.ts';
import type { ComparedRun, Sides } from './compared-run.ts';
import { keyOf } from './tracks.ts';
import { sum } from '../../core/numbers.ts';
import { subjectLabel } from './wording.ts';

/** Chance seldom halves a count this large. */
const MIN_EXPECTED = 20;

function visitsOf(runs: ComparedRun[], { tags: { scenario } }: Measure): number {
  const key = keyOf({ metric: 'visit.failed', tags: { scenario } });
  const tracks = runs.flatMap((run) => run.tracks).filter((track) => keyOf(track) === key);
  return sum(tracks.map((track) => ('samples' in track ? track.samples : 0)));
}

/** A sentence for each step that a visit takes less than half as often as before. */
export function skippedSteps(measures: Measure[], { baseline, candidate }: Sides): string[] {
  return measures.flatMap((measure) => {
    const { metric, statistic, samples } = measure;
    if (metric !== 'step' || statistic !== 'med' || samples.candidate === 0) return [];
    const expected = (samples.baseline * visitsOf(candidate, measure)) / visitsOf(baseline, measure);
    return expected >= MIN_EXPECTED && Number.isFinite(expected) && samples.candidate < expected / 2
      ? `${subjectLabel(measure)} happened only ${Math.round((100 * samples.candidate) / expected)}% as often in a visit as in the baseline.`
      : [];
  });
}

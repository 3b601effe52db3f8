// Reduces a run to what a comparison needs.
import { whyInvalid } from '../validity.ts';
import type { Fold } from '../../metrics/fold.ts';
import { measurements } from '../../metrics/measurements.ts';
import type { ProfileSummary } from '../../core/probes.ts';
import { plural } from '../../core/format.ts';
import { generatorSummary } from '../saturation.ts';
import type { Block } from './blocks.ts';
import { makeTracks } from './make-tracks.ts';
import { conditionsOf, type Conditions } from './conditions.ts';
import type { Track } from './tracks.ts';

/** All that a comparison needs of one side of one run. */
export interface ComparedRun {
  startedAt: string;
  seed: string;
  gitCommit: string | null;
  /** The load, in words. */
  load: string;
  conditions: Conditions;
  /** Why it is not the run that was planned, a sentence each. */
  flaws: string[];
  /** `accepted` and `refused`: the generator was saturated, with and without --allow-saturation. */
  saturation: 'none' | 'accepted' | 'refused';
  tracks: Track[];
  /** The CPU profile at the peak, by probe. A baseline file has none. */
  profiles?: Map<string, ProfileSummary>;
}

function saturationOf(fold: Fold): ComparedRun['saturation'] {
  if (!generatorSummary(fold).saturated) return 'none';
  return fold.run.plan.allowSaturation ? 'accepted' : 'refused';
}

/**
 * `side` is the build to describe: `fold`, or `fold.old` in a run with --against. `blocks` holds its metrics in
 * blocks of time.
 */
export function toComparedRun(fold: Fold, side: Fold, blocks: Block[]): ComparedRun {
  const { run, end, aborted, isSteered } = fold;
  const measured = measurements(side);
  const misdirected = side.totals.count('visit.crossed');
  const flaws = [
    end?.interruptedBy && `It was stopped by ${end.interruptedBy}.`,
    aborted && 'A threshold ended it early.',
    isSteered && 'Its load was changed from the dashboard.',
    ...whyInvalid(side, measured),
    ...side.shortfalls,
    misdirected > 0 &&
      `${plural(misdirected, 'visit')} meant for it reached the other build. Use relative URLs in the journey, and give each build its own ROOT_URL.`,
  ];
  return {
    startedAt: run.startedAt,
    seed: run.seed,
    gitCommit: run.gitCommit,
    load: run.load,
    // Its plan does not say how long a run with --max-duration was.
    conditions: { ...conditionsOf(run), ...(run.plan.minDurationMs && { length: String(fold.elapsedMs) }) },
    flaws: flaws.flatMap((flaw) => flaw || []),
    saturation: saturationOf(fold),
    tracks: makeTracks({ fold: side, blocks, probes: measured.probes }),
    profiles: new Map(side.probes.profileViews().flatMap(({ probe, peak }) => (peak ? [[probe, peak]] : []))),
  };
}

/** The runs to compare. If `paired`, `baseline[i]` and `candidate[i]` come from one run with --against. */
export interface Sides {
  baseline: ComparedRun[];
  candidate: ComparedRun[];
  paired: boolean;
  /** The path that the baseline was read from, or the old build's URL. */
  baselineName?: string;
  /** Set if, in a run with --against and without --allow-saturation, the old build was overloaded. */
  isOverloaded?: boolean;
  /** Set for one run with --max-duration, whose data has been looked at again and again. */
  sequential?: {
    /** The time after the warm-up, as a multiple of what --duration gives. */
    progress: number;
    /** The data of the look that ended the load, if one did. */
    atLastLook?: Sides;
  };
}

// A run with --max-duration: when it compares its data so far, and whether it then goes on.
import type { Comparison, Look, Rules } from '../../core/comparison.ts';
import type { RunEvent } from '../../core/events.ts';
import type { Plan } from '../../core/plan.ts';
import type { Fold } from '../../metrics/fold.ts';
import { finishedVisits } from '../../metrics/tables.ts';
import { recoveriesOf } from '../recovery.ts';
import { DISTORTED_SHARE, generatorSummary } from '../saturation.ts';
import { compare } from './compare.ts';
import type { Sides } from './compared-run.ts';
import { Digest } from './digest.ts';
import { openPhrase } from './wording.ts';

/** A build that is still cold looks slow, so the first look waits for this long after the warm-up, or for half of --duration. */
const FIRST_LOOK_SECONDS = 30;
/** The test allows any number of looks, but each takes some CPU. They come every 1 to 5 s, and in a long run less often. */
const LOOKS_IN_DURATION = 12;
const MAX_GAP_SECONDS = 5;
const GAP_SHARE = 0.02;
const MAX_LISTED = 10;

type Timing = Required<Pick<Plan, 'warmupMs' | 'minDurationMs'>>;

/** When to look next, in whole seconds since the start. `last` is the previous look's. One look falls on --duration. */
export function nextLookAt({ warmupMs, minDurationMs }: Timing, last: number | undefined): number {
  const least = minDurationMs / 1000;
  const measured = least - warmupMs / 1000;
  if (last === undefined) return Math.ceil(warmupMs / 1000 + Math.min(FIRST_LOOK_SECONDS, measured / 2));
  const gap = Math.max(Math.min(MAX_GAP_SECONDS, least / LOOKS_IN_DURATION), GAP_SHARE * last);
  return Math.ceil(last < least ? Math.min(least, last + gap) : last + gap);
}

/** `waits` are the reasons to go on that lie outside the measures. `mayPass` is true from --duration on. */
export function decide(
  { measures, verdict }: Comparison,
  waits: string[],
  mayPass: boolean,
): Omit<Look, 'second'> {
  // Those that the pass depends on come first.
  const undecided = measures.filter(({ open }) => open).sort((a, b) => Number(b.decides) - Number(a.decides));
  const open = [...waits, ...undecided.map(openPhrase)];
  const look = { open: open.slice(0, MAX_LISTED), openCount: open.length };
  if (verdict === 'refused') return mayPass && waits.length === 0 ? { ...look, ends: 'unfit' } : look;
  if (measures.some((one) => one.verdict === 'regressed' && !one.open)) return { ...look, ends: 'regressed' };
  return mayPass && open.length === 0 ? { ...look, ends: 'decided' } : look;
}

/** A short spell of saturation spoils a short run, but not a longer one. */
function mayOutlastSaturation(fold: Fold): boolean {
  const { saturated, saturatedSeconds } = generatorSummary(fold);
  const { plannedMs, plan } = fold.run;
  return saturated && !plan.allowSaturation && 1000 * saturatedSeconds < DISTORTED_SHARE * (plannedMs ?? 0);
}

/** Until a visit has ended, the last steps of its journey have not been seen. Until the app has recovered, that time is not known. */
function waitsOf(fold: Fold): string[] {
  const { scenarios, disruptions = [] } = fold.run.plan;
  const builds = [fold, ...(fold.old ? [fold.old] : [])];
  const unfinished = scenarios.filter(({ name }) =>
    builds.some(({ totals }) => finishedVisits(totals, { scenario: name }) === 0),
  );
  const isRecovering =
    fold.disruptions.all.length < disruptions.length ||
    builds.flatMap(recoveriesOf).some(({ summary }) => summary.recoveredMs === null);
  return [
    ...unfinished.map(({ name }) => `a whole visit of "${name}" to each build`),
    ...(isRecovering ? ['the recovery from a disruption'] : []),
    ...(mayOutlastSaturation(fold) ? ['more time without a saturated generator'] : []),
  ];
}

export class Looks {
  private readonly digest: Digest;
  private readonly timing: Timing;
  private dueAt: number;

  constructor(
    private readonly fold: Fold,
    private readonly rules: Rules,
  ) {
    const { warmupMs, minDurationMs = 0 } = fold.run.plan;
    this.digest = new Digest(fold);
    this.timing = { warmupMs, minDurationMs };
    this.dueAt = nextLookAt(this.timing, undefined);
  }

  /** Call it with each event that the fold has just been given. */
  add(event: RunEvent): void {
    if (!this.fold.look?.ends) this.digest.add(event);
  }

  /** Call it once the results of `second` are in. Undefined if no look is due. */
  look(second: number): Look | undefined {
    const elapsed = second + 1;
    if (elapsed < this.dueAt || this.fold.look?.ends) return undefined;
    this.dueAt = nextLookAt(this.timing, elapsed);
    const comparison = compare(this.digest.pair(elapsed * 1000) as Sides, this.rules, true);
    return { second, ...decide(comparison, waitsOf(this.fold), elapsed * 1000 >= this.timing.minDurationMs) };
  }
}

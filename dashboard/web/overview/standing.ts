// How a run stands: in a word for the header, and in a sentence for the top of the page.
import type { Threshold } from '../../../runner/core/plan.ts';
import type { CapacityLevel } from '../../../runner/core/study.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { isWarmingUp } from '../data/shown.ts';
import type { Tone } from '../parts/icon.tsx';
import { STATUSES } from '../parts/words.ts';

export type Standing = [words: string, tone: Tone];

/** Long enough that a warning does not flicker when saturation comes and goes. */
const RECENT_SECONDS = 5;

const LEVELS: Record<CapacityLevel['verdict'], { word: string; sentence: string; tone: Tone }> = {
  holds: { word: 'Holds', sentence: 'The app held at this level of the capacity search.', tone: 'good' },
  fails: {
    word: 'Fails',
    sentence: 'The app did not hold at this level of the capacity search.',
    tone: 'bad',
  },
  generator: { word: 'Set aside', sentence: 'This level was too much for the generator.', tone: 'warn' },
  noise: {
    word: 'Set aside',
    sentence: 'This level was set aside, since the host was disturbed.',
    tone: 'warn',
  },
};

/** True from the first saturated second, without waiting for the verdict on the whole run. */
export function isSaturated({ finished, summary, timeline }: RunView): boolean {
  if (summary.generator.saturated) return true;
  return !finished && timeline.slice(-RECENT_SECONDS).some((point) => point.saturated);
}

export function silentMachines({ summary }: RunView): string[] {
  return Object.values(summary.machines ?? {}).flatMap(({ name, state }) => (state === 'silent' ? name : []));
}

export function missedThresholds({
  summary,
  thresholds,
}: RunView): { value: number; threshold: Threshold }[] {
  return summary.thresholds.flatMap(({ ok, value }, index) =>
    ok || value === null ? [] : { value, threshold: thresholds[index]! },
  );
}

/** Then the journey is as likely to be at fault as the app. */
export function hasEveryVisitFailed({ summary: { visits }, warmup }: RunView): boolean {
  return visits.failed > 0 && visits.passed + visits.abandoned + warmup.visits.passed === 0;
}

/** As opposed to the config's code, or a threshold that had nothing to test. */
export function hasAppFailed(view: RunView): boolean {
  const { visits, failedCalls, audit = {}, deliveries = {} } = view.summary;
  return (
    visits.failed + visits.dropped + missedThresholds(view).length > 0 ||
    failedCalls !== undefined ||
    Object.values(audit).some(({ lost, duplicated }) => lost + duplicated > 0) ||
    Object.values(deliveries).some(({ missed }) => missed > 0)
  );
}

/** A level's own status says only whether it met its thresholds. */
function isUnjudgedLevel({ isLevel, summary }: RunView): boolean {
  return isLevel && summary.status === 'passed';
}

export function stateOf(view: RunView, lost: boolean): Standing {
  const { finished, summary, steering, study } = view;
  if (study?.level) return [LEVELS[study.level.verdict].word, LEVELS[study.level.verdict].tone];
  if (finished) return isUnjudgedLevel(view) ? ['Ended', 'plain'] : STATUSES[summary.status];
  if (lost) return ['Disconnected', 'warn'];
  return steering.isPaused ? ['Paused', 'plain'] : [isWarmingUp(view) ? 'Warming up' : 'Running', 'live'];
}

function verdictSoFar(view: RunView): Standing {
  const { soFar, summary, warmup } = view;
  const { bottleneck, slowdown, findings } = summary.diagnosis;
  if (soFar.failures.length > 0) return ['Failing so far.', 'bad'];
  if (soFar.doubts.length + silentMachines(view).length > 0 || isSaturated(view))
    return ['No verdict so far.', 'warn'];
  if (summary.visits.passed === 0 && warmup.visits.failed + warmup.failedCalls.length > 0)
    return ['Failing in the warm-up.', 'bad'];
  if (slowdown) return ['The app is slowing down.', 'warn'];
  if (summary.visits.passed === 0) return ['Too early for a verdict.', 'plain'];
  // A level is judged by its search.
  if (bottleneck === 'none' && findings.length === 0 && !view.isLevel) return ['Holding so far.', 'good'];
  return ['Nothing has failed the run so far.', findings.length > 0 ? 'warn' : 'plain'];
}

function verdictOnPass({ summary: { diagnosis } }: RunView): Standing {
  if (diagnosis.slowdown) return ['The run passed, but the app slowed down.', 'warn'];
  if (diagnosis.bottleneck === 'none') return ['The app held.', 'good'];
  if (diagnosis.bottleneck === 'unknown') return ['The run passed.', 'good'];
  if (diagnosis.bottleneck === 'generator') return ['The run passed, but its times are in doubt.', 'warn'];
  return ['The run passed, but the app was under strain.', 'warn'];
}

function verdictOnFailure(view: RunView): Standing {
  if (hasEveryVisitFailed(view)) return ['Every visit failed.', 'bad'];
  if (hasAppFailed(view)) return ['The app did not hold.', 'bad'];
  const isWorse = view.summary.comparison?.status === 'failed';
  return [isWorse ? 'The app did worse than its baseline.' : 'The run failed.', 'bad'];
}

export function verdictOf(view: RunView): Standing {
  const level = view.study?.level && LEVELS[view.study.level.verdict];
  if (level) return [level.sentence, level.tone];
  if (!view.finished) return verdictSoFar(view);
  if (isUnjudgedLevel(view))
    return ['This run is part of a capacity search, which gives the verdict.', 'plain'];
  switch (view.summary.status) {
    case 'passed':
      return verdictOnPass(view);
    case 'failed':
      return verdictOnFailure(view);
    case 'invalid':
      return ['This run has no verdict.', 'warn'];
    case 'interrupted':
      return ['This run was stopped before its end.', 'plain'];
  }
}

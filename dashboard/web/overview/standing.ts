// How a run stands: in a word for the header, and in a sentence for the top of the page.
import type { CapacityLevel } from '../../../runner/core/study.ts';
import type { FailureReason, RunView } from '../../../runner/core/view.ts';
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

export function isWarmingUp({ finished, elapsedMs, warmupMs }: RunView): boolean {
  return !finished && warmupMs > 0 && elapsedMs <= warmupMs;
}

/** True from the first saturated second, without waiting for the verdict on the whole run. */
export function isSaturated({ finished, summary, timeline }: RunView): boolean {
  if (summary.generator.saturated) return true;
  return !finished && timeline.slice(-RECENT_SECONDS).some((point) => point.saturated);
}

export function silentMachines({ summary }: RunView): string[] {
  return Object.values(summary.machines ?? {}).flatMap(({ name, state }) => (state === 'silent' ? name : []));
}

export function failsFor({ reasons }: RunView, kind: FailureReason['kind']): boolean {
  return reasons.failures.some((failure) => failure.kind === kind);
}

/** Then the journey is as likely to be at fault as the app. */
export function hasEveryVisitFailed({ summary: { visits }, warmup }: RunView): boolean {
  return visits.failed > 0 && visits.failed === visits.started && warmup.visits.passed === 0;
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

/** Failures that a threshold allows, and those of the warm-up. */
function hasExcusedFailures({ summary: { visits, audit = {}, deliveries = {} }, warmup }: RunView): boolean {
  return (
    visits.failed + visits.dropped + warmup.visits.failed + warmup.failedCalls.length > 0 ||
    Object.values(audit).some(({ lost, duplicated }) => lost + duplicated > 0) ||
    Object.values(deliveries).some(({ missed }) => missed > 0)
  );
}

function verdictSoFar(view: RunView): Standing {
  const { reasons, summary, warmup } = view;
  const { bottleneck, slowdown, findings } = summary.diagnosis;
  if (reasons.failures.length > 0 && !reasons.isSpoiled) return ['Failing so far.', 'bad'];
  if (reasons.doubts.length + silentMachines(view).length > 0 || isSaturated(view))
    return ['No verdict so far.', 'warn'];
  if (summary.visits.passed === 0 && warmup.visits.failed + warmup.failedCalls.length > 0)
    return ['Failing in the warm-up.', 'bad'];
  if (slowdown) return ['The app is slowing down.', 'warn'];
  if (summary.visits.passed === 0) return ['Too early for a verdict.', 'plain'];
  if (hasExcusedFailures(view)) return ['Passing so far, but not without failures.', 'warn'];
  if (findings.length > 0) return ['Passing so far, but the app is under strain.', 'warn'];
  // A level is judged by its search.
  return bottleneck === 'none' && !view.isLevel
    ? ['Holding so far.', 'good']
    : ['Nothing has failed so far.', 'plain'];
}

function verdictOnPass(view: RunView): Standing {
  const { diagnosis, comparison, disruptions = [] } = view.summary;
  const but = (doubt: string): Standing => [`The run passed, but ${doubt}.`, 'warn'];
  if (diagnosis.bottleneck === 'generator') return but('its times are in doubt');
  if (diagnosis.slowdown) return but('the app slowed down');
  if (hasExcusedFailures(view)) return but('not without failures');
  if (disruptions.some((one) => one.recoveredMs === null || one.notReconnected > 0))
    return but('the app did not fully recover from a disruption');
  if (view.absences.length > 0) return but('part of its crowd did not come');
  if (diagnosis.findings.length > 0) return but('the app was under strain');
  if (comparison?.verdict === 'inconclusive') return but('its comparison is undecided');
  return [diagnosis.bottleneck === 'none' ? 'The app held.' : 'The run passed.', 'good'];
}

function verdictOnFailure(view: RunView): Standing {
  if (hasEveryVisitFailed(view)) return ['Every visit failed.', 'bad'];
  if (view.reasons.failures.some(({ kind }) => kind !== 'other')) return ['The app did not hold.', 'bad'];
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

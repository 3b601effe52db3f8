// What a study takes from one run.
import { formatCount, plural } from '../../core/format.ts';
import { sumOf } from '../../core/numbers.ts';
import { titleOf } from '../../metrics/calls.ts';
import type { Fold } from '../../metrics/fold.ts';
import { Histogram } from '../../metrics/histogram.ts';
import { round } from '../../core/numbers.ts';
import { finishedVisits } from '../../metrics/tables.ts';
import { CALL_KINDS, RESPONSE_METRICS } from '../../metrics/registry.ts';
import type { ProbeSample } from '../../core/probes.ts';
import type { RunFigures } from '../../core/study.ts';
import type { Summary } from '../../core/summary.ts';
import { FULL, fullness, IDLE } from '../diagnosis/fullness.ts';

const CROWDED = 0.85;

export function mean(values: (number | null | undefined)[]): number | null {
  const known = values.filter((value) => typeof value === 'number');
  return known.length === 0 ? null : round(known.reduce((a, b) => a + b) / known.length);
}

/** What users wait for, by name: the steps, or in a journey with none its calls and requests. */
function ownTimesByName({ totals }: Fold): Map<string, Histogram> {
  const metrics = totals.has('step') ? ['step'] : CALL_KINDS.map(({ name }) => name);
  return new Map(
    metrics.flatMap((metric) =>
      totals
        .values('name', metric)
        // Calls of two kinds may have one name.
        .map((name) => [
          metric === 'step' ? name : titleOf(metric, name),
          totals.histogram(metric, { name }),
        ]),
    ),
  );
}

/** What users wait for from each other, by name. */
function deliveryTimesByName({ totals }: Fold): [string, Histogram][] {
  return RESPONSE_METRICS.flatMap((metric) =>
    totals
      .values('name', metric)
      .map((name): [string, Histogram] => [`${metric} ${name}`, totals.histogram(metric, { name })]),
  );
}

export function timesByName(fold: Fold): Map<string, Histogram> {
  return new Map([...ownTimesByName(fold), ...deliveryTimesByName(fold)]);
}

export function auditTotals({ audit = {} }: Summary): { lost: number; duplicated: number } {
  const all = Object.values(audit);
  return { lost: sumOf(all, ({ lost }) => lost), duplicated: sumOf(all, ({ duplicated }) => duplicated) };
}

/** Where the summary does not name an answer's visit, each is taken to be of another. */
function visitsWithFaults(summary: Summary): number {
  const { auditFaults = [] } = summary;
  const { lost, duplicated } = auditTotals(summary);
  return new Set(auditFaults.map(({ visit }) => visit)).size + lost + duplicated - auditFaults.length;
}

export function figuresOfRun(run: string, fold: Fold, summary: Summary): RunFigures {
  const { visits, status } = summary;
  const ended = finishedVisits(fold.totals) + visits.dropped;
  const all = Histogram.pool(ownTimesByName(fold).values());
  const delivered = Histogram.pool(deliveryTimesByName(fold).map(([, times]) => times));
  // By when they ended. The slower the app, the more of its time after the warm-up goes to visits that began in it.
  const wentOn = fold.timeline.moments
    .slice(fold.firstSecond)
    .reduce((sum, moment) => sum + moment.visits.passed, 0);
  // A visit whose work the app refused is no throughput.
  const refused = Math.max(
    fold.totals.count('visit.withFailedCalls'),
    Math.min(visits.passed, visitsWithFaults(summary)),
  );
  const { lost, duplicated } = auditTotals(summary);
  const passed = Math.max(0, wentOn - refused);
  const samples = (name: string): ProbeSample[] => fold.probes.samples(name, fold.firstSecond);
  const probes = Object.entries(summary.probes).map(
    ([name, { cpu, cpuMsPerVisit }]) =>
      [name, { cpu: cpu.mean, cpuMsPerVisit, full: fullness(samples(name)) }] as const,
  );
  const sharedCores = Object.keys(summary.probes)
    .flatMap(samples)
    .flatMap(({ host }) => (host?.local ? host.busy : []));
  return {
    run,
    status,
    users: summary.users.peak,
    passed,
    failureRate: ended === 0 ? null : (visits.failed + visits.dropped + refused) / ended,
    throughput: round((1000 * passed) / Math.max(1, summary.duration - fold.run.plan.warmupMs)),
    p50: all.percentile(50),
    p95: all.percentile(95),
    ...(summary.deliveries && {
      deliveryP95: delivered.percentile(95),
      missed: sumOf(Object.values(summary.deliveries), ({ missed }) => missed),
    }),
    probes: Object.fromEntries(probes),
    bottleneck: summary.diagnosis.bottleneck,
    competed: !summary.machines && (mean(sharedCores) ?? 0) >= CROWDED,
    ...(summary.errors[0] && { error: summary.errors[0].message }),
    ...(lost + duplicated > 0 && {
      auditProblem: `${plural(lost, 'answer')} lost, and ${formatCount(duplicated)} duplicated`,
    }),
  };
}

/**
 * What held back a run that is known, from the runs around it, to have been held back. A steady load never slows down
 * within its own run, so that run's diagnosis alone may see nothing.
 */
export function limitOf({
  probes,
  bottleneck,
  auditProblem,
  missed,
}: Pick<RunFigures, 'probes' | 'bottleneck' | 'auditProblem' | 'missed'>): string {
  const [fullest] = Object.entries(probes)
    .flatMap(([name, { full }]) => (full === null ? [] : { name, full }))
    .sort((a, b) => b.full - a.full);
  if (fullest && fullest.full >= FULL) return fullest.name;
  if (auditProblem) return 'audit';
  if (missed) return 'deliveries';
  if (bottleneck !== 'none' && bottleneck !== 'unknown') return bottleneck;
  return fullest && fullest.full < IDLE ? 'waiting' : 'unknown';
}

import type { Fold } from '../metrics/fold.ts';
import { Histogram } from '../metrics/histogram.ts';
import { finishedVisits } from '../metrics/measurements.ts';
import { cpuPercent } from '../metrics/timeline.ts';
import type { Tags } from '../metrics/totals.ts';
import type { Usage } from '../model/events.ts';
import type { Aggregate, Operator, Threshold } from '../model/plan.ts';
import type { ThresholdResult } from '../model/summary.ts';
import { METRICS } from './catalog.ts';

const HOLDS: Record<Operator, (value: number, limit: number) => boolean> = {
  '<': (value, limit) => value < limit,
  '<=': (value, limit) => value <= limit,
  '>': (value, limit) => value > limit,
  '>=': (value, limit) => value >= limit,
  '==': (value, limit) => value === limit,
  '!=': (value, limit) => value !== limit,
};

/** A probe that saw less of the run than the first has not shown that a limit held. The second spares clocks that differ. */
const COVERAGE = { least: 0.9, most: 0.9995 };

/** A count, and the share of all occasions that it stands for. */
interface Tally {
  count: number;
  rate: number;
}

function ofTally(fold: Fold, { count, rate }: Tally, aggregate: Aggregate): number | null {
  if (aggregate === 'perSecond') return (1000 * count) / Math.max(1, fold.elapsedMs - fold.run.plan.warmupMs);
  return aggregate === 'count' ? count : aggregate === 'rate' ? rate : null;
}

function ofHistogram(fold: Fold, histogram: Histogram, aggregate: Aggregate): number | null {
  if (histogram.count === 0 || aggregate === 'rate') return null;
  if (typeof aggregate === 'object') return histogram.percentile(aggregate.percentile);
  if (aggregate === 'count' || aggregate === 'perSecond') {
    return ofTally(fold, { count: histogram.count, rate: 1 }, aggregate);
  }
  return aggregate === 'avg'
    ? histogram.mean
    : histogram.percentile({ min: 0, med: 50, max: 100 }[aggregate]);
}

/** Undefined when there was no occasion to count, which is not the same as a count of zero. */
function tally({ totals }: Fold, metric: string, tags: Tags): Tally | undefined {
  const share = (count: number, occasions: number, hits = count): Tally | undefined =>
    occasions > 0 ? { count, rate: hits / occasions } : undefined;
  const count = (name: string): number => totals.count(name, tags);
  const visits = finishedVisits(totals, { scenario: tags.scenario });
  switch (metric) {
    case 'visit.failed':
    case 'visit.abandoned':
      return share(count(metric), visits);
    case 'visit.dropped':
      return share(count(metric), count(metric) + count('visit.started'));
    case 'step.failed':
      return share(count(metric), count(metric) + count('step.passed'));
    case 'http.failed':
      return share(count('http.errors'), count('http.calls'));
    case 'ddp.method.failed':
    case 'ddp.subscription.failed': {
      const call = metric.replace('.failed', '');
      return share(count(`${call}.errors`) + count(`${call}.unanswered`), count(`${call}.calls`));
    }
    default: {
      // Counted any number of times in a visit, so the rate is the share of visits in which it happened at all.
      const started = totals.count('visit.started', { scenario: tags.scenario });
      return share(count(metric), started, count(`${metric}.visits`));
    }
  }
}

/** A gap is most likely at the very peak, when the server is too busy to answer. It may hide half of a tail at most. */
function coverageFor(aggregate: Aggregate): number {
  if (aggregate === 'avg' || aggregate === 'med') return COVERAGE.least;
  const tail =
    typeof aggregate === 'object' ? Math.min(aggregate.percentile, 100 - aggregate.percentile) / 100 : 0;
  return Math.min(COVERAGE.most, Math.max(COVERAGE.least, 1 - tail / 2));
}

function level(fold: Fold, { metric, tags, aggregate }: Threshold): number | null {
  const histogram = new Histogram();
  if (metric === 'ddp.sessions') {
    if (!fold.totals.has('ddp.messages')) return null;
    for (const peak of fold.timeline.levels('sessions').peaks.slice(fold.firstSecond)) histogram.record(peak);
    return ofHistogram(fold, histogram, aggregate);
  }
  const field = metric === 'cpu' ? 'cpuMs' : 'memory';
  const byProbe = (tags.probe ? [tags.probe] : Object.keys(fold.run.plan.probes)).flatMap((probe) => {
    const all = fold.probes.samples(probe, fold.firstSecond);
    const having = all.flatMap((sample) =>
      sample[field] === undefined ? [] : { cpuMs: 0, memory: 0, ...sample },
    );
    // A probe that answers and has no such figure, as a remote database has no CPU, is not among those pooled.
    return !tags.probe && all.length > 0 && having.length === 0 ? [] : [having];
  });
  // Two seconds' allowance: the run's first and last are partial, and while it runs the latest is still to come.
  const expectedMs = coverageFor(aggregate) * (fold.elapsedMs - fold.firstSecond * 1000) - 2000;
  const total = (samples: Usage[], key: keyof Usage): number =>
    samples.reduce((sum, sample) => sum + sample[key], 0);
  const samples = byProbe.flat();
  if (samples.length === 0 || byProbe.some((own) => total(own, 'overMs') < expectedMs)) return null;
  if (metric === 'cpu' && aggregate === 'avg')
    return cpuPercent({ cpuMs: total(samples, 'cpuMs'), overMs: total(samples, 'overMs'), memory: 0 });
  for (const sample of samples) histogram.record(metric === 'cpu' ? cpuPercent(sample) : sample.memory);
  return ofHistogram(fold, histogram, aggregate);
}

function valueOf(fold: Fold, threshold: Threshold): number | null {
  const { totals } = fold;
  const { metric, aggregate } = threshold;
  // A visit's name is its scenario's.
  const tags = /^visit\b/.test(metric)
    ? { scenario: threshold.tags.name ?? threshold.tags.scenario }
    : threshold.tags;
  const counted = (name: string): number | null => {
    const found = tally(fold, name, tags);
    return found ? ofTally(fold, found, aggregate) : null;
  };
  switch (METRICS.get(metric)?.kind) {
    case 'level':
      return level(fold, threshold);
    case 'count':
      return counted(metric);
    case 'custom':
      if (totals.has('custom.time', tags))
        return ofHistogram(fold, totals.histogram('custom.time', tags), aggregate);
      return totals.has('custom.count', { name: tags.name }) ? counted('custom.count') : null;
    default:
      // Videos that played and never stalled have truly stalled for 0 ms.
      if (metric === 'video.stall' && totals.has('video.startup', tags) && !totals.has(metric, tags))
        return 0;
      return ofHistogram(fold, totals.histogram(metric, tags), aggregate);
  }
}

function marginOf(value: number, { operator, limit }: Threshold): number {
  const gap = Math.abs(value - limit);
  return Number((HOLDS[operator](value, limit) || gap === 0 ? gap : -gap).toPrecision(9));
}

export function evaluate(fold: Fold, threshold: Threshold): ThresholdResult {
  const value = valueOf(fold, threshold);
  const ok = value !== null && HOLDS[threshold.operator](value, threshold.limit);
  return {
    metric: threshold.metricText,
    test: threshold.testText,
    value,
    ok,
    margin: value === null ? null : marginOf(value, threshold),
  };
}

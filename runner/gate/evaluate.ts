import type { Fold } from '../metrics/fold.ts';
import { Histogram } from '../metrics/histogram.ts';
import { finishedVisits } from '../metrics/measurements.ts';
import { isSpoiled, UNFINISHED } from '../metrics/samples.ts';
import { cpuPercent } from '../metrics/timeline.ts';
import type { Tags } from '../metrics/totals.ts';
import { CALL_KINDS, type CallKind } from '../core/calls.ts';
import type { Usage } from '../core/events.ts';
import type { Aggregate, Operator, Threshold } from '../core/plan.ts';
import type { ThresholdResult } from '../core/summary.ts';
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
  occasions: number;
}

type Reading = Pick<ThresholdResult, 'value' | 'withheld'> & { samples: number };

const NO_DATA: Reading = { value: null, samples: 0 };

/** The kinds of call that a metric, or its `.failed`, is about. */
export function kindsOf(metric: string): readonly CallKind[] {
  const kind = metric.replace(/\.failed$/, '');
  return kind === 'call' ? CALL_KINDS : CALL_KINDS.filter((one) => one === kind);
}

function holds(value: number | null, { operator, limit }: Threshold): boolean {
  return value !== null && HOLDS[operator](value, limit);
}

function ofTally(fold: Fold, { count, rate }: Tally, aggregate: Aggregate): number | null {
  if (aggregate === 'perSecond') return (1000 * count) / Math.max(1, fold.elapsedMs - fold.run.plan.warmupMs);
  return aggregate === 'count' ? count : aggregate === 'rate' ? rate : null;
}

function ofHistogram(histogram: Histogram, aggregate: Aggregate): number | null {
  if (aggregate === 'rate' || aggregate === 'count' || aggregate === 'perSecond') return null;
  if (typeof aggregate === 'object') return histogram.percentile(aggregate.percentile);
  return aggregate === 'avg'
    ? histogram.mean
    : histogram.percentile({ min: 0, med: 50, max: 100 }[aggregate]);
}

/** Undefined when there was no occasion to count, which is not the same as a count of zero. */
function tally({ totals }: Fold, metric: string, tags: Tags): Tally | undefined {
  const share = (count: number, occasions: number, hits = count): Tally | undefined =>
    occasions > 0 ? { count, rate: hits / occasions, occasions } : undefined;
  const count = (name: string): number => totals.count(name, tags);
  const visits = finishedVisits(totals, { scenario: tags.scenario });
  const ofCalls = (part: string): number =>
    kindsOf(metric).reduce((sum, kind) => sum + count(`${kind}.${part}`), 0);
  if (kindsOf(metric).length > 0)
    return share(ofCalls('errors') + ofCalls('unanswered') - ofCalls('allowed'), ofCalls('calls'));
  switch (metric) {
    case 'visit.failed':
    case 'visit.abandoned':
      return share(count(metric), visits);
    case 'visit.dropped':
      return share(count(metric), count(metric) + count('visit.started'));
    case 'step.failed':
      return share(count(metric), count(metric) + count('step.passed'));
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

function level(fold: Fold, { metric, tags, aggregate }: Threshold): Reading {
  const histogram = new Histogram();
  if (metric === 'ddp.sessions') {
    if (!fold.totals.has('ddp.messages')) return NO_DATA;
    for (const peak of fold.timeline.levels('sessions').peaks.slice(fold.firstSecond)) histogram.record(peak);
    return { value: ofHistogram(histogram, aggregate), samples: histogram.count };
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
  if (samples.length === 0 || byProbe.some((own) => total(own, 'overMs') < expectedMs))
    return { value: null, samples: samples.length };
  if (metric === 'cpu' && aggregate === 'avg')
    return {
      value: cpuPercent({ cpuMs: total(samples, 'cpuMs'), overMs: total(samples, 'overMs'), memory: 0 }),
      samples: samples.length,
    };
  for (const sample of samples) histogram.record(metric === 'cpu' ? cpuPercent(sample) : sample.memory);
  return { value: ofHistogram(histogram, aggregate), samples: samples.length };
}

function time(fold: Fold, threshold: Threshold, metrics: readonly string[], tags: Tags): Reading {
  const { totals } = fold;
  const { aggregate } = threshold;
  const sum = (detail?: string): number =>
    metrics.reduce((all, metric) => all + totals.count(metric, { ...tags, detail }), 0);
  const finished = sum() - sum(UNFINISHED);
  if (aggregate === 'count' || aggregate === 'perSecond') {
    const counted = { count: finished, rate: 1, occasions: finished };
    return sum() > 0 ? { value: ofTally(fold, counted, aggregate), samples: finished } : NO_DATA;
  }
  const pooled = (of: (metric: string) => Histogram): Histogram =>
    metrics.reduce((all, metric) => all.merge(of(metric)), new Histogram());
  const histogram = pooled((metric) => totals.histogram(metric, tags));
  const value = ofHistogram(histogram, aggregate);
  const samples = histogram.count;
  // Waits that were all given up can break a limit, and cannot show that it holds.
  if (holds(value, threshold)) return finished > 0 ? { value, samples } : NO_DATA;
  const calm = ofHistogram(
    pooled((metric) => totals.unhindered(metric, tags) ?? totals.histogram(metric, tags)),
    aggregate,
  );
  // The estimate errs on the slow side, so it cannot show that the limit is broken either.
  return isSpoiled(value, calm) ? { value: null, samples, withheld: true } : { value, samples };
}

function read(fold: Fold, threshold: Threshold): Reading {
  const { totals } = fold;
  const { metric, aggregate } = threshold;
  // A visit's name is its scenario's.
  const tags = /^visit\b/.test(metric)
    ? { scenario: threshold.tags.name ?? threshold.tags.scenario }
    : threshold.tags;
  const counted = (name: string): Reading => {
    const found = tally(fold, name, tags);
    return found ? { value: ofTally(fold, found, aggregate), samples: found.occasions } : NO_DATA;
  };
  switch (METRICS.get(metric)?.kind) {
    case 'level':
      return level(fold, threshold);
    case 'count':
      return counted(metric);
    case 'custom':
      if (totals.has('custom.time', tags)) return time(fold, threshold, ['custom.time'], tags);
      return totals.has('custom.count', { name: tags.name }) ? counted('custom.count') : NO_DATA;
    default:
      // Videos that played and never stalled have truly stalled for 0 ms.
      if (metric === 'video.stall' && totals.has('video.startup', tags) && !totals.has(metric, tags))
        return { value: 0, samples: totals.count('video.startup', tags) };
      return time(fold, threshold, metric === 'call' ? CALL_KINDS : [metric], tags);
  }
}

function marginOf(value: number, { operator, limit }: Threshold): number {
  const gap = Math.abs(value - limit);
  return Number((HOLDS[operator](value, limit) || gap === 0 ? gap : -gap).toPrecision(9));
}

export function evaluate(fold: Fold, threshold: Threshold): ThresholdResult {
  const reading = read(fold, threshold);
  const { value } = reading;
  return {
    metric: threshold.metricText,
    test: threshold.testText,
    ...reading,
    ok: holds(value, threshold),
    margin: value === null ? null : marginOf(value, threshold),
  };
}

// Tests one threshold against a run as it stands.
import { recoveriesOf } from '../analysis/recovery.ts';
import type { ResourceUsage } from '../core/events.ts';
import type { CountMetric, GaugeSource, Tags, TimeMetric } from '../core/metric.ts';
import { sumOf } from '../core/numbers.ts';
import type { Aggregate, Operator, Threshold } from '../core/plan.ts';
import type { ThresholdResult } from '../core/summary.ts';
import type { Fold } from '../metrics/fold.ts';
import { Histogram } from '../metrics/histogram.ts';
import { CALL_KINDS, metricNamed } from '../metrics/registry.ts';
import { isSpoiled, UNFINISHED } from '../metrics/samples.ts';
import { cpuPercent } from '../metrics/timeline.ts';

const HOLDS: Record<Operator, (value: number, limit: number) => boolean> = {
  '<': (value, limit) => value < limit,
  '<=': (value, limit) => value <= limit,
  '>': (value, limit) => value > limit,
  '>=': (value, limit) => value >= limit,
  '==': (value, limit) => value === limit,
  '!=': (value, limit) => value !== limit,
};

/** The share of the run that a probe must have seen, to show that a limit held. `most` allows for clocks that differ. */
const COVERAGE = { least: 0.9, most: 0.9995 };
/** The run's first and last seconds are partial, and while it runs the latest sample is still to come. */
const UNSAMPLED_MS = 2000;

type Measured = Pick<ThresholdResult, 'value' | 'withheld'> & { samples: number };

const NO_DATA: Measured = { value: null, samples: 0 };

/** The names of the kinds of call that a metric, or its `.failed`, is about. */
export function kindsOf(metric: string): string[] {
  const timed = metric.replace(/\.failed$/, '');
  return CALL_KINDS.flatMap(({ name }) => (timed === 'call' || timed === name ? name : []));
}

function holds(value: number | null, { operator, limit }: Threshold): boolean {
  return value !== null && HOLDS[operator](value, limit);
}

function perSecond(fold: Fold, count: number): number {
  return (1000 * count) / Math.max(1, fold.elapsedMs - fold.run.plan.warmupMs);
}

function aggregateOf(histogram: Histogram, aggregate: Aggregate): number | null {
  if (aggregate === 'rate' || aggregate === 'count' || aggregate === 'perSecond') return null;
  if (typeof aggregate === 'object') return histogram.percentile(aggregate.percentile);
  if (aggregate === 'avg') return histogram.mean;
  return histogram.percentile({ min: 0, med: 50, max: 100 }[aggregate]);
}

function measureCount(
  fold: Fold,
  { name, ratio }: Pick<CountMetric, 'name' | 'ratio'>,
  tags: Tags,
  aggregate: Aggregate,
): Measured {
  const { totals } = fold;
  const total = (metrics: string[] = []): number => sumOf(metrics, (metric) => totals.count(metric, tags));
  const count = ratio ? total(ratio.of) - total(ratio.excused) : total([name]);
  const hits = ratio ? count : total([`${name}.visits`]);
  const samples = ratio ? total(ratio.among) : totals.count('visit.started', { scenario: tags.scenario });
  // With no occasion to count there is no data, which is not the same as a count of zero.
  if (samples <= 0) return NO_DATA;
  if (aggregate === 'count') return { value: count, samples };
  if (aggregate === 'perSecond') return { value: perSecond(fold, count), samples };
  return { value: aggregate === 'rate' ? hits / samples : null, samples };
}

function measureGauge(fold: Fold, { gauge, needs }: GaugeSource, aggregate: Aggregate): Measured {
  if (needs !== undefined && !fold.totals.has(needs)) return NO_DATA;
  const histogram = new Histogram();
  for (const peak of fold.timeline.levels(gauge).peaks.slice(fold.firstSecond)) histogram.record(peak);
  return { value: aggregateOf(histogram, aggregate), samples: histogram.count };
}

/** A probe's gap is most likely at the very peak, when the server is too busy to answer. It may hide half of a tail at most. */
function coverageFor(aggregate: Aggregate): number {
  if (aggregate === 'avg' || aggregate === 'med') return COVERAGE.least;
  const tail =
    typeof aggregate === 'object' ? Math.min(aggregate.percentile, 100 - aggregate.percentile) / 100 : 0;
  return Math.min(COVERAGE.most, Math.max(COVERAGE.least, 1 - tail / 2));
}

function measureProbes(fold: Fold, field: 'cpuMs' | 'memory', { tags, aggregate }: Threshold): Measured {
  const byProbe = (tags.probe ? [tags.probe] : Object.keys(fold.run.plan.probes)).flatMap((probe) => {
    const all = fold.probes.samples(probe, fold.firstSecond);
    const having = all.flatMap((sample) =>
      sample[field] === undefined ? [] : { cpuMs: 0, memory: 0, ...sample },
    );
    // A probe that answers and has no such figure, as a remote database has no CPU, is not among those pooled.
    return !tags.probe && all.length > 0 && having.length === 0 ? [] : [having];
  });
  const expectedMs = coverageFor(aggregate) * (fold.elapsedMs - fold.firstSecond * 1000) - UNSAMPLED_MS;
  const total = (samples: ResourceUsage[], key: keyof ResourceUsage): number =>
    sumOf(samples, (sample) => sample[key]);
  const samples = byProbe.flat();
  if (samples.length === 0 || byProbe.some((own) => total(own, 'overMs') < expectedMs))
    return { value: null, samples: samples.length };
  if (field === 'cpuMs' && aggregate === 'avg')
    return {
      value: cpuPercent({ cpuMs: total(samples, 'cpuMs'), overMs: total(samples, 'overMs'), memory: 0 }),
      samples: samples.length,
    };
  const histogram = new Histogram();
  for (const sample of samples) histogram.record(field === 'cpuMs' ? cpuPercent(sample) : sample.memory);
  return { value: aggregateOf(histogram, aggregate), samples: samples.length };
}

function measureTime(
  fold: Fold,
  { name, pools = [name], zeroWith }: Pick<TimeMetric, 'name' | 'pools' | 'zeroWith'>,
  tags: Tags,
  threshold: Threshold,
): Measured {
  const { totals } = fold;
  const { aggregate } = threshold;
  if (zeroWith !== undefined && totals.has(zeroWith, tags) && !totals.has(name, tags))
    return { value: 0, samples: totals.count(zeroWith, tags) };
  const count = (detail?: string): number =>
    sumOf(pools, (metric) => totals.count(metric, { ...tags, detail }));
  const finished = count() - count(UNFINISHED);
  if (aggregate === 'count' || aggregate === 'perSecond') {
    const value = aggregate === 'count' ? finished : perSecond(fold, finished);
    return count() > 0 ? { value, samples: finished } : NO_DATA;
  }
  const histogram = Histogram.pool(pools.map((metric) => totals.histogram(metric, tags)));
  const value = aggregateOf(histogram, aggregate);
  const samples = histogram.count;
  // Waits that were all given up can break a limit, and cannot show that it holds.
  if (holds(value, threshold)) return finished > 0 ? { value, samples } : NO_DATA;
  const unhindered = Histogram.pool(
    pools.map((metric) => totals.unhindered(metric, tags) ?? totals.histogram(metric, tags)),
  );
  // The estimate errs on the slow side, so it cannot show that the limit is broken either.
  return isSpoiled(value, aggregateOf(unhindered, aggregate))
    ? { value: null, samples, withheld: true }
    : { value, samples };
}

/** One disruption that the app never recovered from leaves no value, which fails. */
function measureRecovery(fold: Fold, { tags, aggregate }: Threshold): Measured {
  const all = recoveriesOf(fold).filter(({ summary }) => (tags.name ?? summary.kind) === summary.kind);
  const histogram = new Histogram();
  for (const { summary } of all) if (summary.recoveredMs !== null) histogram.record(summary.recoveredMs);
  const samples = all.length;
  if (aggregate === 'count') return { value: histogram.count, samples };
  return { value: histogram.count < samples ? null : aggregateOf(histogram, aggregate), samples };
}

function measure(fold: Fold, threshold: Threshold): Measured {
  if (threshold.metric === 'recovery') return measureRecovery(fold, threshold);
  const { aggregate } = threshold;
  const metric = metricNamed(threshold.metric);
  // A visit's name is its scenario's.
  const tags = /^visit\b/.test(threshold.metric)
    ? { scenario: threshold.tags.name ?? threshold.tags.scenario }
    : threshold.tags;
  switch (metric?.type) {
    case 'time':
      return measureTime(fold, metric, tags, threshold);
    case 'count':
      return measureCount(fold, metric, tags, aggregate);
    case 'level':
      return 'gauge' in metric.source
        ? measureGauge(fold, metric.source, aggregate)
        : measureProbes(fold, metric.source.probe, threshold);
    case 'custom':
      if (fold.totals.has('custom.time', tags))
        return measureTime(fold, { name: 'custom.time' }, tags, threshold);
      if (!fold.totals.has('custom.count', { name: tags.name })) return NO_DATA;
      return measureCount(fold, { name: 'custom.count' }, tags, aggregate);
    case undefined:
      return NO_DATA;
  }
}

function marginOf(value: number, { operator, limit }: Threshold): number {
  const gap = Math.abs(value - limit);
  return Number((HOLDS[operator](value, limit) || gap === 0 ? gap : -gap).toPrecision(9));
}

export function evaluate(fold: Fold, threshold: Threshold): ThresholdResult {
  const measured = measure(fold, threshold);
  const { value } = measured;
  return {
    metric: threshold.metricText,
    test: threshold.testText,
    ...measured,
    ok: holds(value, threshold),
    margin: value === null ? null : marginOf(value, threshold),
  };
}

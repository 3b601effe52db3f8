// A run as it stands, in Prometheus's text format. Unlike the summary, it includes the warm-up.
import { evaluate } from '../gate/evaluate.ts';
import type { Fold } from '../metrics/fold.ts';
import type { Histogram } from '../metrics/histogram.ts';
import { getOrCreate } from '../core/maps.ts';
import type { Metric, Tags } from '../core/metric.ts';
import { GAUGE_METRICS, METRICS } from '../metrics/registry.ts';

const BOUNDS_MS = [
  5, 10, 25, 50, 100, 150, 250, 400, 600, 1000, 1500, 2500, 5000, 10_000, 30_000, 60_000, 300_000,
];
/** A probe whose latest sample is older than this has a gap, not its last value. */
const FRESH_SECONDS = 4;

type Labels = Record<string, string | undefined>;
type FamilyType = 'counter' | 'gauge' | 'histogram';
type Put = (family: string, type: FamilyType, labels: Labels, value: number, suffix?: string) => void;

/** The format has an escape only for a line feed. Other control characters are spelt out, so that names stay apart. */
function escaped(value: string): string {
  return value
    .toWellFormed()
    .replace(
      /[^\P{Cc}\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu,
      (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .replace(/[\\"]/g, '\\$&')
    .replaceAll('\n', '\\n');
}

function written(labels: Labels): string {
  const pairs = Object.entries(labels).flatMap(([label, value]) =>
    value === undefined ? [] : `${label}="${escaped(value)}"`,
  );
  return pairs.length > 0 ? `{${pairs.join(',')}}` : '';
}

/** Each scenario and name that a metric has had. */
function seriesOf(
  { totals, warmup, run }: Fold,
  { name: metric, exported }: Metric,
): { tags: Tags; labels: Labels }[] {
  const tag = exported?.nameFrom;
  return run.plan.scenarios.flatMap(({ name: scenario }) => {
    // A visit's counters stand at 0 from the start, so that rate() sees the first failure.
    const isKnown =
      metric.startsWith('visit.') || [totals, warmup].some((part) => part.has(metric, { scenario }));
    if (!tag) return isKnown ? { tags: { scenario }, labels: { scenario } } : [];
    const names = new Set([totals, warmup].flatMap((part) => part.values(tag, metric, { scenario })));
    return [...names].map((name) => ({ tags: { scenario, [tag]: name }, labels: { scenario, name } }));
  });
}

function putHistogram(put: Put, family: string, labels: Labels, histogram: Histogram): void {
  const byBound = new Map<number, number>();
  histogram.forEach((value, count) => {
    const bound = BOUNDS_MS.find((ms) => value <= ms) ?? Infinity;
    byBound.set(bound, (byBound.get(bound) ?? 0) + count);
  });
  let count = 0;
  for (const bound of [...BOUNDS_MS, Infinity]) {
    count += byBound.get(bound) ?? 0;
    put(
      family,
      'histogram',
      { ...labels, le: bound === Infinity ? '+Inf' : String(bound / 1000) },
      count,
      '_bucket',
    );
  }
  put(family, 'histogram', labels, histogram.sum / 1000, '_sum');
  put(family, 'histogram', labels, count, '_count');
}

function putSide(fold: Fold, put: Put): void {
  const { totals, warmup, timeline, end } = fold;
  const familyOf = (metric: string): string => metric.replace(/\.(time|count)$/, '').replaceAll('.', '_');
  for (const metric of GAUGE_METRICS)
    put(
      familyOf(metric.name),
      'gauge',
      {},
      end || !fold.hasGauge(metric) ? 0 : timeline.levels(metric.gauge).now,
    );
  for (const metric of METRICS.filter(({ exported, type }) => exported && type !== 'level')) {
    const { name } = metric;
    for (const { tags, labels } of seriesOf(fold, metric)) {
      if (metric.type === 'count') {
        put(
          `${familyOf(name)}_total`,
          'counter',
          labels,
          totals.count(name, tags) + warmup.count(name, tags),
        );
      } else {
        const histogram = totals.histogram(name, tags).merge(warmup.histogram(name, tags));
        putHistogram(put, `${familyOf(name)}_seconds`, labels, histogram);
      }
    }
  }
  for (const probe of Object.keys(fold.run.plan.probes)) {
    const sample = fold.probes.samples(probe, timeline.moments.length - FRESH_SECONDS).at(-1);
    if (sample?.cpuMs !== undefined) put('probe_cpu_cores', 'gauge', { probe }, sample.cpuMs / sample.overMs);
    if (sample?.memory !== undefined) put('probe_memory_bytes', 'gauge', { probe }, sample.memory);
  }
}

export function exposition(fold: Fold): string {
  const families = new Map<string, string[]>();
  const putter =
    (build?: string): Put =>
    (family, type, labels, value, suffix = '') =>
      getOrCreate(families, family, () => [`# TYPE busload_${family} ${type}\n`]).push(
        `busload_${family}${suffix}${written({ build, ...labels })} ${value}\n`,
      );
  putSide(fold, putter(fold.old && 'new'));
  if (fold.old) putSide(fold.old, putter('old'));
  const put = putter();
  const machine = fold.timeline.moments.slice(-FRESH_SECONDS).findLast((moment) => moment.machine)?.machine;
  if (machine) put('generator_cpu_cores', 'gauge', {}, machine.cpuMs / machine.overMs);
  // The same threshold may stand in both the config and a flag.
  const results = fold.run.plan.thresholds.map((threshold) => evaluate(fold, threshold));
  for (const [threshold, { ok, value }] of new Map(results.map((one) => [`${one.metric}: ${one.test}`, one])))
    if (value !== null) put('threshold_ok', 'gauge', { threshold }, Number(ok));
  return [...families.values()].flat().join('');
}

// A row for each second and metric.
import type { Fold } from '../metrics/fold.ts';
import { Histogram } from '../metrics/histogram.ts';
import { round } from '../core/numbers.ts';
import { getOrCreate } from '../core/maps.ts';
import type { Batch, RunEvent, Series } from '../core/events.ts';
import { GAUGE_METRICS, metricNamed } from '../metrics/registry.ts';
import { stripControls } from './text.ts';

const HEADER = 'second,time,build,warmup,metric,name,scenario,value,count,min,mean,p50,p90,p95,p99,max\n';

/** A spreadsheet would run what begins like a formula, also after a semicolon where that is its delimiter. */
export function cell(text = ''): string {
  const harmless = stripControls(text).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]|^\s|\s$/.test(harmless) ? `"${harmless.replaceAll('"', '""')}"` : harmless;
}

type CsvRow = Pick<Series, 'metric' | 'name' | 'scenario' | 'warmup'> & {
  value?: number;
  histogram?: Histogram;
};

/** Pooled over workers, and over the tags that have no column. */
function batchRows(batches: Batch[]): CsvRow[] {
  const rows = new Map<string, CsvRow>();
  const rowOf = (series: Series): CsvRow => {
    const { metric, scenario, warmup } = series;
    const { exported } = metricNamed(metric) ?? {};
    const tag = exported?.nameFrom;
    const row = { metric, name: tag && series[tag], scenario, warmup };
    return exported ? getOrCreate(rows, JSON.stringify(row), () => row) : row;
  };
  for (const { counts, timings } of batches) {
    for (const [series, amount] of counts) {
      const row = rowOf(series);
      row.value = (row.value ?? 0) + amount;
    }
    for (const [series, data] of timings) {
      const row = rowOf(series);
      row.histogram = (row.histogram ?? new Histogram()).merge(data);
    }
  }
  return [...rows.values()];
}

function sampleRows(event: RunEvent): CsvRow[] {
  if (event.type !== 'probe' && event.type !== 'generator') return [];
  const { cpuMs, overMs, memory } = event;
  const name = event.type === 'probe' ? event.name : 'generator';
  return [
    ...(cpuMs === undefined ? [] : [{ metric: 'cpu', name, value: (100 * cpuMs) / overMs }]),
    ...(memory === undefined ? [] : [{ metric: 'memory', name, value: memory }]),
  ];
}

/** Makes the lines of a second from its events. */
function secondWriter(fold: Fold): (second: number, events: RunEvent[]) => string {
  const sides = (fold.old ? [fold, fold.old] : [fold]).map((side) => ({
    old: side === fold ? undefined : true,
    gauges: GAUGE_METRICS.filter((metric) => side.hasGauge(metric)).map(
      ({ name, gauge }) => [name, side.timeline.levels(gauge).peaks] as const,
    ),
  }));
  return (second, events) => {
    const time = new Date(Date.parse(fold.run.startedAt) + second * 1000).toISOString();
    const lines = sides.flatMap(({ old, gauges }) => {
      const own = events.filter((event) => event.old === old);
      const levels: CsvRow[] = [
        ...gauges.flatMap(([metric, peaks]) =>
          second < peaks.length ? { metric, value: peaks[second] } : [],
        ),
        ...own.flatMap(sampleRows),
      ];
      const rows = [
        ...levels.map((row): CsvRow => ({ ...row, warmup: second < fold.firstSecond || undefined })),
        ...batchRows(own.filter((event) => event.type === 'batch')),
      ];
      return rows.map(({ metric, name, scenario, warmup, value, histogram }) => {
        const { count, min, mean, p50, p90, p95, p99, max } = histogram?.timing() ?? {};
        const numbers = [
          value === undefined ? value : round(value),
          count,
          min,
          mean,
          p50,
          p90,
          p95,
          p99,
          max,
        ];
        const labels = [
          second,
          time,
          old ? 'old' : 'new',
          warmup ?? false,
          metric,
          cell(name),
          cell(scenario),
        ];
        return `${[...labels, ...numbers].join(',')}\n`;
      });
    });
    return lines.join('');
  };
}

/** `read` gives the events of `fold`. It is called twice, so that each second is let go as soon as it is whole. */
export async function* csvChunks(fold: Fold, read: () => AsyncIterable<RunEvent>): AsyncIterable<string> {
  const secondOf = (event: RunEvent): number | undefined =>
    event.type === 'batch' || event.type === 'probe' || event.type === 'generator' ? event.second : undefined;
  const due: number[] = [];
  for await (const event of read()) {
    const second = secondOf(event);
    if (second !== undefined) due[second] = (due[second] ?? 0) + 1;
  }
  yield HEADER;
  const write = secondWriter(fold);
  const open = new Map<number, RunEvent[]>();
  let next = 0;
  for await (const event of read()) {
    const second = secondOf(event);
    if (second !== undefined) getOrCreate(open, second, () => []).push(event);
    for (; next < due.length && (open.get(next)?.length ?? 0) >= (due[next] ?? 0); next++) {
      yield write(next, open.get(next) ?? []);
      open.delete(next);
    }
  }
}

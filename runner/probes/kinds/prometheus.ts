// Samples a Prometheus endpoint: a client library's process metrics, node_exporter's, and named series.
import { messageOf, UsageError } from '../../core/errors.ts';
import type { ProbeSample, ProbeSpec, SeriesSelector } from '../../core/probes.ts';
import { download } from './download.ts';
import { Exposition } from './exposition.ts';
import { hostSample, INNER_INTERFACE, type HostCounters } from '../hosts/host-load.ts';
import { counterDelta, omitUnmeasured } from '../hosts/figures.ts';
import type { Connect } from './source.ts';

const HOST_CPU = 'node_cpu_seconds_total';
const PROCESS_CPU = 'process_cpu_seconds_total';
/** prom-client reports the time between the firings of a timer, which is set to this. */
const LAG_TIMER_MS = 10;

type Figures = Omit<ProbeSample, 'overMs'>;

function hostCounters(scrape: Exposition): HostCounters {
  const seconds = (mode: string): number | undefined => scrape.sum(HOST_CPU, { mode });
  const bytes = (metric: string): number | undefined =>
    scrape.offers(metric)
      ? scrape
          .rows(metric)
          .filter(({ labels }) => !INNER_INTERFACE.test(labels.device ?? ''))
          .reduce((sum, { value }) => sum + value, 0)
      : undefined;
  return {
    cores: scrape.rows(HOST_CPU).filter(({ labels }) => labels.mode === 'idle').length,
    load: scrape.sum('node_load1'),
    all: scrape.sum(HOST_CPU),
    idle: (seconds('idle') ?? NaN) + (seconds('iowait') ?? 0),
    steal: seconds('steal'),
    received: bytes('node_network_receive_bytes_total'),
    sent: bytes('node_network_transmit_bytes_total'),
  };
}

function files(open: number | undefined, limit: number | undefined): ProbeSample['files'] {
  return open === undefined ? undefined : omitUnmeasured({ open, limit });
}

/** node_exporter's own `process_` metrics are of the exporter, and say nothing about the app. */
function ofHost(before: Exposition, after: Exposition, overMs: number): Figures {
  const host = hostSample(hostCounters(before), hostCounters(after), false);
  const { cores = NaN, busy = NaN, steal = 0 } = host ?? {};
  const level = (metric: string): number => after.sum(metric) ?? NaN;
  return {
    cpuMs: Math.max(0, busy - steal) * cores * overMs,
    memory: level('node_memory_MemTotal_bytes') - level('node_memory_MemAvailable_bytes'),
    host,
    files: files(after.sum('node_filefd_allocated'), after.sum('node_filefd_maximum')),
    sockets: after.sum('node_sockstat_TCP_inuse'),
  };
}

function ofProcess(before: Exposition, after: Exposition): Figures {
  const grown = (metric: string): number | undefined => counterDelta(before.sum(metric), after.sum(metric));
  const cpuMs = 1000 * (grown(PROCESS_CPU) ?? NaN);
  const memory = after.sum('process_resident_memory_bytes');
  // Several rows are several processes, whose limits and delays do not add up.
  const single = (metric: string): number | undefined =>
    after.rows(metric).length === 1 ? after.sum(metric) : undefined;
  const [meanMs = NaN, maxMs = NaN] = ['mean', 'max'].map((which) =>
    Math.max(0, 1000 * (single(`nodejs_eventloop_lag_${which}_seconds`) ?? NaN) - LAG_TIMER_MS),
  );
  const [count, seconds] = ['count', 'sum'].map((part) => grown(`nodejs_gc_duration_seconds_${part}`));
  const used = after.sum('nodejs_heap_size_used_bytes');
  const runtime = single('nodejs_version_info') === 1 ? 'node' : single('python_info') === 1 && 'python';
  return {
    cpuMs,
    memory,
    processes:
      runtime && cpuMs >= 0 && memory !== undefined
        ? [{ pid: 0, name: runtime, cpuMs: Math.round(cpuMs), memory, maxCores: 1 }]
        : undefined,
    files: files(single('process_open_fds'), single('process_max_fds')),
    sockets: after.sum('nodejs_active_handles', { type: 'Socket' }),
    loopDelay: meanMs + maxMs >= 0 ? omitUnmeasured({ meanMs, maxMs }) : undefined,
    gc:
      count === undefined || seconds === undefined
        ? undefined
        : omitUnmeasured({ count, totalMs: 1000 * seconds }),
    heap: used === undefined ? undefined : { used },
  };
}

function named(
  series: SeriesSelector[],
  before: Exposition,
  after: Exposition,
  overMs: number,
): Figures['series'] {
  const valueOf = ({ metric, labels }: SeriesSelector): number => {
    const from = before.sum(metric, labels) ?? 0;
    const to = after.sum(metric, labels);
    return (after.isCounter(metric) ? (1000 * (counterDelta(from, to) ?? NaN)) / overMs : to) ?? NaN;
  };
  return omitUnmeasured(Object.fromEntries(series.map((selector) => [selector.text, valueOf(selector)])));
}

/** Undefined if the two scrapes are not of the same process: it restarted, or a load balancer chose another. */
export function sampleBetween(
  before: Exposition,
  after: Exposition,
  overMs: number,
  series: SeriesSelector[],
): ProbeSample | undefined {
  const [startedBefore = 0, started = 0] = [before, after].map((one) =>
    one.sum('process_start_time_seconds'),
  );
  const isReset = (after.sum(PROCESS_CPU) ?? 0) < (before.sum(PROCESS_CPU) ?? 0);
  if (isReset || Math.abs(started - startedBefore) > 0.5) return undefined;
  const figures = omitUnmeasured({
    ...(after.offers(HOST_CPU) ? ofHost(before, after, overMs) : ofProcess(before, after)),
    series: named(series, before, after, overMs),
  });
  return figures && { overMs, ...figures };
}

function checkOffers(scrape: Exposition, series: SeriesSelector[]): void {
  const missing = series.find(({ metric }) => !scrape.offers(metric));
  if (missing)
    throw new UsageError(`the endpoint has no metric ${missing.metric}`, 'correct the name after "#"');
  if (series.length > 0 || scrape.offers(PROCESS_CPU) || scrape.offers(HOST_CPU)) return;
  throw new UsageError(
    `the endpoint has neither ${PROCESS_CPU} nor ${HOST_CPU}`,
    'give the path of the metrics, such as /metrics, and name any other series after it: /metrics#queue_length',
  );
}

export const connectPrometheus: Connect<Extract<ProbeSpec, { kind: 'prometheus' }>> = (spec, context) => {
  const url = new URL(spec.url);
  let last: { scrape: Exposition; atMs: number } | undefined;
  return {
    async read() {
      const { body, atMs } = await download(url, context.signal).catch((error) => {
        throw new UsageError(
          `cannot read the metrics at ${url.host}: ${messageOf(error)}`,
          'check the address; a login goes into it as http://user:password@host/metrics',
        );
      });
      const before = last;
      const scrape = new Exposition(body);
      last = { scrape, atMs };
      if (!before) {
        checkOffers(scrape, spec.series);
        return undefined;
      }
      const sample = sampleBetween(before.scrape, scrape, Math.round(atMs - before.atMs), spec.series);
      if (!sample) context.warn('has a gap: its server restarted, or several servers answer at its address');
      return sample;
    },
  };
};

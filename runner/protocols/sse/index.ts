// Server-sent events. They are counted, and are no calls: the request that opens a stream is HTTP's.
import { formatBytes, plural } from '../../core/format.ts';
import { byName } from '../../core/maps.ts';
import type { Metric, MetricReader } from '../../core/metric.ts';
import { sumOf } from '../../core/numbers.ts';
import type { StreamSummary, Tables } from '../../core/summary.ts';
import { outlineOf, shapeOfJson } from '../common/json-format.ts';
import type { Protocol } from '../common/protocol.ts';
import type { ProtocolReport, ReportTable } from '../common/report.ts';

const BY_ROUTE = { nameFrom: 'name' } as const;
const LINE = 'Server-sent events';

const METRICS: Metric[] = [
  {
    name: 'sse.opened',
    type: 'count',
    unit: 'count',
    description: 'Streams of server-sent events that were opened',
    exported: BY_ROUTE,
  },
  {
    name: 'sse.messages',
    type: 'count',
    unit: 'messages',
    description: 'Server-sent events, without comments',
    exported: BY_ROUTE,
    chart: { panel: 'messages', line: LINE },
  },
  {
    name: 'sse.bytes',
    type: 'count',
    unit: 'bytes',
    description: "The size of server-sent events' data",
    exported: BY_ROUTE,
    chart: { panel: 'bytes', line: LINE },
  },
];

function summarize(metrics: MetricReader): Partial<Tables> {
  // A time range may hold a stream's events and not its opening.
  const names = new Set([...metrics.values('name', 'sse.opened'), ...metrics.values('name', 'sse.messages')]);
  if (names.size === 0) return {};
  const streams = byName([...names], (name) => ({
    opened: metrics.count('sse.opened', { name }),
    messages: metrics.count('sse.messages', { name }),
    bytes: metrics.count('sse.bytes', { name }),
  }));
  return { sse: { streams } };
}

function report(streams: Record<string, StreamSummary>): ProtocolReport {
  const total = (field: keyof StreamSummary): number => sumOf(Object.values(streams), (one) => one[field]);
  const table: ReportTable<StreamSummary> = {
    label: 'Event streams',
    heading: 'Stream',
    rows: Object.entries(streams),
    columns: [
      { type: 'count', title: 'Opened', value: (stream) => stream.opened },
      { type: 'count', title: 'Events', value: (stream) => stream.messages },
      { type: 'bytes', title: 'Size', value: (stream) => stream.bytes },
    ],
  };
  return {
    title: LINE,
    headline: `${plural(total('opened'), 'stream')} opened; ${plural(total('messages'), 'event')}, ${formatBytes(total('bytes'))}`,
    tables: [table],
  };
}

export const sse: Protocol = {
  name: 'sse',
  title: 'SSE',
  calls: [],
  metrics: METRICS,
  messageFormat: {
    // Heartbeats are comments, which are not noted.
    isHeartbeat: () => false,
    outline: outlineOf,
    shapeOf: shapeOfJson,
    payloadOf: () => undefined,
  },
  summarize,
  report: (tables) => tables.sse && report(tables.sse.streams),
};

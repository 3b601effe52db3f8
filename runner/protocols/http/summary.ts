// `summary.http`, and what is shown of it.
import { formatCount, listFirst, plural } from '../../core/format.ts';
import { byName } from '../../core/maps.ts';
import type { MetricReader } from '../../core/metric.ts';
import { sumOf } from '../../core/numbers.ts';
import type { RouteSummary } from '../../core/summary.ts';
import type { ProtocolReport, ReportTable } from '../common/report.ts';
import { countsByDetail } from '../common/summary.ts';

export function summarizeRoutes(metrics: MetricReader): Record<string, RouteSummary> {
  return byName(metrics.values('name', 'http.calls'), (name) => ({
    requests: metrics.count('http.calls', { name }),
    failed: metrics.count('http.errors', { name }),
    cached: metrics.count('http.cached', { name }),
    statuses: countsByDetail(metrics, 'http.calls', { name }),
    bytes: metrics.count('http.bytes', { name }),
    duration: metrics.timing('http', { name }),
  }));
}

export function reportRoutes(routes: Record<string, RouteSummary>): ProtocolReport | undefined {
  const table: ReportTable<RouteSummary> = {
    label: 'HTTP routes',
    heading: 'Route',
    rows: Object.entries(routes),
    columns: [
      { type: 'count', title: 'Requests', value: (route) => route.requests },
      { type: 'faults', title: 'Failed', value: (route) => route.failed },
      { type: 'timing', value: (route) => route.duration },
      { type: 'bytes', title: 'Size', value: (route) => route.bytes },
      { type: 'count', title: 'Cached', value: (route) => route.cached },
      { type: 'tally', title: 'Statuses', value: (route) => route.statuses },
    ],
  };
  return table.rows.length > 0 ? { title: 'HTTP', tables: [table] } : undefined;
}

/** A network error stands among the statuses, under its name. */
function isServerOrNetworkError(status: string): boolean {
  return status !== 'cancelled' && !(Number(status) < 500);
}

/** Warns of failed requests that no rule has judged, as when a protocol journey has caught them. */
export function warnOfUnjudgedErrors(metrics: MetricReader): string[] {
  const counts = new Map<string, number>();
  for (const name of metrics.values('name', 'http.errors')) {
    for (const [status, count] of Object.entries(countsByDetail(metrics, 'http.calls', { name })))
      if (isServerOrNetworkError(status)) counts.set(status, (counts.get(status) ?? 0) + count);
  }
  const judged = (detail: string): number =>
    sumOf(['failures', 'warnings', 'allowed'], (how) => metrics.count(`http.${how}`, { detail }));
  const unjudged = [...counts]
    .map(([status, count]) => ({ status, count: count - judged(status) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count || (a.status < b.status ? -1 : 1));
  if (unjudged.length === 0) return [];
  const total = sumOf(unjudged, ({ count }) => count);
  const causes = unjudged.map(({ status, count }) => `${status} (${formatCount(count)})`);
  return [`${plural(total, 'request')} met a server or network error: ${listFirst(causes)}.`];
}

// What the app did wrong on the wire. A journey sees it only as a wait that timed out, or not at all.
import type { RouteSummary } from '../model/summary.ts';
import { formatCount, plural } from '../outputs/format.ts';
import type { Totals } from './totals.ts';

const SHOWN = 3;

/** Beside the statuses, a route counts its network errors by name. */
function isTrouble(status: string): boolean {
  return status !== 'cancelled' && !(Number(status) < 500);
}

function failedRequests(http: Record<string, RouteSummary>): string[] {
  const counts = new Map<string, number>();
  for (const { failed, statuses } of Object.values(http)) {
    for (const [status, count] of failed > 0 ? Object.entries(statuses) : [])
      if (isTrouble(status)) counts.set(status, (counts.get(status) ?? 0) + count);
  }
  if (counts.size === 0) return [];
  const total = [...counts.values()].reduce((a, b) => a + b);
  const causes = [...counts]
    .sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1))
    .map(([status, count]) => `${status} (${formatCount(count)})`);
  const shown = [...causes.slice(0, SHOWN), ...(causes.length > SHOWN ? ['…'] : [])];
  return [`${plural(total, 'request')} met a server or network error: ${shown.join(', ')}.`];
}

export function troubles(totals: Totals, http: Record<string, RouteSummary>): string[] {
  const malformed = totals.count('ddp.malformed');
  return [
    ...failedRequests(http),
    ...(malformed > 0 ? [`The app sent ${plural(malformed, 'malformed DDP message')}.`] : []),
  ];
}

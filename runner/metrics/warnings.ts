// What went wrong without failing the run, and the figures that a run cannot give.
import { CALL_KINDS } from '../core/calls.ts';
import type { Timing } from '../core/summary.ts';
import { formatCount, plural } from '../core/format.ts';
import { fateOf, titleOf } from './calls.ts';
import { hasWithheld } from './samples.ts';
import type { Tables } from './tables.ts';
import type { Totals } from './totals.ts';

const SHOWN = 3;

function listed(items: string[]): string {
  return [...items.slice(0, SHOWN), ...(items.length > SHOWN ? ['…'] : [])].join(', ');
}

/** Beside the statuses, a route counts its network errors by name. */
function isTrouble(status: string): boolean {
  return status !== 'cancelled' && !(Number(status) < 500);
}

/** Those that no rule has judged, as when a protocol journey has caught them. */
function failedRequests(totals: Totals, http: Tables['http']): string[] {
  const counts = new Map<string, number>();
  for (const { failed, statuses } of Object.values(http)) {
    for (const [status, count] of failed > 0 ? Object.entries(statuses) : [])
      if (isTrouble(status)) counts.set(status, (counts.get(status) ?? 0) + count);
  }
  const judged = (detail: string): number =>
    ['failures', 'warnings', 'allowed'].reduce(
      (sum, how) => sum + totals.count(`http.${how}`, { detail }),
      0,
    );
  const others = [...counts]
    .map(([status, count]) => ({ status, count: count - judged(status) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count || (a.status < b.status ? -1 : 1));
  if (others.length === 0) return [];
  const total = others.reduce((sum, { count }) => sum + count, 0);
  const causes = others.map(({ status, count }) => `${status} (${formatCount(count)})`);
  return [`${plural(total, 'request')} met a server or network error: ${listed(causes)}.`];
}

function doubtfulCalls(totals: Totals): string[] {
  const all = CALL_KINDS.flatMap((kind) =>
    totals.values('name', `${kind}.warnings`).flatMap((name) =>
      totals.values('detail', `${kind}.warnings`, { name }).map((detail) => ({
        text: `${titleOf(kind, name)} ${fateOf(detail)}`,
        count: totals.count(`${kind}.warnings`, { name, detail }),
      })),
    ),
  ).sort((a, b) => b.count - a.count);
  const rest = all.slice(2 * SHOWN).reduce((sum, { count }) => sum + count, 0);
  return [
    ...all
      .slice(0, 2 * SHOWN)
      .map(({ text, count }) => `${text}, ${count === 1 ? 'once' : plural(count, 'time')}.`),
    ...(rest > 0 ? [`${plural(rest, 'other call')} went wrong without failing the run.`] : []),
  ];
}

function missingFigures(
  totals: Totals,
  { steps, vitals, http }: Pick<Tables, 'http' | 'steps' | 'vitals'>,
): string[] {
  const timings: [string, Timing][] = [
    ...Object.entries(steps).map(([name, { response }]): [string, Timing] => [`"${name}"`, response]),
    ...Object.entries(vitals).map(([name, timing]): [string, Timing] => [name.toUpperCase(), timing]),
    ...Object.entries(http).map(([name, { duration }]): [string, Timing] => [name, duration]),
  ];
  const withheld = timings.flatMap(([name, timing]) => (hasWithheld(timing) ? name : []));
  const untimed = totals.values('name', 'step.untimed').map((name) => `"${name}"`);
  return [
    withheld.length > 0 &&
      `Some times of ${listed(withheld)} are withheld, since pages waited for the generator's cores. Send fewer browsers at once, or use more cores.`,
    untimed.length > 0 &&
      `${plural(totals.count('step.untimed'), 'response')} of ${listed(untimed)} could not be timed: the page cannot tell when, during a think, the awaited state came. Await it before the think.`,
  ].filter((sentence) => sentence !== false);
}

export function warningsOf(totals: Totals, tables: Pick<Tables, 'http' | 'steps' | 'vitals'>): string[] {
  const malformed = totals.count('ddp.malformed');
  return [
    ...doubtfulCalls(totals),
    ...failedRequests(totals, tables.http),
    ...(malformed > 0 ? [`The app sent ${plural(malformed, 'malformed DDP message')}.`] : []),
    ...missingFigures(totals, tables),
  ];
}

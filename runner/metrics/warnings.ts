// What went wrong without failing the run, and the figures that a run cannot give.
import { listFirst, plural } from '../core/format.ts';
import type { Tables, Timing } from '../core/summary.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import { describeFailure, titleOf } from './calls.ts';
import { CALL_KINDS } from './registry.ts';
import { hasWithheld } from './samples.ts';
import type { Totals } from './totals.ts';

const CALLS_SHOWN = 6;

function doubtfulCalls(totals: Totals): string[] {
  const all = CALL_KINDS.flatMap(({ name: kind }) =>
    totals.values('name', `${kind}.warnings`).flatMap((name) =>
      totals.values('detail', `${kind}.warnings`, { name }).map((detail) => ({
        text: `${titleOf(kind, name)} ${describeFailure(detail)}`,
        count: totals.count(`${kind}.warnings`, { name, detail }),
      })),
    ),
  ).sort((a, b) => b.count - a.count);
  const rest = all.slice(CALLS_SHOWN).reduce((sum, { count }) => sum + count, 0);
  return [
    ...all
      .slice(0, CALLS_SHOWN)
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
      `Some times of ${listFirst(withheld)} are withheld, since pages waited for the generator's cores. Send fewer browsers at once, as --browsers 3 does, or use more cores.`,
    untimed.length > 0 &&
      `${plural(totals.count('step.untimed'), 'response')} of ${listFirst(untimed)} could not be timed: the page cannot tell when, during a think, the awaited state came. Await it before the think.`,
  ].filter((sentence) => sentence !== false);
}

export function warningsOf(totals: Totals, tables: Pick<Tables, 'http' | 'steps' | 'vitals'>): string[] {
  return [
    ...doubtfulCalls(totals),
    ...PROTOCOLS.flatMap((protocol) => protocol.warnings?.(totals) ?? []),
    ...missingFigures(totals, tables),
  ];
}

// The terminal's table of a run's machines.
import type { Breakdown, MachineSummary } from '../core/machines.ts';
import type { Summary } from '../core/summary.ts';
import { formatCount, formatMs, formatPercent } from '../core/format.ts';
import { table, type Paint } from './text.ts';

const MOST = 12;

function health({ state, silentSeconds, saturatedSeconds }: MachineSummary): string {
  if (state === 'lost' || state === 'silent') return state.toUpperCase();
  const problems = [
    saturatedSeconds > 0 && `saturated ${saturatedSeconds} s`,
    silentSeconds > 0 && `silent ${silentSeconds} s`,
  ];
  return problems.filter(Boolean).join(', ') || 'ok';
}

function results({ visits, response }: Breakdown): string[] {
  return [
    formatCount(visits.passed),
    formatCount(visits.failed),
    formatMs(response.p50),
    formatMs(response.p95),
  ];
}

/** Of many machines, those in trouble come first. */
export function machineTable({ machines, labels = {} }: Summary, paint: Paint): string[] {
  const all = Object.values(machines ?? {});
  if (all.length === 0) return [];
  const shown =
    all.length > MOST
      ? all.toSorted((a, b) => Number(health(a) === 'ok') - Number(health(b) === 'ok')).slice(0, MOST)
      : all;
  return table(
    [
      [
        shown.length < all.length ? `machine, ${MOST} of ${all.length}` : 'machine',
        'passed',
        'failed',
        'p50',
        'p95',
        'CPU',
        'health',
      ],
      ...shown.map((machine) => [
        machine.name,
        ...results(machine),
        formatPercent(machine.cpu.mean),
        health(machine),
      ]),
      ...Object.entries(labels)
        .slice(0, MOST)
        .map(([name, label]) => [name, ...results(label), '', '']),
    ],
    paint,
  );
}

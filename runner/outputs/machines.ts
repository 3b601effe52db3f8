// The terminal's table of a run's machines.
import type { VisitResults, MachineSummary } from '../core/machines.ts';
import type { Summary } from '../core/summary.ts';
import { formatCount, formatMs, formatPercent } from '../core/format.ts';
import { table, type Paint } from './text.ts';

const MAX_ROWS = 12;

function isHealthy({ state, silentSeconds, saturatedSeconds }: MachineSummary): boolean {
  return state !== 'lost' && state !== 'silent' && silentSeconds + saturatedSeconds === 0;
}

function health({ state, silentSeconds, saturatedSeconds }: MachineSummary): string {
  if (state === 'lost' || state === 'silent') return state.toUpperCase();
  const problems = [
    saturatedSeconds > 0 && `saturated ${saturatedSeconds} s`,
    silentSeconds > 0 && `silent ${silentSeconds} s`,
  ];
  return problems.filter(Boolean).join(', ') || 'ok';
}

function resultCells({ visits, response }: VisitResults): string[] {
  return [
    formatCount(visits.passed),
    formatCount(visits.failed),
    formatMs(response.p50),
    formatMs(response.p95),
  ];
}

/**
 * A row for each machine, and then for each label. With too many machines, the unhealthy ones come first and the
 * list is cut.
 */
export function machineTable({ machines, labels = {} }: Summary, paint: Paint): string[] {
  const all = Object.values(machines ?? {});
  if (all.length === 0) return [];
  const shown =
    all.length > MAX_ROWS
      ? all.toSorted((a, b) => Number(isHealthy(a)) - Number(isHealthy(b))).slice(0, MAX_ROWS)
      : all;
  const title = shown.length < all.length ? `machine, ${MAX_ROWS} of ${all.length}` : 'machine';
  const header = [title, 'passed', 'failed', 'p50', 'p95', 'CPU', 'health'];
  const machineRows = shown.map((machine) => [
    machine.name,
    ...resultCells(machine),
    formatPercent(machine.cpu.mean),
    health(machine),
  ]);
  const labelRows = Object.entries(labels)
    .slice(0, MAX_ROWS)
    .map(([name, label]) => [name, ...resultCells(label), '', '']);
  return table([header, ...machineRows, ...labelRows], paint);
}

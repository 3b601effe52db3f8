import type { ThresholdResult } from '../core/summary.ts';
import { formatCount, formatValue } from '../core/format.ts';
import { table, type Paint } from './text.ts';

/** The value and the margin are in the unit of the test: ms, bytes, a count or a fraction. */
export function thresholdRows(thresholds: ThresholdResult[]): string[][] {
  const rows = thresholds.map(({ metric, test, value, margin, ok, samples, withheld }) => [
    `${metric}: ${test}`,
    samples === undefined ? '–' : formatCount(samples),
    withheld ? '–' : formatValue(value),
    typeof margin === 'number' ? `${margin > 0 ? '+' : ''}${formatValue(margin)}` : '–',
    ok ? 'held' : withheld ? 'withheld' : 'failed',
  ]);
  return rows.length > 0 ? [['threshold', 'samples', 'value', 'margin', 'verdict'], ...rows] : [];
}

export function thresholdTable(thresholds: ThresholdResult[], paint: Paint): string[] {
  return table(thresholdRows(thresholds), paint, 64).map((line, row) => {
    const result = thresholds[row - 1];
    return `${!result ? ' ' : result.ok ? paint('green', '✓') : result.withheld ? paint('yellow', '?') : paint('red', '✗')} ${line}`;
  });
}

// The table of a run's thresholds.
import type { ThresholdResult } from '../core/summary.ts';
import { formatCount, formatValue } from '../core/format.ts';
import { table, type Paint } from './text.ts';

const MARKS = { held: ['green', '✓'], withheld: ['yellow', '?'], failed: ['red', '✗'] } as const;

function verdictOf({ ok, withheld }: ThresholdResult): keyof typeof MARKS {
  if (ok) return 'held';
  return withheld ? 'withheld' : 'failed';
}

/** The value and the margin are in the unit of the test: ms, bytes, a count or a fraction. */
export function thresholdRows(thresholds: ThresholdResult[]): string[][] {
  const rows = thresholds.map((result) => {
    const { metric, test, value, margin, samples, withheld } = result;
    const sign = (margin ?? 0) > 0 ? '+' : '';
    return [
      `${metric}: ${test}`,
      samples === undefined ? '–' : formatCount(samples),
      withheld ? '–' : formatValue(value),
      typeof margin === 'number' ? sign + formatValue(margin) : '–',
      verdictOf(result),
    ];
  });
  return rows.length > 0 ? [['threshold', 'samples', 'value', 'margin', 'verdict'], ...rows] : [];
}

export function thresholdTable(thresholds: ThresholdResult[], paint: Paint): string[] {
  return table(thresholdRows(thresholds), paint, 64).map((line, row) => {
    const result = thresholds[row - 1];
    if (!result) return `  ${line}`;
    const [colour, mark] = MARKS[verdictOf(result)];
    return `${paint(colour, mark)} ${line}`;
  });
}

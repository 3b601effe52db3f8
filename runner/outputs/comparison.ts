// A comparison in a terminal.
import { headline, measureCells, measureLabel, preventsPass } from '../analysis/comparison/wording.ts';
import type { Comparison, Measure } from '../core/comparison.ts';
import { remarksOf } from './outcome.ts';
import { differenceLines } from './probes.ts';
import { stripControls, table, type Paint } from './text.ts';

const FOOTNOTE = '(inconclusive) in brackets does not decide the verdict.';

/** A refused comparison gives its figures, and no verdict on any. */
export function unjudgedRows(measures: Measure[]): string[][] {
  return measureRows(measures).map((row) => row.slice(0, -2));
}

export function measureRows(measures: Measure[]): string[][] {
  const rows = measures.map((measure) => {
    const { baseline, candidate, change, interval } = measureCells(measure);
    const isAside = measure.verdict === 'inconclusive' && !measure.decides;
    return [
      measureLabel(measure),
      baseline,
      candidate,
      change,
      interval,
      isAside ? '(inconclusive)' : measure.verdict,
    ];
  });
  return [['measure', 'baseline', 'candidate', 'change', '90% interval', 'verdict'], ...rows];
}

export function footnotes(measures: Measure[]): string[] {
  return measures.some(({ verdict, decides }) => verdict === 'inconclusive' && !decides) ? [FOOTNOTE] : [];
}

/** Up to `most` measures, those that matter most, in their own order. */
export function mostImportant(measures: Measure[], most: number): Measure[] {
  const rank = (measure: Measure): number =>
    [
      preventsPass(measure),
      measure.verdict === 'improved',
      measure.decides,
      measure.statistic.startsWith('per'),
      true,
    ].indexOf(true);
  const kept = new Set(measures.toSorted((a, b) => rank(a) - rank(b)).slice(0, most));
  return measures.filter((measure) => kept.has(measure));
}

/** The table and its notes. If the comparison did not pass, its reasons are left for the run's verdict. */
export function comparisonLines(comparison: Comparison, paint: Paint, most = Infinity): string[] {
  const { measures } = comparison;
  const shown = mostImportant(measures, most);
  const isRefused = comparison.verdict === 'refused';
  const judged = isRefused ? [] : shown;
  const lines = table((isRefused ? unjudgedRows : measureRows)(shown), paint, 52).map((line, row) => {
    const measure = judged[row - 1];
    if (measure && preventsPass(measure))
      return paint(measure.verdict === 'regressed' ? 'red' : 'yellow', line);
    return measure?.verdict === 'improved' ? paint('green', line) : line;
  });
  const profileLines = Object.entries(comparison.profiles ?? {}).flatMap(([probe, difference]) =>
    differenceLines(difference).map((line) => `${stripControls(probe)}: ${line}`),
  );
  const hidden = measures.length - shown.length;
  const remarks = [
    ...(hidden > 0 ? [`… and ${hidden} more measures in summary.json`] : []),
    ...footnotes(judged),
  ];
  return [
    paint('bold', headline(comparison)),
    ...(shown.length > 0 ? lines : []),
    ...remarks.map((remark) => paint('dim', remark)),
    ...(['regressed', 'improved'].includes(comparison.verdict) ? profileLines : []),
    ...remarksOf(comparison).map((note) => `${paint('yellow', '!')} ${stripControls(note)}`),
  ];
}

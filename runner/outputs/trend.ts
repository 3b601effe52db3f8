// A trend in a terminal, and in Markdown.
import { median } from '../core/numbers.ts';
import { measureLabel } from '../analysis/comparison/wording.ts';
import {
  byReason,
  describeRuns,
  findingsOf,
  measureSummary,
  trendHeadline,
  splitByChange,
} from '../analysis/trend/wording.ts';
import { listFirst } from '../core/format.ts';
import type { Trend, TrendChange, TrendMeasure } from '../core/trend.ts';
import * as markdown from './markdown.ts';
import { type Paint, stripControls, table } from './text.ts';

const BARS = '▁▂▃▄▅▆▇█';
const MAX_BARS = 30;
/** The bars span at least this many standard deviations, so that mere noise looks flat. */
const LEAST_SPAN = 8;
/** With their sentences, more would not fit a comment on GitHub. */
const MAX_MARKDOWN_FINDINGS = 10;

/** A bar for each run, or in a long history for the median of a few. A dot is a run that lacks the measure. */
function sparkline({ values, noise }: TrendMeasure): string {
  const count = Math.min(MAX_BARS, values.length);
  const edge = (bar: number): number => Math.floor((bar * values.length) / count);
  const heights = Array.from({ length: count }, (_, bar) => {
    const present = values.slice(edge(bar), edge(bar + 1)).flatMap((value) => value ?? []);
    return present.length > 0 ? median(present) : null;
  });
  const present = heights.flatMap((height) => height ?? []);
  const lowest = Math.min(...present);
  const span = Math.max(Math.max(...present) - lowest, LEAST_SPAN * (noise ?? 0)) || 1;
  const barOf = (height: number): string => BARS[Math.round(((height - lowest) / span) * (BARS.length - 1))]!;
  return heights.map((height) => (height === null ? '·' : barOf(height))).join('');
}

function rowsOf(trend: Trend, measures: TrendMeasure[]): string[][] {
  const rows = measures.map((measure) => {
    const { first, newest, noise, changes } = measureSummary(trend, measure);
    return [measureLabel(measure), sparkline(measure), first, newest, noise, changes];
  });
  return [['measure', 'runs', 'first', 'newest', 'noise', 'changes'], ...rows];
}

function setApartSentences({ setApart }: Trend): string[] {
  return byReason(setApart).map(([reason, paths]) => {
    const count = paths.length > 3 ? ` (${paths.length} in all)` : '';
    const namesItself =
      paths.length === 1 && [' ', '/', ':'].some((next) => reason.startsWith(paths[0] + next));
    return namesItself ? reason : `${listFirst(paths)}${count}: ${reason}`;
  });
}

function markOf({ kind, direction }: TrendChange, paint: Paint): string {
  if (kind === 'jump') return paint('yellow', '?');
  return direction === 'worse' ? paint('red', '✗') : paint('green', '✓');
}

export function trendText(trend: Trend, paint: Paint): string {
  const noted = (note: string): string => `${paint('yellow', '!')} ${stripControls(note)}`;
  const findings = findingsOf(trend).map(({ place, changes, notes }) => [
    `${stripControls(place)}:`,
    ...changes.map(({ change, sentence }) => `  ${markOf(change, paint)} ${stripControls(sentence)}`),
    ...notes.map((note) => `  ${noted(note)}`),
  ]);
  const apart = setApartSentences(trend).map((sentence) => `  ${stripControls(sentence)}`);
  const about = trend.runs.length > 0 ? [paint('dim', stripControls(describeRuns(trend)))] : [];
  const parts = [
    [paint('bold', trendHeadline(trend)), ...about, ...trend.notes.map(noted)],
    ...findings,
    trend.measures.length > 0 ? table(rowsOf(trend, trend.measures), paint, 44) : [],
    apart.length > 0 ? [paint('bold', 'Set apart'), ...apart] : [],
  ];
  const paragraphs = parts.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${paragraphs.join('\n\n')}\n`;
}

export function trendMarkdown(trend: Trend): string {
  const findings = findingsOf(trend);
  const { changed, others } = splitByChange(trend);
  const apart = markdown.list(setApartSentences(trend));
  const parts = [
    `## busload trend: ${trendHeadline(trend)}`,
    markdown.text(describeRuns(trend)),
    ...markdown.list(trend.notes),
    ...findings
      .slice(0, MAX_MARKDOWN_FINDINGS)
      .flatMap(({ place, changes, notes }) => [
        `### ${markdown.text(place)}`,
        ...markdown.list(changes.map(({ sentence }) => sentence)),
        ...notes.map(markdown.text),
      ]),
    ...markdown.rest(findings.length - MAX_MARKDOWN_FINDINGS),
    ...markdown.table(rowsOf(trend, changed)),
    ...markdown.folded('Measures with no change found', markdown.table(rowsOf(trend, others))),
    ...(apart.length > 0 ? ['### Set apart', ...apart] : []),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

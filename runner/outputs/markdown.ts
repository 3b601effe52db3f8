// A summary for a pull request.
import { headline, preventsPass } from '../analysis/comparison/wording.ts';
import type { Comparison } from '../core/comparison.ts';
import type { Status, Summary } from '../core/summary.ts';
import { auditRows, disruptionRows } from './answers.ts';
import { footnotes, mostImportant, measureRows, unjudgedRows } from './comparison.ts';
import { isWorthShowing } from './diagnosis.ts';
import { formatCount, formatDuration, formatMs, formatPercent } from '../core/format.ts';
import { deliveryRows, multiplayerFacts } from './multiplayer.ts';
import { remarksOf, type CommandOutcome } from './outcome.ts';
import { visitCounts } from './summary.ts';
import { clip, stripControls } from './text.ts';
import { thresholdRows } from './thresholds.ts';

const MARKS: Record<Status, string> = { passed: '✅', failed: '❌', invalid: '⚠️', interrupted: '⏹️' };
/** A comment on GitHub holds 65,536 characters. */
const MAX_SHOWN = { rows: 50, items: 20, errors: 5, findings: 3, runs: 5, width: 400 };

/** Escapes text from a journey or an app, so that it makes no markup, link, image, mention or emoji. The word joiner cannot be seen. */
export function text(given: string): string {
  return escaped(given, MAX_SHOWN.width);
}

function escaped(given: string, width: number): string {
  return clip(stripControls(given), width)
    .replace(/[\\`*_~[\]<>|&#!$]/g, '\\$&')
    .replace(/@|#(?=\d)|:(?=\/\/|[\w+\\-]+:)|\bwww(?=\.)/gi, '$&\u2060')
    .replace(/^(\s*\d*)([-+.)])(?=\s)/, '$1\\$2');
}

export function rest(count: number): string[] {
  return count > 0 ? [`… and ${formatCount(count)} more.`] : [];
}

export function list(items: string[]): string[] {
  const lines = items.slice(0, MAX_SHOWN.items).map((item) => `- ${text(item)}`);
  return items.length > 0 ? [lines.join('\n'), ...rest(items.length - MAX_SHOWN.items)] : [];
}

/** The first row is the header. */
export function table(
  [header = [], ...rows]: string[][],
  isBold: (row: number) => boolean = () => false,
): string[] {
  if (rows.length === 0) return [];
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const body = rows
    .slice(0, MAX_SHOWN.rows)
    .map((row, index) => line(row.map((cell) => (isBold(index) ? `**${text(cell).trim()}**` : text(cell)))));
  const rule = line(header.map((_, column) => (column === 0 ? '---' : '---:')));
  return [[line(header), rule, ...body].join('\n'), ...rest(rows.length - MAX_SHOWN.rows)];
}

export function folded(title: string, parts: string[]): string[] {
  return parts.length > 0 ? [`<details><summary>${title}</summary>`, ...parts, '</details>'] : [];
}

function comparisonParts(comparison: Comparison): string[] {
  const { measures } = comparison;
  const title = `### ${headline(comparison)}`;
  const remarks = list(remarksOf(comparison));
  if (comparison.verdict === 'refused')
    return [title, ...folded('Measures', table(unjudgedRows(measures))), ...remarks];
  const telling = measures.filter((one) => preventsPass(one) || one.decides || one.verdict === 'improved');
  const shown = mostImportant(telling, MAX_SHOWN.rows);
  const others = measures.filter((one) => !shown.includes(one));
  const loud = shown.map(preventsPass);
  return [
    title,
    ...table(measureRows(shown), (row) => loud[row] ?? false),
    ...folded('Other measures', [...table(measureRows(others)), ...footnotes(others)]),
    ...remarks,
  ];
}

function diagnosisParts(summary: Summary): string[] {
  if (!isWorthShowing(summary)) return [];
  const { text: answer, findings, open } = summary.diagnosis;
  return [
    `**Diagnosis:** ${escaped(answer, 3 * MAX_SHOWN.width)}`,
    ...folded('Evidence', [
      ...findings
        .slice(0, MAX_SHOWN.findings)
        .flatMap((finding) => [text(finding.text), ...list([...finding.evidence, `Next: ${finding.next}`])]),
      ...(open.length > 0 ? ['Still open:', ...list(open)] : []),
    ]),
  ];
}

function runParts(summary: Summary): string[] {
  const { users, duration, seed, steps, thresholds, probes, errors, warnings } = summary;
  const stepRows = Object.entries(steps).map(([name, { passed, failed, response }]) => [
    name,
    ...[passed, failed].map(formatCount),
    ...[response.p50, response.p95, response.p99, response.max].map(formatMs),
  ]);
  const probeRows = Object.entries(probes).map(([name, { cpu, cpuMsPerVisit }]) => [
    name,
    ...[cpu.mean, cpu.max].map(formatPercent),
    formatMs(cpuMsPerVisit),
  ]);
  const causes = errors
    .slice(0, MAX_SHOWN.errors)
    .map(
      ({ count, message, step }) => `${formatCount(count)}× ${step ? `in step "${step}": ` : ''}${message}`,
    );
  return [
    text(
      `Visits: ${visitCounts(summary)}; ${formatCount(users.peak)} at once, in ${formatDuration(duration)}; seed ${seed}.`,
    ),
    ...diagnosisParts(summary),
    ...table(thresholdRows(thresholds), (row) => !thresholds[row]?.ok),
    ...table(auditRows(summary)),
    ...table(disruptionRows(summary)),
    ...table([['step', 'passed', 'failed', 'p50', 'p95', 'p99', 'max'], ...stepRows]),
    ...table(deliveryRows(summary)),
    ...list(multiplayerFacts(summary).map(([label, fact]) => `${label}: ${fact}`)),
    ...table([['probe', 'mean CPU', 'max CPU', 'CPU a visit'], ...probeRows]),
    ...list([...causes, ...warnings]),
  ];
}

export function renderMarkdown({ status, reasons, runs, comparison }: CommandOutcome): string {
  const ofRuns = runs
    .slice(0, MAX_SHOWN.runs)
    .flatMap((run, index) =>
      runs.length > 1
        ? folded(`Run ${index + 1}: ${run.status}`, runParts(run))
        : ['### The run', ...runParts(run)],
    );
  const parts = [
    `## ${MARKS[status]} busload: ${status}`,
    ...list(reasons),
    ...(comparison ? comparisonParts(comparison) : []),
    ...ofRuns,
    ...rest(runs.length - MAX_SHOWN.runs),
  ];
  return `${parts.join('\n\n')}\n`;
}

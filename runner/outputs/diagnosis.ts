// The diagnosis in a terminal.
import stringWidth from 'string-width';
import type { FindingKind } from '../core/diagnosis.ts';
import type { Summary } from '../core/summary.ts';
import { stripControls, type Paint } from './text.ts';

const LABEL_WIDTH = 11;
const WIDTH = 88;
/** Short labels for the kinds of finding whose names are too long. */
const LABELS: Partial<Record<FindingKind, string>> = {
  'missing-index': 'index',
  'hot-function': 'function',
  'large-subscription': 'publishing',
  'blocking-call': 'blocking',
  'hot-process': 'process',
  'reconnect-storm': 'storm',
  'delivery-lag': 'lag',
  'response-drift': 'drift',
  'memory-drift': 'drift',
  'kept-sessions': 'sessions',
};

/** Breaks at spaces. Later lines begin below the first one's text, after its `mark`. */
function wrapped(text: string, mark = ''): string[] {
  const lines: string[] = [];
  for (const word of stripControls(text).split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && stringWidth(`${last} ${word}`) <= WIDTH)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(`${last === undefined ? mark : ' '.repeat(mark.length)}${word}`);
  }
  return lines;
}

/** Whether to show the diagnosis. Someone who sends a single visit has not asked why the app is slow. */
export function isWorthShowing({ diagnosis, visits }: Summary): boolean {
  return visits.started > 1 || diagnosis.bottleneck !== 'unknown' || diagnosis.findings.length > 0;
}

export function diagnosisLines(summary: Summary, paint: Paint): string[] {
  if (!isWorthShowing(summary)) return [];
  const { text, findings, open } = summary.diagnosis;
  const labelled = (label: string, lines: string[]): string[] =>
    lines.map(
      (line, at) => (at === 0 ? paint('dim', label.padEnd(LABEL_WIDTH)) : ' '.repeat(LABEL_WIDTH)) + line,
    );
  const isNew = (sentence: string): boolean => !text.includes(sentence);
  return [
    ...labelled(
      'diagnosis',
      wrapped(text).map((line) => paint('bold', line)),
    ),
    ...findings.flatMap((finding) =>
      labelled(LABELS[finding.kind] ?? finding.kind, [
        ...[finding.text].filter(isNew).flatMap((sentence) => wrapped(sentence)),
        ...finding.evidence.filter(isNew).flatMap((sentence) => wrapped(sentence, '- ')),
        ...wrapped(finding.next, '→ '),
      ]),
    ),
    ...labelled(
      'unsettled',
      open.flatMap((sentence) => wrapped(sentence)),
    ),
  ];
}

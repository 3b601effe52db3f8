// How a comparison reads, on every screen. The dashboard's page uses this too.
import type { Comparison, Look, Measure, Subject, Unit } from '../../core/comparison.ts';
import { formatBytes, formatCount, formatDuration, formatMs, plural } from '../../core/format.ts';

const NONE = '–';

/** A measure's name as it would be written in a threshold, and so in --only or --tolerance. */
export function subjectLabel({ metric, tags }: Subject): string {
  const written = Object.entries(tags).map(
    ([tag, value]) => `${tag}:${/[,}"]|^\s|\s$/.test(value) ? JSON.stringify(value) : value}`,
  );
  return written.length > 0 ? `${metric}{${written.join(',')}}` : metric;
}

export function measureLabel(measure: Subject & Pick<Measure, 'statistic'>): string {
  return `${subjectLabel(measure)}: ${measure.statistic}`;
}

const FORMATS: Record<Unit, (value: number) => string> = {
  ms: formatMs,
  score: (value) => String(Number(value.toFixed(3))),
  fraction: (value) => `${Number((100 * value).toFixed(value < 0.01 ? 2 : 1))}%`,
  perSecond: (value) => `${Number(value.toPrecision(3))}/s`,
  messages: formatCount,
  bytes: (value) => formatBytes(Math.max(value, 0)),
};

function signed(amount: number, text: string): string {
  return /[1-9]/.test(text) ? `${amount < 0 ? '-' : '+'}${text}` : text;
}

/** A difference from the baseline: in points for a rate, as a share where there is one, and else in its unit. */
function formatChange({ unit, baseline }: Measure, amount: number): string {
  const size = Math.abs(amount);
  if (unit === 'fraction') return signed(amount, `${(100 * size).toFixed(1)} pt`);
  if (!baseline) return signed(amount, FORMATS[unit](size));
  return signed(amount, `${formatCount(Math.round((100 * size) / baseline))}%`);
}

export function measureCells(
  measure: Measure,
): Record<'baseline' | 'candidate' | 'change' | 'interval', string> {
  const { baseline, candidate, interval, unit, beyondMs } = measure;
  const beyond = beyondMs === undefined ? '' : ` over ${formatMs(beyondMs)}`;
  return {
    baseline: baseline === null ? NONE : FORMATS[unit](baseline),
    candidate: candidate === null ? NONE : FORMATS[unit](candidate) + beyond,
    change: baseline === null || candidate === null ? NONE : formatChange(measure, candidate - baseline),
    interval: interval ? interval.map((end) => formatChange(measure, end)).join(' to ') : NONE,
  };
}

/** Why a measure does not pass. */
export function measureSentence(measure: Measure): string {
  const { baseline, candidate, change, interval } = measureCells(measure);
  const { verdict, note, samples } = measure;
  if (measure.candidate === null)
    return `${subjectLabel(measure)} is missing from the candidate; the baseline has ${plural(samples.baseline, 'sample')}.`;
  if (measure.baseline === null)
    return `${subjectLabel(measure)} is new, so it has nothing to be compared with.`;
  const range = measure.interval ? `; 90% interval ${interval}` : '';
  const what = `${baseline} → ${candidate} (${change}${range})${note ? `; ${note}` : ''}`;
  return `${measureLabel(measure)} ${verdict === 'inconclusive' ? 'is inconclusive' : verdict}, ${what}.`;
}

/** A measure that is still open, in a few words. */
export function openPhrase(measure: Measure): string {
  const { change, interval } = measureCells(measure);
  const state = measure.note ?? (measure.interval ? `${change}, within ${interval}` : 'too little data');
  return `${measureLabel(measure)} (${state})`;
}

const ENDS: Record<NonNullable<Look['ends']>, string> = {
  regressed: 'a regression is clear',
  decided: 'every measure is decided',
  unfit: 'the builds cannot be compared',
};

/** What a run with --max-duration has found so far. `most` is how many open measures to name. */
export function lookSentence({ second, open, openCount, ends }: Look, most: number): string {
  if (ends) return `The load ended after ${formatDuration((second + 1) * 1000)}: ${ENDS[ends]}.`;
  if (openCount === 0) return 'Every measure is decided so far. The run goes on until --duration.';
  const named = open.slice(0, most);
  const more = openCount > named.length ? `; and ${openCount - named.length} more` : '';
  return `Still open: ${named.join('; ')}${more}.`;
}

/** Whether it is a reason for the comparison not to pass. */
export function preventsPass({ verdict, decides }: Measure): boolean {
  return verdict === 'regressed' || (verdict === 'inconclusive' && decides);
}

export function headline({ verdict, measures, paired, runs }: Comparison): string {
  const counts = (['regressed', 'improved', 'same', 'inconclusive'] as const).flatMap((word) => {
    const count = measures.filter((measure) => measure.verdict === word).length;
    return count > 0 ? `${count} ${word}` : [];
  });
  const sides = paired
    ? `the old build, in ${plural(runs.candidate, 'run')}`
    : `the baseline, ${plural(runs.candidate, 'run')} against ${runs.baseline}`;
  return `Compared with ${sides}: ${verdict}${counts.length > 0 && verdict !== 'refused' ? ` (${counts.join(', ')})` : ''}`;
}

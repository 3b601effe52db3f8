// How a comparison reads, on every screen. The dashboard's page uses this too.
import type { Comparison, Measure, Subject, Unit } from '../../core/comparison.ts';
import { formatBytes, formatCount, formatMs, plural } from '../../core/format.ts';

const NONE = '–';

/** A measure's name as it would be written in a threshold, and so in --only or --tolerance. */
export function subjectLabel({ metric, tags }: Subject): string {
  const written = Object.entries(tags).map(
    ([tag, value]) => `${tag}:${/[,}"]|^\s|\s$/.test(value) ? JSON.stringify(value) : value}`,
  );
  return written.length > 0 ? `${metric}{${written.join(',')}}` : metric;
}

export function measureLabel(measure: Measure): string {
  return `${subjectLabel(measure)}: ${measure.statistic}`;
}

const FORMATS: Record<Unit, (value: number) => string> = {
  ms: formatMs,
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
  const { baseline, candidate, interval, unit } = measure;
  return {
    baseline: baseline === null ? NONE : FORMATS[unit](baseline),
    candidate: candidate === null ? NONE : FORMATS[unit](candidate),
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
  return `Compared with ${sides}: ${verdict}${counts.length > 0 ? ` (${counts.join(', ')})` : ''}`;
}

// A threshold's figures with their units.
import { formatBytes, formatCount, formatMs, formatValue } from '../../../runner/core/format.ts';
import type { Aggregate, Operator, Threshold } from '../../../runner/core/plan.ts';
import { metricNamed } from '../../../runner/metrics/registry.ts';

const AGGREGATES: Record<Extract<Aggregate, string>, string> = {
  avg: 'mean',
  min: 'lowest',
  max: 'highest',
  med: 'median',
  count: 'count',
  perSecond: 'rate',
  rate: 'share',
};
const OPERATORS: Record<Operator, string> = {
  '<': 'under',
  '<=': 'at most',
  '>': 'over',
  '>=': 'at least',
  '==': 'exactly',
  '!=': 'other than',
};

function formatOf({ metric, aggregate }: Threshold): (value: number) => string {
  const plain = (value: number): string =>
    value < 100 ? String(Number(value.toPrecision(3))) : formatCount(value);
  if (aggregate === 'perSecond') return (value) => `${plain(value)}/s`;
  if (aggregate === 'count' || aggregate === 'rate') return plain;
  const unit = metricNamed(metric)?.unit;
  if (unit === 'percent') return (value) => `${plain(value)}%`;
  if (unit === 'bytes') return formatBytes;
  return unit === 'ms' ? formatMs : plain;
}

/** A threshold's value with its unit, or in full if rounding would make it look like the limit. */
export function readingOf(value: number | null, threshold: Threshold | undefined): string {
  if (value === null || !threshold) return formatValue(value);
  const format = formatOf(threshold);
  const isBlurred = value !== threshold.limit && format(value) === format(threshold.limit);
  return isBlurred ? formatValue(value) : format(value);
}

/** Such as `The p95 of step “submit” was 832 ms, and had to be under 500 ms.` */
export function missSentence(value: number, threshold: Threshold): string {
  const { aggregate, metric, tags, operator, limit } = threshold;
  const figure = typeof aggregate === 'string' ? AGGREGATES[aggregate] : `p${aggregate.percentile}`;
  const named = Object.values(tags).map((tag) => `“${tag}”`);
  const subject = metric === 'step' && named.length === 0 ? 'all steps' : [metric, ...named].join(' ');
  return `The ${figure} of ${subject} was ${readingOf(value, threshold)}, and had to be ${OPERATORS[operator]} ${formatOf(threshold)(limit)}.`;
}

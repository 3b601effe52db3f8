import type { JSX } from 'preact';
import type { Threshold } from '../../../runner/core/plan.ts';
import type { ThresholdResult } from '../../../runner/core/summary.ts';
import { formatBytes, formatCount, formatMs, formatValue, plural } from '../../../runner/core/format.ts';
import { metricNamed } from '../../../runner/metrics/registry.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { Icon, type Tone } from '../parts/icon.tsx';

function toneOf({ ok, value, withheld }: ThresholdResult, finished: boolean): { tone: Tone; label: string } {
  if (ok) return { tone: 'good', label: 'met' };
  if (withheld) return { tone: 'warn', label: 'withheld' };
  // Having no data fails only at the end.
  return value === null && !finished
    ? { tone: 'plain', label: 'waiting' }
    : { tone: 'bad', label: 'not met' };
}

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
function readingOf(value: number | null, threshold: Threshold | undefined): string {
  if (value === null || !threshold) return formatValue(value);
  const format = formatOf(threshold);
  const isBlurred = value !== threshold.limit && format(value) === format(threshold.limit);
  return isBlurred ? formatValue(value) : format(value);
}

export function Thresholds(): JSX.Element | null {
  const {
    finished,
    thresholds: planned,
    summary: { thresholds },
  } = useRun().view;
  if (thresholds.length === 0) return null;
  const met = thresholds.filter(({ ok }) => ok).length;
  const note = `${formatCount(met)} of ${formatCount(thresholds.length)} met${finished ? '' : ' so far'}`;
  return (
    <Block title="Thresholds" note={note} whole class="thresholds">
      <ul aria-label="Thresholds">
        {thresholds.map((threshold, index) => {
          const verdict = toneOf(threshold, finished);
          return (
            <li key={index}>
              <Icon {...verdict} />
              <code>
                {threshold.metric}: {threshold.test}
              </code>
              <span class={verdict.tone === 'bad' ? 'fault' : ''}>
                {threshold.withheld ? 'withheld' : readingOf(threshold.value, planned[index])}
                {threshold.samples ? (
                  <span class="note"> from {plural(threshold.samples, 'sample')}</span>
                ) : null}
              </span>
            </li>
          );
        })}
      </ul>
    </Block>
  );
}

// A histogram as bars, on an axis of decades.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Histogram } from '../../../runner/metrics/histogram.ts';
import { formatCount, formatMs, plural } from '../../../runner/core/format.ts';
import type { Trace } from './series-style.ts';
import { Figure } from './plot.tsx';
import { along, logScale, type Scale, valueScale } from './scale.ts';

const BARS = 40;

function barsOf(histogram: Histogram): { x: Scale; y: Scale; traces: Trace[] } {
  const x = logScale(histogram.min, histogram.max);
  const ratio = x.max / x.min;
  const samples = Array.from({ length: BARS }, (_, bar) => ({
    x: x.min * ratio ** ((bar + 0.5) / BARS),
    y: 0,
  }));
  const { buckets } = histogram.data();
  for (let at = 0; at < buckets.length; at += 2) {
    const bar = Math.floor((BARS * Math.log(Math.max(x.min, buckets[at]!) / x.min)) / Math.log(ratio));
    samples[Math.min(BARS - 1, bar)]!.y += buckets[at + 1]!;
  }
  const y = valueScale(0, Math.max(3, ...samples.map((sample) => sample.y)), formatCount);
  return { x, y, traces: [{ colour: '--series-0', mark: { kind: 'bars' }, samples }] };
}

export function Distribution({ histogram }: { histogram: Histogram }): JSX.Element {
  const chart = useMemo(() => barsOf(histogram), [histogram]);
  const { count, min, p50, p95, max } = histogram.timing();
  const label = `${plural(count, 'response')} from ${formatMs(min)} to ${formatMs(max)}, half within ${formatMs(p50)}`;
  return (
    <Figure title="Distribution" xTitle="" label={label} {...chart}>
      {Object.entries({ p50, p95 }).map(([name, ms]) => (
        <span
          key={name}
          class={`post ${name === 'p95' ? 'after' : ''}`}
          style={{ left: along(chart.x, ms ?? 0) }}
          data-label={name}
        />
      ))}
    </Figure>
  );
}

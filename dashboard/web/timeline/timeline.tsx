// The stacked charts, with the time axis and the cursor that they share.
import type { ComponentChildren, JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { RunView } from '../../../runner/model/view.ts';
import { type Axis, type Band, formatSecond, middleOf, toAxis, toBands } from './axis.ts';
import { type Bucket, type Percentile, toBuckets } from './buckets.ts';
import { GUTTER_PX } from './draw.ts';
import { LegendItem } from './legend.tsx';
import { type Panel, peakOf, type Series, toPanels } from './panels.ts';
import { Plot } from './plot.tsx';

const PERCENTILES: Percentile[] = ['p50', 'p95', 'max'];
const BAND_NAMES: [Band['kind'], string][] = [
  ['warm-up', 'warm-up'],
  ['saturated', 'generator saturated'],
];

function along(axis: Axis, second: number): string {
  return `${(100 * second) / axis.end}%`;
}

function describeSpan({ second, seconds }: Bucket): string {
  const from = formatSecond(second);
  return seconds === 1 ? `at ${from}` : `peaks from ${from} to ${formatSecond(second + seconds)}`;
}

/** What a screen reader says at the cursor. */
function describeBucket(bucket: Bucket, panels: Panel[]): string {
  const readings = panels.flatMap(({ series, format }) =>
    series.flatMap(({ name, value }) => {
      const reading = value(bucket);
      return reading === undefined ? [] : `${name} ${format(reading)}`;
    }),
  );
  return `${describeSpan(bucket)}: ${readings.join(', ')}${bucket.saturated ? ', generator saturated' : ''}`;
}

interface RowProps {
  panel: Panel;
  buckets: Bucket[];
  axis: Axis;
  bands: Band[];
  cursor: Bucket | undefined;
  /** Controls beside the title. */
  children: ComponentChildren;
}

function Row({ panel, buckets, axis, bands, cursor, children }: RowProps): JSX.Element {
  const [choices, setChoices] = useState(new Map<string, boolean>());
  const isShown = (series: Series): boolean => choices.get(series.id) ?? !series.spare;
  const drawn = useMemo(() => ({ ...panel, series: panel.series.filter(isShown) }), [panel, choices]);
  const peaks = useMemo(() => panel.series.map((series) => peakOf(series, buckets)?.value), [panel, buckets]);
  return (
    <div class={`panel panel-${panel.id}`}>
      <div class="panel-head">
        <div class="panel-title">
          <h3>{panel.title}</h3>
          {children}
        </div>
        <div class="legend">
          {panel.series.map((series, index) => (
            <LegendItem
              key={series.id}
              series={series}
              reading={panel.format((cursor ? series.value(cursor) : peaks[index]) ?? null)}
              shown={isShown(series)}
              onToggle={() => setChoices(new Map(choices).set(series.id, !isShown(series)))}
            />
          ))}
        </div>
      </div>
      <div class="plot">
        <div class="track">
          {bands.map(({ kind, from, to }) => (
            <span
              key={`${kind}${from}`}
              class={`band ${kind}`}
              style={{ left: along(axis, from), width: along(axis, to - from) }}
            />
          ))}
          {cursor && <span class="cursor" style={{ left: along(axis, middleOf(cursor)) }} />}
        </div>
        <Plot panel={drawn} buckets={buckets} axis={axis} />
      </div>
    </div>
  );
}

export function Timeline({ view }: { view: RunView }): JSX.Element {
  const [percentile, setPercentile] = useState<Percentile>('p95');
  const [cursorIndex, setCursorIndex] = useState(-1);
  const buckets = useMemo(() => toBuckets(view.timeline), [view]);
  const axis = useMemo(() => toAxis(view), [view]);
  const panels = useMemo(() => toPanels(view, buckets, percentile), [view, buckets, percentile]);
  const bands = toBands(view, buckets, axis);
  const cursor = buckets[cursorIndex];

  function follow(event: PointerEvent): void {
    const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const at = (axis.end * (event.clientX - left - GUTTER_PX)) / (width - GUTTER_PX);
    setCursorIndex(buckets.findIndex(({ second, seconds }) => at >= second && at < second + seconds));
  }

  return (
    <section class="card timeline" style={{ '--gutter': `${GUTTER_PX}px` }}>
      <header>
        <h2>Timeline</h2>
        <p class="note" data-testid="cursor">
          {cursor ? describeSpan(cursor) : 'legends show peaks'}
        </p>
        <ul class="key note">
          {BAND_NAMES.filter(([kind]) => bands.some((band) => band.kind === kind)).map(([kind, name]) => (
            <li key={kind}>
              <span class={`band ${kind}`} /> {name}
            </li>
          ))}
        </ul>
      </header>
      <input
        type="range"
        class="unseen"
        aria-label="Time cursor"
        aria-valuetext={cursor && describeBucket(cursor, panels)}
        max={Math.max(0, buckets.length - 1)}
        value={Math.max(0, cursorIndex)}
        onFocus={() => setCursorIndex(cursor ? cursorIndex : buckets.length - 1)}
        onInput={(event) => setCursorIndex(event.currentTarget.valueAsNumber)}
        onBlur={() => setCursorIndex(-1)}
      />
      <div
        class="stack"
        onPointerDown={follow}
        onPointerMove={follow}
        // A finger leaves as soon as it lifts, which is when its owner starts to read.
        onPointerLeave={(event) => event.pointerType !== 'touch' && setCursorIndex(-1)}
      >
        {panels.map((panel) => (
          <Row key={panel.id} panel={panel} buckets={buckets} axis={axis} bands={bands} cursor={cursor}>
            {panel.id === 'steps' && (
              <div class="switch" role="group" aria-label="Percentile">
                {PERCENTILES.map((one) => (
                  <button
                    key={one}
                    type="button"
                    aria-pressed={one === percentile}
                    onClick={() => setPercentile(one)}
                  >
                    {one}
                  </button>
                ))}
              </div>
            )}
          </Row>
        ))}
        <div class="axis note" aria-hidden="true">
          {axis.ticks.map((second) => (
            <span key={second} style={{ left: along(axis, second) }}>
              {formatSecond(second)}
            </span>
          ))}
        </div>
      </div>
    </section>
  );
}

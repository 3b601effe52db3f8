// A run's charts over time, with their switches and their legend.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Point, Range, RunView } from '../../../runner/core/view.ts';
import { formatSecond, type Scale, timeScale } from '../charts/scale.ts';
import { endOf, useRun } from '../data/shown.ts';
import { Block, RangeContext } from '../parts/block.tsx';
import type { Choice } from '../parts/inputs.tsx';
import { type Panel, toBuckets, widthOf } from './lines.ts';
import { mainPanels, type PanelContext } from './panels.ts';
import { RangeForm, RangeNote } from './range.tsx';
import { describeAt, StackedChart } from './stacked-chart.tsx';
import { type Band, Stack } from './stack.tsx';

export const MAX_BUCKETS = 400;
const SHORTEST_LIVE_SECONDS = 30;
/** A live chart looks this far ahead, to show what the plan has in store. */
const AHEAD_SECONDS = 60;

const BAND_NAMES: [Band['kind'], string][] = [
  ['warm-up', 'warm-up'],
  ['saturated', 'generator saturated'],
  ['profiled', 'CPU profiled'],
];

export function axisOf(view: RunView, range: Range | undefined): Scale {
  if (range) return timeScale(range.from, range.to);
  const end = endOf(view);
  if (view.finished) return timeScale(0, Math.max(1, end));
  const ahead = Math.min((view.plannedMs ?? 0) / 1000, end + AHEAD_SECONDS);
  return timeScale(0, Math.max(end, ahead, SHORTEST_LIVE_SECONDS), true);
}

export function bandsOf({ warmupMs }: RunView, buckets: Point[]): Band[] {
  const bands: Band[] =
    warmupMs / 1000 > (buckets[0]?.second ?? 0) ? [{ kind: 'warm-up', from: 0, to: warmupMs / 1000 }] : [];
  for (const kind of ['saturated', 'profiled'] as const) {
    for (const { second, seconds } of buckets.filter((bucket) => bucket[kind])) {
      const last = bands.at(-1);
      if (last?.kind === kind && last.to === second) last.to += seconds;
      else bands.push({ kind, from: second, to: second + seconds });
    }
  }
  return bands;
}

/** The state of a stack's switches. The function changes when one of them does. */
export function useChoices(): PanelContext['choose'] {
  const [values, setValues] = useState<Record<string, string>>({});
  return useMemo(
    () =>
      <Option extends string>(
        label: string,
        options: readonly Option[],
        first = options[0]!,
      ): Choice<Option> => ({
        label,
        options,
        value: options.find((option) => option === values[label]) ?? first,
        onChange: (option) => setValues({ ...values, [label]: option }),
      }),
    [values],
  );
}

export function describeBuckets(buckets: Point[]): string {
  const seconds = widthOf(buckets);
  const wide =
    seconds > 1 ? ` A point is ${formatSecond(seconds)}: its highest time and, pale, its highest rate.` : '';
  return `Drag to choose a range. Legends show peaks.${wide}`;
}

export function Key({ bands }: { bands: Band[] }): JSX.Element {
  return (
    <div class="key note">
      {BAND_NAMES.filter(([kind]) => bands.some((band) => band.kind === kind)).map(([kind, name]) => (
        <p key={kind}>
          <span class={`band ${kind}`} /> {name}
        </p>
      ))}
    </div>
  );
}

interface ChartsProps {
  /** Names the cursor. */
  label: string;
  panelsOf: (context: PanelContext) => Panel[];
}

function useCharts(panelsOf: ChartsProps['panelsOf']): {
  x: Scale;
  buckets: Point[];
  bands: Band[];
  panels: Panel[];
} {
  const { view, range } = useRun();
  const choose = useChoices();
  return useMemo(() => {
    const x = axisOf(view, range);
    const buckets = toBuckets(view.timeline, range, MAX_BUCKETS);
    const panels = panelsOf({ view, buckets, range: { from: x.min, to: x.max }, choose });
    return { x, buckets, bands: bandsOf(view, buckets), panels };
  }, [view, range?.from, range?.to, choose]);
}

function Panels({
  label,
  x,
  buckets,
  bands,
  panels,
}: ReturnType<typeof useCharts> & { label: string }): JSX.Element {
  return (
    <Stack
      label={label}
      describe={(span) =>
        `${describeAt(panels, span)}${(span as Point).saturated ? '. Generator saturated' : ''}`
      }
      x={x}
      stops={buckets}
      bands={bands}
      marks={useRun().view.marks}
    >
      {panels.map((panel) => (
        <StackedChart key={panel.id} panel={panel} />
      ))}
    </Stack>
  );
}

/** A section's own charts. Draws nothing when there are none. */
export function Charts({ label, panelsOf }: ChartsProps): JSX.Element | null {
  const { range } = useRun();
  const charts = useCharts(panelsOf);
  if (charts.panels.length === 0) return null;
  return (
    // Charts come from the points, and so follow a range at once.
    <RangeContext.Provider value={range}>
      <Block title="Over time" class="charts">
        <Panels label={label} {...charts} />
      </Block>
    </RangeContext.Provider>
  );
}

/** The charts of the first screen. */
export function Timeline(): JSX.Element {
  const { view, range } = useRun();
  const charts = useCharts(mainPanels);
  return (
    <section class="timeline" aria-label="Timeline">
      <header>
        <h3 class="unseen">Timeline</h3>
        <p class="note hint">{describeBuckets(charts.buckets)}</p>
        <Key bands={charts.bands} />
        <RangeForm range={range} endSecond={endOf(view)} />
      </header>
      <RangeNote />
      <Panels label="Time cursor" {...charts} />
    </section>
  );
}

/** What the timeline's numbered flags stand for. */
export function Marks(): JSX.Element | null {
  const { marks } = useRun().view;
  if (marks.length === 0) return null;
  return (
    <Block title="On the timeline" whole>
      <ol class="marks" aria-label="Marks">
        {marks.map(({ kind, second, text }, index) => (
          <li key={index}>
            <span class={`flag mark-${kind}`}>{index + 1}</span>{' '}
            <span class="note">{formatSecond(Math.floor(second))}</span>{' '}
            {kind === 'note' ? <q>{text}</q> : text}
          </li>
        ))}
      </ol>
    </Block>
  );
}

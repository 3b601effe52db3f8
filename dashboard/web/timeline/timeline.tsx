// A run's charts over time, with their switches and their legend.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Point, Range, RunView } from '../../../runner/core/view.ts';
import { formatSecond, type Scale, timeScale } from '../charts/scale.ts';
import { endOf } from '../data/shown.ts';
import type { Choice } from '../parts/inputs.tsx';
import { toBuckets, widthOf } from './lines.ts';
import { mainPanels, type PanelContext, serverPanels } from './panels.ts';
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
    seconds > 1
      ? `; a point is ${formatSecond(seconds)}, with its highest time and, pale, its highest rate`
      : '';
  return `drag to choose a range; legends show peaks${wide}`;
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

export function Timeline({ view, range }: { view: RunView; range: Range | undefined }): JSX.Element {
  const choose = useChoices();
  const [isWhole, setWhole] = useState(false);
  const { x, buckets, main, more } = useMemo(() => {
    const x = axisOf(view, range);
    const buckets = toBuckets(view.timeline, range, MAX_BUCKETS);
    const context = { view, buckets, range: { from: x.min, to: x.max }, choose };
    return { x, buckets, main: mainPanels(context), more: serverPanels(context) };
  }, [view, range?.from, range?.to, choose]);
  const panels = isWhole ? [...main, ...more] : main;
  const bands = bandsOf(view, buckets);
  return (
    <section class="card timeline">
      <header>
        <h2>Timeline</h2>
        <p class="note hint">{describeBuckets(buckets)}</p>
        <div class="tools">
          <Key bands={bands} />
        </div>
      </header>
      <Stack
        label="Time cursor"
        describe={(span) =>
          `${describeAt(panels, span)}${(span as Point).saturated ? '. Generator saturated' : ''}`
        }
        x={x}
        stops={buckets}
        bands={bands}
        marks={view.marks}
      >
        {panels.map((panel) => (
          <StackedChart key={panel.id} panel={panel} />
        ))}
      </Stack>
      {more.length > 0 && (
        <button
          type="button"
          class="disclosure more"
          aria-expanded={isWhole}
          onClick={() => setWhole(!isWhole)}
        >
          More of the servers: {more.map(({ title }) => title).join(' · ')}
        </button>
      )}
      {view.marks.length > 0 && (
        <ol class="marks" aria-label="Marks" tabIndex={0}>
          {view.marks.map(({ kind, second, text }, index) => (
            <li key={index}>
              <span class={`flag mark-${kind}`}>{index + 1}</span>{' '}
              <span class="note">{formatSecond(Math.floor(second))}</span>{' '}
              {kind === 'note' ? <q>{text}</q> : text}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}

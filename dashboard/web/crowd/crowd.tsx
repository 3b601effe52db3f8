// Response times against time, against users and against a server's CPU.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { lineKey } from '../../../runner/metrics/chart-points.ts';
import type { Point } from '../../../runner/core/view.ts';
import { formatCount, formatMs, formatPercent, plural } from '../../../runner/core/format.ts';
import { LegendItem } from '../charts/legend.tsx';
import { type SeriesStyle, pointsStyle } from '../charts/series-style.ts';
import { Figure } from '../charts/plot.tsx';
import { type Format, formatRoundMs, valueScale } from '../charts/scale.ts';
import { useRun } from '../data/shown.ts';
import { Block, RangeContext } from '../parts/block.tsx';
import { Menu } from '../parts/inputs.tsx';
import { namesOf, toBuckets, widthOf } from '../timeline/lines.ts';
import { Stack } from '../timeline/stack.tsx';
import { axisOf, bandsOf, MAX_BUCKETS } from '../timeline/timeline.tsx';
import { describeHeat, Heat } from './heat.tsx';

const HEAT_COLUMNS = 160;
const ALL_STEPS = lineKey('all', 'steps');
const SOUND = pointsStyle(0, 'pale');
/** The style of seconds in which the generator was saturated, whose times are partly busload's own. */
const SATURATED: SeriesStyle = {
  colour: '--warn',
  mark: { kind: 'points', shape: 'triangle', loose: 'pale' },
};

interface ScatterProps {
  title: string;
  xTitle: string;
  buckets: Point[];
  /** The keys of the level along the bottom, and of the response. */
  level: string;
  step: string;
  format: Format;
  floor: number;
}

function Scatter({ title, xTitle, buckets, level, step, format, floor }: ScatterProps): JSX.Element {
  const chart = useMemo(() => {
    const dots = buckets.flatMap(({ levels, spreads, saturated }) => {
      const x = levels[level]?.[0];
      const y = spreads[step]?.[1];
      return x === undefined || y === undefined ? [] : { x, y, saturated };
    });
    const slowest = dots.toSorted((a, b) => b.y - a.y)[0];
    return {
      x: valueScale(0, Math.max(floor, ...dots.map(({ x }) => x)), format, 6),
      y: valueScale(0, Math.max(30, slowest?.y ?? 0), formatRoundMs, 5),
      traces: [SOUND, SATURATED].map((seriesStyle) => ({
        ...seriesStyle,
        samples: dots.filter(({ saturated }) => saturated === (seriesStyle === SATURATED)),
      })),
      label: slowest
        ? `${plural(dots.length, 'point')}, the slowest ${formatMs(slowest.y)} at ${format(slowest.x)}`
        : 'no data',
    };
  }, [buckets, level, step]);
  const head = !!chart.traces[1]?.samples.length && (
    <LegendItem name="generator saturated" seriesStyle={SATURATED} />
  );
  return <Figure title={title} xTitle={xTitle} head={head} {...chart} />;
}

export function Crowd(): JSX.Element | null {
  const { view, range } = useRun();
  const [step, setStep] = useState(ALL_STEPS);
  const [chosenProbe, setProbe] = useState<string>();
  const { x, columns, buckets, steps } = useMemo(
    () => ({
      x: axisOf(view, range),
      columns: toBuckets(view.timeline, range, HEAT_COLUMNS),
      buckets: toBuckets(view.timeline, range, MAX_BUCKETS),
      steps: namesOf(view.timeline, 'step').map((name): [string, string] => [lineKey('step', name), name]),
    }),
    [view, range?.from, range?.to],
  );
  if (steps.length === 0) return null;
  const probes = Object.entries(view.summary.probes)
    .filter(([, { cpu }]) => cpu.mean !== null)
    .sort(([, a], [, b]) => b.cpu.mean! - a.cpu.mean!)
    .map(([name]) => name);
  const probe = chosenProbe ?? probes[0];
  const seconds = widthOf(buckets);
  const each = seconds === 1 ? 'a dot is one second' : `a dot is the peaks of ${seconds} seconds`;
  const tools = (
    <>
      <Menu label="Step" options={[[ALL_STEPS, 'All steps'], ...steps]} value={step} onChange={setStep} />
      {probe && probes.length > 1 && (
        <Menu
          label="Probe"
          options={probes.toSorted().map((name) => [name, name])}
          value={probe}
          onChange={setProbe}
        />
      )}
    </>
  );
  return (
    // These charts come from the points, and so follow a range at once.
    <RangeContext.Provider value={range}>
      <Block title="Response times" class="charts">
        <Stack
          label="Heat map cursor"
          describe={(span) => describeHeat(span as Point)}
          x={x}
          stops={columns}
          bands={bandsOf(view, columns)}
          marks={view.marks}
        >
          <Heat buckets={columns} />
        </Stack>
      </Block>
      <Block title="Response against load" note={each} tools={tools} class="charts">
        <div class="pairs">
          <Scatter
            title="p95 against users"
            xTitle="active users"
            buckets={buckets}
            level={lineKey('open', 'users')}
            step={step}
            format={formatCount}
            floor={6}
          />
          {probe !== undefined && (
            <Scatter
              title="p95 against CPU"
              xTitle={`CPU of ${probe}; 100% is one core`}
              buckets={buckets}
              level={lineKey('cpu', probe)}
              step={step}
              format={formatPercent}
              floor={100}
            />
          )}
        </div>
      </Block>
    </RangeContext.Provider>
  );
}

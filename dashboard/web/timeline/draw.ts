// All that knows chart.js. The cursor, bands and legends are HTML, so moving the cursor redraws no canvas.
import {
  BarController,
  BarElement,
  Chart,
  type ChartDataset,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
} from 'chart.js';
import { color } from 'chart.js/helpers';
import { type Axis, middleOf } from './axis.ts';
import type { Bucket } from './buckets.ts';
import type { Panel, Series } from './panels.ts';

Chart.register(BarController, BarElement, Filler, LinearScale, LineController, LineElement, PointElement);

/** The room for the value labels. It is the same in every chart, which is what lines them up. */
export const GUTTER_PX = 58;
/** Above this many, a series' points would hide its line. */
const MAX_MARKED_POINTS = 40;

type Sample = { x: number; y: number | null };
type Kind = 'line' | 'bar';
export type PanelChart = Chart<Kind, Sample[]>;

function toSamples({ mark, value, breaks }: Series, buckets: Bucket[]): Sample[] {
  return buckets.flatMap((bucket): Sample[] => {
    const x = middleOf(bucket);
    const y = value(bucket);
    if (y === undefined) return mark.kind === 'points' ? [] : [{ x, y: null }];
    if (mark.kind === 'bars') return [{ x, y: mark.down ? -y : y }];
    return breaks?.(bucket)
      ? [
          { x, y },
          { x, y: null },
        ]
      : [{ x, y }];
  });
}

function toDataset(series: Series, buckets: Bucket[], colour: string): ChartDataset<Kind, Sample[]> {
  const { mark } = series;
  const data = toSamples(series, buckets);
  const tint = color(colour).alpha(0.13).rgbString();
  const common = { label: series.id, data, borderColor: colour, backgroundColor: colour };
  const line = { ...common, type: 'line', borderWidth: 1.6, borderJoinStyle: 'round', clip: 4 } as const;
  switch (mark.kind) {
    case 'bars':
      return {
        ...common,
        type: 'bar',
        backgroundColor: mark.hollow ? tint : colour,
        borderWidth: mark.hollow ? 1 : 0,
        barThickness: 'flex',
        categoryPercentage: 1,
        barPercentage: 0.8,
        maxBarThickness: 16,
        // Or a bar of zero would show as a sliver.
        inflateAmount: 0,
      };
    case 'points': {
      const every = Math.ceil(data.length / MAX_MARKED_POINTS);
      const pointRadius = data.map((_, index) => (index % every === 0 ? 2.4 : 0));
      return { ...line, borderWidth: 1.3, pointStyle: mark.shape, pointRadius };
    }
    case 'line': {
      // A sample between two gaps has no line to show it.
      const isEmpty = (index: number): boolean => (data[index]?.y ?? null) === null;
      const pointRadius = data.map((_, index) => (isEmpty(index - 1) && isEmpty(index + 1) ? 1.5 : 0));
      return { ...line, borderDash: mark.dash, fill: mark.filled, backgroundColor: tint, pointRadius };
    }
  }
}

export function createChart(canvas: HTMLCanvasElement): PanelChart {
  return new Chart<Kind, Sample[]>(canvas, {
    type: 'line',
    data: { datasets: [] },
    options: {
      animation: false,
      events: [],
      maintainAspectRatio: false,
      layout: { autoPadding: false },
    },
  });
}

export function drawChart(chart: PanelChart, panel: Panel, buckets: Bucket[], axis: Axis): void {
  const style = getComputedStyle(chart.canvas);
  const colour = (variable: string): string => style.getPropertyValue(variable).trim();
  const gridColour = colour('--grid');
  chart.data.datasets = panel.series.map((series) => toDataset(series, buckets, colour(series.colour)));
  chart.options.scales = {
    x: {
      type: 'linear',
      min: 0,
      max: axis.end,
      offset: false,
      stacked: true,
      ticks: { display: false },
      border: { display: false },
      grid: { color: gridColour, drawTicks: false, offset: false },
      afterBuildTicks: (scale) => (scale.ticks = axis.ticks.map((value) => ({ value }))),
    },
    y: {
      type: 'linear',
      beginAtZero: true,
      suggestedMax: panel.floor,
      stacked: panel.series.some(({ mark }) => mark.kind === 'bars'),
      border: { display: false },
      grid: { color: ({ tick }) => (tick?.value === 0 ? colour('--axis') : gridColour), drawTicks: false },
      ticks: {
        color: colour('--muted'),
        font: { family: style.fontFamily, size: 11 },
        padding: 6,
        precision: 0,
        maxTicksLimit: 5,
        callback: (value) => (value === 0 ? '0' : panel.format(Math.abs(Number(value)))),
      },
      afterFit: (scale) => (scale.width = GUTTER_PX),
    },
  };
  chart.update('none');
}

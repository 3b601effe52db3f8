// All that knows chart.js. Axes, cursors and bands are HTML, so they stay sharp in print and moving them redraws no canvas.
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
import type { Sample, Trace } from './series-style.ts';
import { place, type Scale } from './scale.ts';

Chart.register(BarController, BarElement, Filler, LinearScale, LineController, LineElement, PointElement);

/** The canvas reaches this far beyond the plot, so that a mark on the edge is whole. charts.css has the same. */
const BLEED_PX = 5;
/** Above this many, a series' points would hide its line. */
const MAX_MARKED_POINTS = 40;

type Kind = 'line' | 'bar';
export type Drawing = Chart<Kind, Sample[]>;

function toDataset(
  { mark, samples, faint }: Trace,
  full: string,
  x: Scale,
  y: Scale,
): ChartDataset<Kind, Sample[]> {
  const data = samples.map((one) => ({ x: place(x, one.x), y: one.y === null ? null : place(y, one.y) }));
  const tint = (alpha: number): string => color(full).alpha(alpha).rgbString() ?? full;
  const colour: string = faint ? tint(0.3) : full;
  const common = {
    data,
    borderColor: colour,
    backgroundColor: colour,
    clip: BLEED_PX,
    order: Number(faint ?? false),
  };
  const line = { ...common, type: 'line', borderWidth: 1.6, borderJoinStyle: 'round' } as const;
  switch (mark.kind) {
    case 'bars':
      return {
        ...common,
        type: 'bar',
        // One failure among thousands of passes must show, and a zero must not.
        data: data.map((one, index) => (samples[index]?.y ? one : { ...one, y: null })),
        minBarLength: 2,
        base: place(y, 0),
        backgroundColor: mark.hollow ? tint(0.2) : colour,
        borderWidth: mark.hollow && data.length < 150 ? 1 : 0,
        grouped: false,
        categoryPercentage: 1,
        barPercentage: 0.8,
        maxBarThickness: 18,
        inflateAmount: 0,
      };
    case 'points': {
      if (mark.loose) {
        const dots = {
          showLine: false,
          pointBorderWidth: 0,
          backgroundColor: tint(mark.loose === 'bold' ? 1 : 0.6),
        };
        return { ...line, ...dots, pointStyle: mark.shape, pointRadius: mark.loose === 'bold' ? 5 : 3.6 };
      }
      const every = Math.ceil(data.length / MAX_MARKED_POINTS);
      const pointRadius = every === 1 ? 2.4 : data.map((_, index) => (index % every === 0 ? 2.4 : 0));
      return { ...line, borderWidth: 1.3, pointStyle: mark.shape, pointRadius };
    }
    case 'line': {
      // A sample between two gaps has no line to show it.
      const isEmpty = (index: number): boolean => (data[index]?.y ?? null) === null;
      const radii = data.map((_, index) =>
        !isEmpty(index) && isEmpty(index - 1) && isEmpty(index + 1) ? 1.5 : 0,
      );
      const pointRadius = radii.some(Boolean) ? radii : 0;
      return {
        ...line,
        borderDash: mark.dash,
        fill: mark.filled && !faint && 'start',
        backgroundColor: tint(0.13),
        pointRadius,
      };
    }
  }
}

export function createDrawing(canvas: HTMLCanvasElement): Drawing {
  const unit = { type: 'linear', display: false, min: 0, max: 1, offset: false } as const;
  return new Chart<Kind, Sample[]>(canvas, {
    type: 'line',
    data: { datasets: [] },
    options: {
      animation: false,
      events: [],
      maintainAspectRatio: false,
      layout: { autoPadding: false, padding: BLEED_PX },
      scales: { x: unit, y: unit },
    },
  });
}

export function draw(drawing: Drawing, traces: Trace[], x: Scale, y: Scale): void {
  const style = getComputedStyle(drawing.canvas);
  drawing.data.datasets = traces.map((trace) =>
    toDataset(trace, style.getPropertyValue(trace.colour).trim(), x, y),
  );
  drawing.update('none');
}

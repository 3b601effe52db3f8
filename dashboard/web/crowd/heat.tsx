// How the responses of all steps were spread, over time.
import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import { HEAT_ROWS_PER_DECADE } from '../../../runner/metrics/chart-points.ts';
import type { Point } from '../../../runner/core/view.ts';
import { formatCount, formatMs, plural } from '../../../runner/core/format.ts';
import { Frame, usePaint } from '../charts/plot.tsx';
import { logScale, place, type Scale } from '../charts/scale.ts';
import { Track, useStack } from '../timeline/stack.tsx';

/** The style sheet stretches the canvas to its place. */
const WIDTH = 1800;
const HEIGHT = 400;
/** The least opacity of a cell, so that even one response shows. */
const PALEST = 0.16;

function floorOf(row: number): number {
  return 10 ** (row / HEAT_ROWS_PER_DECADE);
}

function cellsOf({ heat }: Point): [row: number, count: number][] {
  return Object.entries(heat).map(([row, count]) => [Number(row), count]);
}

export function describeHeat(bucket: Point): string {
  const cells = cellsOf(bucket);
  if (cells.length === 0) return 'no responses';
  const [row] = cells.reduce((most, cell) => (cell[1] > most[1] ? cell : most));
  const total = cells.reduce((sum, [, count]) => sum + count, 0);
  return `${plural(total, 'response')}, most often ${formatMs(row ? floorOf(row) : 0)} to ${formatMs(floorOf(row + 1))}`;
}

function paint(canvas: HTMLCanvasElement, buckets: Point[], x: Scale, y: Scale, most: number): void {
  const pen = canvas.getContext('2d')!;
  pen.clearRect(0, 0, WIDTH, HEIGHT);
  pen.fillStyle = getComputedStyle(canvas).getPropertyValue('--series-0');
  for (const bucket of buckets) {
    const [left, right] = [bucket.second, bucket.second + bucket.seconds].map((second) =>
      Math.round(WIDTH * place(x, second)),
    );
    for (const [row, count] of cellsOf(bucket)) {
      const [bottom, top] = [row, row + 1].map((edge) => Math.round(HEIGHT * (1 - place(y, floorOf(edge)))));
      pen.globalAlpha = most === 1 ? 0.7 : PALEST + ((1 - PALEST) * Math.log(count)) / Math.log(most);
      pen.fillRect(left!, top!, right! - left! - 1, bottom! - top! - 2);
    }
  }
}

export function Heat({ buckets }: { buckets: Point[] }): JSX.Element {
  const { x, cursor } = useStack();
  const canvas = useRef<HTMLCanvasElement>(null);
  const { y, most, label } = useMemo(() => {
    const cells = buckets.flatMap(cellsOf);
    const rows =
      cells.length > 0 ? cells.map(([row]) => row) : [HEAT_ROWS_PER_DECADE, 2 * HEAT_ROWS_PER_DECADE];
    const total = cells.reduce((sum, [, count]) => sum + count, 0);
    const y = logScale(floorOf(Math.min(...rows)), floorOf(Math.max(...rows) + 1));
    return {
      y,
      most: Math.max(1, ...cells.map(([, count]) => count)),
      label: `Heat map: ${plural(total, 'response')}`,
    };
  }, [buckets]);
  usePaint(canvas, () => paint(canvas.current!, buckets, x, y, most), [buckets, x]);
  return (
    <div class="panel tall">
      <div class="panel-head">
        <h4>Heat map of step responses</h4>
        <div class="legend">
          <p class="note">{cursor && describeHeat(cursor as Point)}</p>
          {most > 1 && (
            <p class="note">
              1 <i class="ramp" /> {formatCount(most)} in a cell
            </p>
          )}
        </div>
      </div>
      <Frame x={x} y={y}>
        <Track />
        <canvas class="heat" ref={canvas} width={WIDTH} height={HEIGHT} role="img" aria-label={label} />
      </Frame>
    </div>
  );
}

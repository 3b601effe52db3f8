// The one time axis, in seconds from the start of the run.
import type { RunView } from '../../../runner/model/view.ts';
import { formatDuration } from '../../../runner/outputs/format.ts';
import type { Bucket } from './buckets.ts';

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MAX_TICKS = 8;
const SHORTEST_LIVE_SECONDS = 30;

export interface Axis {
  end: number;
  ticks: number[];
}

export interface Band {
  kind: 'warm-up' | 'saturated';
  from: number;
  to: number;
}

export function formatSecond(second: number): string {
  return formatDuration(second * 1000);
}

export function middleOf({ second, seconds }: Bucket): number {
  return second + seconds / 2;
}

export function toAxis({ timeline, finished }: RunView): Axis {
  const seconds = Math.max((timeline.at(-1)?.second ?? 0) + 1, finished ? 1 : SHORTEST_LIVE_SECONDS);
  const least = seconds / MAX_TICKS;
  const step = TICK_SECONDS.find((tick) => tick >= least) ?? Math.ceil(least / 3600) * 3600;
  // While live it grows a tick at a time, so that the lines hold still in between.
  const end = finished ? seconds : Math.ceil(seconds / step) * step;
  return { end, ticks: Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step) };
}

export function toBands({ warmupMs }: RunView, buckets: Bucket[], axis: Axis): Band[] {
  const bands: Band[] =
    warmupMs > 0 ? [{ kind: 'warm-up', from: 0, to: Math.min(axis.end, warmupMs / 1000) }] : [];
  for (const { second, seconds, saturated } of buckets) {
    if (!saturated) continue;
    const last = bands.at(-1);
    if (last?.kind === 'saturated' && last.to === second) last.to += seconds;
    else bands.push({ kind: 'saturated', from: second, to: second + seconds });
  }
  return bands;
}

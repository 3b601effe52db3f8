// What a comparison keeps of a run: each metric, in blocks of time. A baseline file holds just this.
import type { Statistic, Subject, Unit } from '../../core/comparison.ts';

export interface TimeTrack extends Subject {
  /** Ascending. */
  values: number[];
  /** For each block, how many samples had each value: an index into `values` and a count, in turns. */
  blocks: number[][];
  /** How many of the samples are of steps or calls that failed. */
  failed: number;
}

/** Its value is the sum of `amounts` over the sum of `per`, each of which has a number for each block. */
export interface RatioTrack extends Subject {
  amounts: number[];
  per: number[];
  /** The visits or calls that it rests on. */
  samples: number;
  /** The standard deviation from one sample to the next, where that is known. */
  deviation?: number;
}

export type Track = TimeTrack | RatioTrack;

export interface Kind {
  statistics: Statistic[];
  unit: Unit;
  tags: (keyof Subject['tags'])[];
  /** A smaller change than this does not count by default, in `unit`. */
  floor: number;
  /** Whether a faster or busier machine changes it. */
  isTimed: boolean;
  moreIsBetter?: true;
}

const time = (...tags: Kind['tags']): Kind => ({
  statistics: ['med', 'p(95)'],
  unit: 'ms',
  tags,
  floor: 5,
  isTimed: true,
});
const rate = (...tags: Kind['tags']): Kind => ({
  statistics: ['rate'],
  unit: 'fraction',
  tags,
  floor: 0.01,
  isTimed: false,
});
const traffic = (unit: Unit, floor: number): Kind => ({
  statistics: ['perVisit'],
  unit,
  tags: ['scenario'],
  floor,
  isTimed: false,
});

/** In the order in which they are shown. */
export const KINDS = new Map<string, Kind>([
  ['step', time('name', 'scenario')],
  ['visit', time('scenario')],
  ['ddp.method', time('name')],
  ['ddp.subscription', time('name')],
  ['visit.failed', rate('scenario')],
  ['visit.dropped', { ...rate('scenario'), isTimed: true }],
  ['ddp.method.failed', rate('name')],
  ['ddp.subscription.failed', rate('name')],
  ['http.failed', rate()],
  [
    'throughput',
    { statistics: ['perSecond'], unit: 'perSecond', tags: [], floor: 0, isTimed: true, moreIsBetter: true },
  ],
  ['cpu', { statistics: ['perVisit'], unit: 'ms', tags: ['probe'], floor: 2, isTimed: true }],
  ['ddp.messages', traffic('messages', 1)],
  ['ddp.bytes', traffic('bytes', 100)],
]);

export function kindOf({ metric }: Subject): Kind {
  return KINDS.get(metric) as Kind;
}

export function keyOf({ metric, tags }: Subject): string {
  return JSON.stringify([metric, tags.name, tags.scenario, tags.probe]);
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** By nearest rank, as in the summary. */
export function rankOf(share: number, count: number): number {
  return Math.max(1, Math.min(count, Math.ceil(share * count - 1e-9)));
}

const MOST_VALUES = 200;

/**
 * From each block's buckets, in which values alternate with their counts. However many samples there are, a track stays
 * small: neighbouring values merge into the highest of each half percent of the samples, which keeps the median and p95.
 */
export function packTimes(buckets: number[][]): Pick<TimeTrack, 'values' | 'blocks'> {
  const pooled = new Map<number, number>();
  const tally = (flat: number[], into: Map<number, number>, key: (value: number) => number): void => {
    for (let at = 0; at < flat.length; at += 2) {
      const slot = key(flat[at] ?? 0);
      into.set(slot, (into.get(slot) ?? 0) + (flat[at + 1] ?? 0));
    }
  };
  for (const flat of buckets) tally(flat, pooled, (value) => value);
  const count = sum([...pooled.values()]);
  const values: number[] = [];
  const indexes = new Map<number, number>();
  let [seen, cut] = [0, 1];
  for (const value of Float64Array.from(pooled.keys()).sort()) {
    indexes.set(value, values.length);
    seen += pooled.get(value) ?? 0;
    if (seen < rankOf(cut / MOST_VALUES, count) && pooled.size > MOST_VALUES) continue;
    values.push(value);
    while (cut < MOST_VALUES && seen >= rankOf(cut / MOST_VALUES, count)) cut++;
  }
  const blocks = buckets.map((flat) => {
    const counts = new Map<number, number>();
    tally(flat, counts, (value) => indexes.get(value) ?? 0);
    const packed: number[] = [];
    for (const index of Uint16Array.from(counts.keys()).sort()) packed.push(index, counts.get(index) ?? 0);
    return packed;
  });
  return { values, blocks };
}

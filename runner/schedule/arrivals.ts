// Open loads: when each visit should start, whatever the app does.
import type { Load, OpenShape, LoadStage } from '../core/plan.ts';
import { seededStream, type RandomSource } from './seeds.ts';

type Shape<Kind> = Extract<OpenShape, { kind: Kind }>;

/**
 * Real Mechanical Turk batches (medians over seven, 549 people): the share of the crowd that has come, against the
 * time since the first arrival, on a scale where 90% have come at 1. The last row is where busload cuts the tail.
 */
const CROWD: [share: number, time: number][] = [
  [0, 0],
  [0.1, 0.02],
  [0.25, 0.07],
  [0.5, 0.31],
  [0.75, 0.58],
  [0.9, 1],
  [0.95, 1.48],
  [1, 2],
];
/** The part of a burst's length in which the first half of the people come. */
export const BURST_FRONT = 0.31 / 2;
/** The part of a burst's length that the last tenth of the people take. */
export const BURST_TAIL = 1 / 2;

export function defaultBurst(people: number, overMs: number): OpenShape {
  return { kind: 'burst', people, overMs, frontMs: overMs * BURST_FRONT, tailMs: overMs * BURST_TAIL };
}

// Sums of rates are inexact: 30/m for a minute must give 30 arrivals, not 31.
const EPSILON = 1e-7;

function interpolate(points: [number, number][], x: number): number {
  const next = points.findIndex(([at]) => at > x);
  const from = points.at(next < 0 ? -1 : next - 1);
  const to = points[next];
  if (!from || !to) return from?.[1] ?? 0;
  return from[1] + ((x - from[0]) / (to[0] - from[0])) * (to[1] - from[1]);
}

/** The share of a default burst's people who have come this far into it. */
export function burstShareAt(intoMs: number, overMs: number): number {
  const shareByTime = CROWD.map(([share, time]): [number, number] => [time / 2, share]);
  return interpolate(shareByTime, Math.max(0, intoMs) / overMs);
}

function* burst({ people, overMs, frontMs, tailMs }: Shape<'burst'>, source: RandomSource): Iterable<number> {
  const clock: [number, number][] = [
    [0, 0],
    [2 * BURST_FRONT, frontMs],
    [2 * (1 - BURST_TAIL), overMs - tailMs],
    [2, overMs],
  ];
  // One person falls at random within each equal share, so that even a small crowd has the right shape.
  for (let person = 0; person < people; person++) {
    yield Math.min(
      Math.max(0, overMs - 1),
      interpolate(clock, interpolate(CROWD, Math.max(0, person - source()) / people)),
    );
  }
}

/** Arrivals come where the area under the rate reaches 0, 1, 2…, or, for Poisson, sums of exponential draws. */
function* rate({ stages, spacing }: Shape<'rate'>, source: RandomSource): Iterable<number> {
  const gap = (): number => (spacing === 'even' ? 1 : -Math.log(1 - source()));
  const lastRate = stages.at(-1)?.to ?? 0;
  const hold: LoadStage = { durationMs: Infinity, from: lastRate, to: lastRate };
  let area = spacing === 'even' ? 0 : gap();
  let startMs = 0;
  for (const { durationMs, from, to } of lastRate > 0 ? [...stages, hold] : stages) {
    const seconds = durationMs / 1000;
    const stageArea = ((from + to) / 2) * seconds;
    const slope = from === to ? 0 : (to - from) / seconds;
    for (; area < stageArea - EPSILON; area += gap()) {
      // The root of from·t + slope·t²/2 = area, in the form that also holds for a slope of 0.
      const at = area <= 0 ? 0 : (2 * area) / (from + Math.sqrt(Math.max(0, from ** 2 + 2 * slope * area)));
      yield startMs + at * 1000;
    }
    area -= stageArea;
    startMs += durationMs;
  }
}

/** The copies that `scale` adds are spread over the following second, which is how exact such logs are. */
function replay({ timesMs, speed, scale }: Shape<'replay'>, source: RandomSource): Iterable<number> {
  const people = Math.max(1, Math.round(timesMs.length * scale));
  const original = (person: number): number => Math.floor((person * timesMs.length) / people);
  return Float64Array.from({ length: people }, (_, person) => {
    const isCopy = person > 0 && original(person) === original(person - 1);
    return ((timesMs[original(person)] ?? 0) + (isCopy ? source() * 1000 : 0)) / speed;
  }).sort();
}

function times(shape: OpenShape, source: RandomSource): Iterable<number> {
  switch (shape.kind) {
    case 'rate':
      return rate(shape, source);
    case 'burst':
      return burst(shape, source);
    case 'replay':
      return replay(shape, source);
  }
}

export interface Arrival {
  /** Its place among all of the load's arrivals, from 1. */
  nth: number;
  /** From the start of the run. */
  atMs: number;
}

/** The arrivals of the plan's `index`th load in order. */
export function* arrivals(load: Load<OpenShape>, seed: string, index: number): Iterable<Arrival> {
  let nth = 0;
  for (const exactMs of times(load.shape, seededStream(seed, 'arrivals', index))) {
    const atMs = Math.floor(exactMs + 1e-3);
    if (atMs >= (load.durationMs ?? Infinity) || nth >= (load.visits ?? Infinity)) return;
    nth++;
    yield { nth, atMs: load.startMs + atMs };
  }
}

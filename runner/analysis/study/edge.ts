// Where the edge lies, from all the levels of a capacity search together.
//
// A level's strain is the logarithm of its worst criterion's value over its limit, so it holds below 0. That
// value is taken to be what it is under a light load plus a power of the load, and the strain has logistic noise.
// The edge, the curve and the noise are unknown, and their posterior is worked out on a grid. Far from the limit only
// the side counts, so one model serves a gentle rise and a cliff, and criteria that have no value at all.
import { sum } from '../../core/numbers.ts';

export interface Observation {
  load: number;
  /** Plus or minus infinity where only the verdict is known. */
  strain: number;
}

export interface Edge {
  /** The posterior's median, and the ends of its 95% interval. */
  estimate: number;
  low: number;
  high: number;
  /** The share by which the edge moves if a limit moves by a share of 1. */
  sensitivity: number;
  /** Within about this share of the edge, a level's verdict is a matter of chance. */
  blur: number;
  isBlurred: boolean;
}

/** From this blur on, no two loads are an edge's ends: it takes the fit of many levels to place it. */
const BLURRED = 0.03;
/**
 * The share of the posterior that is left out at each end. No app follows the curve exactly, and a search ends as soon as
 * its interval is narrow, so it takes tails this thin to hold the edge 95 times in 100.
 */
const TAIL = 0.005;
/** Beyond this strain, either way, a level is only known to be well clear of the limit. */
export const CLEAR = 0.7;
/** The share of levels whose outcome has nothing to do with their load. */
const FLUKES = 0.02;
/** The curve is trusted less with the distance from the edge: this share of its strain is added to the noise. */
const BEND = 0.1;
/** The strain's slope at the edge, where 1 is a value in proportion to the load. Each has the same prior weight. */
const SLOPES = [0.5, 0.8, 1.3, 2, 3.3, 6, 12, 30, 100, 1000];
/** The share of its limit that a value takes under a light load. */
const LIGHT = [0, 0.45, 0.7, 0.85];
const NOISES = [0.006, 0.015, 0.035, 0.06, 0.1, 0.16, 0.26, 0.5, 1.5];
/** The grid reaches this far beyond the loads at which the verdict changes, in the logarithm of the load. */
const REACH = Math.log(2.5);
/** A cell's width among those loads. Beyond them, this share of the distance is added. */
const CELL_WIDTH = 0.02;
const WIDENING = 0.2;

interface Cell {
  from: number;
  width: number;
}

/** Every load that was tried is a border, since at a cliff the likelihood jumps there. */
function gridOf(observations: Observation[]): Cell[] {
  const logsOf = (some: Observation[]): number[] => some.map(({ load }) => Math.log(load));
  const lowestFailed = Math.min(...logsOf(observations.filter(({ strain }) => strain > 0)));
  const highestHeld = Math.max(lowestFailed, ...logsOf(observations.filter(({ strain }) => strain <= 0)));
  const from = lowestFailed - REACH;
  const to = highestHeld + REACH;
  const logs = logsOf(observations);
  const cells: Cell[] = [];
  for (let start = from; start < to;) {
    const distance = Math.max(0, lowestFailed - start, start - highestHeld);
    const end = Math.min(start + CELL_WIDTH + WIDENING * distance, to, ...logs.filter((log) => log > start));
    cells.push({ from: start, width: end - start });
    start = end;
  }
  return cells;
}

const LOGISTIC_SD = Math.PI / Math.sqrt(3);
const logistic = (z: number): number => 1 / (1 + Math.exp(-z));

/** `beyond` is the logarithm of the load over the edge. */
function expectedStrain(beyond: number, slope: number, light: number): number {
  if (light === 0) return slope * beyond;
  return Math.log(light + (1 - light) * Math.exp((slope * beyond) / (1 - light)));
}

/** How likely a strain is, where the curve gives `expected`. */
function likelihood(strain: number, expected: number, noise: number): number {
  const scale = noise + BEND * Math.min(Math.abs(expected), 2 * CLEAR);
  if (!Number.isFinite(strain)) return FLUKES / 2 + logistic((Math.sign(strain) * expected) / scale);
  if (Math.abs(strain) >= CLEAR) return FLUKES / 3 + logistic((Math.sign(strain) * expected - CLEAR) / scale);
  const below = logistic((strain - expected) / scale);
  return FLUKES / 3 / (2 * CLEAR) + (below * (1 - below)) / scale;
}

function quantile(cells: Cell[], weights: number[], share: number): number {
  let left = share * sum(weights);
  for (const [index, { from, width }] of cells.entries()) {
    const weight = weights[index]!;
    if (left <= weight) return Math.exp(from + (width * left) / weight);
    left -= weight;
  }
  return Math.exp(cells.at(-1)!.from);
}

/** At least one of the observations must have failed. */
export function fitEdge(observations: Observation[]): Edge {
  const logs = observations.map(({ load }) => Math.log(load));
  const cells = gridOf(observations);
  let sensitivity = 0;
  let logBlur = 0;
  const weights = cells.map(({ from, width }) => {
    let total = 0;
    for (const slope of SLOPES)
      for (const light of LIGHT) {
        const expected = logs.map((log) => expectedStrain(log - from - width / 2, slope, light));
        for (const noise of NOISES) {
          let weight = width;
          for (let index = 0; index < logs.length; index++)
            weight *= likelihood(observations[index]!.strain, expected[index]!, noise);
          total += weight;
          sensitivity += weight / slope;
          logBlur += weight * Math.log((LOGISTIC_SD * noise) / slope);
        }
      }
    return total;
  });
  const blur = Math.exp(logBlur / sum(weights));
  return {
    estimate: quantile(cells, weights, 0.5),
    low: quantile(cells, weights, TAIL),
    high: quantile(cells, weights, 1 - TAIL),
    sensitivity: sensitivity / sum(weights),
    blur,
    isBlurred: blur >= BLURRED,
  };
}

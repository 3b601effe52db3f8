// Capacity searches against formulas with a known edge, to see whether their intervals hold it.
import { conclude } from '../../runner/analysis/study/answer.ts';
import { nextLoad } from '../../runner/analysis/study/search.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';

interface Draws {
  uniform(): number;
  normal(): number;
}

/**
 * One level, at a load that is `x` times the edge: the worst criterion's value over its limit, or only whether it held.
 * At x = 1 it holds as often as it fails.
 */
type Level = (x: number, draws: Draws) => number | boolean;

export interface SimulatedApp {
  level: Level;
  /** The standard error of the limit, which all levels of a search share. */
  limitError?: number;
}

/** Level under a light load, and then rising. */
const rising = (x: number, power: number, light = 0.45) => light + (1 - light) * x ** power;
/** Fitted to 78 levels of the Meteor survey. At the edge a tenth more load adds less than a tenth, which is less than the scatter. */
const meteor =
  (scatter: number): Level =>
  (x, { normal }) =>
    rising(x, 3.4, 0.73) * Math.exp(scatter * normal());

export const APPS: Record<string, SimulatedApp> = {
  'like Meteor': { level: meteor(0.11), limitError: 0.015 },
  'like Meteor in short levels': { level: meteor(0.16), limitError: 0.03 },
  'steep and noisy': { level: (x, { normal }) => rising(x, 4) * Math.exp(0.2 * normal()), limitError: 0.04 },
  'gentle and noisy': {
    level: (x, { normal }) => rising(x, 1.5) * Math.exp(0.25 * normal()),
    limitError: 0.08,
  },
  'skewed noise': {
    level: (x, { uniform }) => rising(x, 3) * Math.exp(0.2 * (-Math.log(uniform()) - Math.LN2)),
  },
  'one level in ten a fluke': {
    level: (x, draws) => (draws.uniform() < 0.1 ? draws.uniform() < 0.5 : meteor(0.11)(x, draws)),
  },
  'smooth CPU': { level: (x, { normal }) => Math.min(1.25, x ** 0.8 * Math.exp(0.025 * normal())) },
  queue: { level: (x, { normal }) => Math.max(0.5, 6 * x - 5) * Math.exp(0.01 * normal()) },
  'cliff from near the limit': { level: (x, { normal }) => (x <= 1 ? 0.85 : 20) * Math.exp(0.02 * normal()) },
  'errors at a cliff': { level: (x) => x <= 1 },
  'visits that fail by chance': {
    // Of 200 visits, two may not fail. A Poisson count with a mean of 1.678 is under 2 half of the time.
    level(x, { uniform }) {
      let failures = 0;
      for (let sum = -Math.log(uniform()); sum < Math.min(200, 1.678 * x ** 8); sum -= Math.log(uniform()))
        failures++;
      return failures / 1.999;
    },
  },
  'errors by chance': { level: (x, { uniform }) => uniform() < 0.5 ** (x ** 10) },
};

export function simulateSearch({ level, limitError = 0 }: SimulatedApp, seed: string) {
  const uniform = seededStream(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  const edge = 40 * 10 ** uniform();
  const limit = Math.exp(limitError * normal());
  const range = { searched: 'users', least: 1, first: 4, most: 1e6 };
  const levels = [];
  for (let load; (load = nextLoad(levels, range)) !== undefined;) {
    const outcome = level(load / edge, { uniform, normal });
    const isMeasured = typeof outcome === 'number';
    const ok = isMeasured ? outcome <= limit : outcome;
    const ratio = isMeasured ? outcome / limit : null;
    const checks = [{ criterion: 'p95', value: Number(outcome), limit, unit: 'ms', ok, ratio, limitError }];
    levels.push({
      load,
      verdict: ok ? 'holds' : 'fails',
      reasons: [],
      checks,
      probes: {},
      bottleneck: 'none',
    });
  }
  const answer = conclude(levels, range);
  const [low, high] = answer.interval ?? [NaN, NaN];
  return { ...answer, edge, isCovered: low <= edge && edge <= high, width: Math.sqrt(high / low) - 1 };
}

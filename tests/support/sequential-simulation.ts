// Made-up runs with --max-duration, second by second, whose truth is known. They take the looks that a real run would.
import { randomNormal, randomPoisson } from 'd3-random';
import { Slices } from '../../runner/analysis/comparison/blocks.ts';
import { compare } from '../../runner/analysis/comparison/compare.ts';
import { decide, nextLookAt } from '../../runner/analysis/comparison/looks.ts';
import { DEFAULT_RULES } from '../../runner/analysis/comparison/rules.ts';
import { packTimes } from '../../runner/analysis/comparison/tracks.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { comparedRun } from './simulation.ts';

export interface World {
  steps?: number;
  /** Samples of each step, in each second and on each side. */
  perSecond?: number;
  /** Of the logarithm of a time. */
  sigma?: number;
  /** The AR(1) drift that each build has for itself. Both also share one of σ 0.15. */
  drift?: { sigma: number; rho: number };
  /** The share of times that take five times as long, and of seconds in which one build stalls. */
  outliers?: number;
  stalls?: number;
  /** The candidate's first step takes this many times as long. */
  slowdown?: number;
  seconds?: number;
  maxSeconds?: number;
  /** It goes on to the end even when it could pass, and so takes every look. */
  neverPasses?: boolean;
}

function sequentialRun(seed: string, world: World) {
  const {
    steps = 5,
    perSecond = 8,
    sigma = 0.3,
    drift = { sigma: 0.05, rho: 0.7 },
    outliers = 0.02,
    stalls = 0.01,
  } = world;
  const { slowdown = 1, seconds = 45, maxSeconds = 585, neverPasses } = world;
  const random = seededStream(seed);
  const normal = randomNormal.source(random)();
  const arrivals = randomPoisson.source(random)(perSecond);
  const wander = ({ sigma, rho }: typeof drift) => {
    let level = sigma * normal();
    return () => (level = rho * level + sigma * Math.sqrt(1 - rho ** 2) * normal());
  };
  const shared = wander({ sigma: 0.15, rho: 0.9 });
  const names = Array.from({ length: steps }, (_, step) => `step ${step}`);
  const builds = [1, slowdown].map((factor) => ({ factor, own: wander(drift), slices: new Slices(0) }));
  const timing = { warmupMs: 0, minDurationMs: 1000 * seconds };

  for (let elapsed = 1, dueAt = nextLookAt(timing, undefined); ; elapsed++) {
    const level = shared();
    for (const { factor, own, slices } of builds) {
      const recorder = new Recorder(1, () => 1000 * (elapsed - 1));
      const [offset, stallMs] = [level + own(), random() < stalls ? 800 : 0];
      names.forEach((name, step) => {
        for (let left = arrivals(); left > 0; left--) {
          const usual = (100 + 20 * step) * (step === 0 ? factor : 1) * Math.exp(offset + sigma * normal());
          recorder.time({ metric: 'step', name }, usual * (random() < outliers ? 5 : 1) + stallMs * random());
        }
      });
      for (const event of recorder.flush()) slices.add(event);
    }
    if (elapsed < Math.min(dueAt, maxSeconds)) continue;
    dueAt = nextLookAt(timing, elapsed);
    const [baseline, candidate] = builds.map(({ slices }) => {
      const blocks = slices.blocks(1000 * elapsed);
      const times = (name: string) =>
        packTimes(blocks.map(({ totals }) => totals.histogram('step', { name })));
      return [
        comparedRun(names.map((name) => ({ metric: 'step', tags: { name }, failed: 0, ...times(name) }))),
      ];
    });
    const sequential = { progress: elapsed / seconds };
    const comparison = compare(
      { baseline: baseline!, candidate: candidate!, paired: true, sequential },
      DEFAULT_RULES,
    );
    if (elapsed === maxSeconds || decide(comparison, [], elapsed >= seconds && !neverPasses).ends)
      return { status: comparison.status, seconds: elapsed, reasons: comparison.reasons };
  }
}

/** How many of `count` runs ended in each way, and how long they took. */
export function sequentialRuns(count: number, seed: string, world: World) {
  const ends = Array.from({ length: count }, (_, round) => sequentialRun(`${seed} ${round}`, world));
  const seconds = ends.map((end) => end.seconds).sort((a, b) => a - b);
  const having = (status: string) => ends.filter((end) => end.status === status).length;
  return {
    passed: having('passed'),
    regressed: having('failed'),
    inconclusive: having('invalid'),
    medianSeconds: seconds[count >> 1]!,
  };
}

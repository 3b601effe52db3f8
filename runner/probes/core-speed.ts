// How fast this machine's cores are from moment to moment. A core that a hypervisor shares with another guest, or that
// gets hot, runs slower, and no steal shows it.
import { round, sum } from '../core/numbers.ts';

const SAMPLE_EVERY_MS = 50;
/** About 0.05 ms of work, so that it is seldom interrupted. */
const ROUNDS = 60_000;
/** Enough calls for the work to be compiled. */
const WARM_UP_CALLS = 50;
/** The slowest samples are those that were interrupted all the same. */
const KEPT = 0.9;

/** Holds the results, or the work would be optimised away. */
const results = new Int32Array(1);

/** Sums that do not wait for each other. They fill the core's units, so they feel whatever else runs on it. */
function work(): void {
  let a = 1;
  let b = 2;
  let c = 3;
  let d = 4;
  for (let index = 0; index < ROUNDS; index++) {
    a = (a + index) ^ b;
    b = (b + 3) ^ index;
    c = (c + index) ^ d;
    d = (d + 7) ^ index;
  }
  results[0] = a ^ b ^ c ^ d;
}

function timeWork(): number {
  // The first call wakes the core.
  work();
  const startedAt = performance.now();
  work();
  return performance.now() - startedAt;
}

export class CoreSpeed {
  private bestMs = Infinity;

  /** `sample` gives the time of one piece of work, which is always the same. */
  constructor(private readonly sample: () => number = timeWork) {
    for (let call = 0; call < WARM_UP_CALLS; call++) sample();
  }

  /** The slowdown is the work's usual time during `task`, over the best that it has ever had. It is 1 on a quiet host. */
  async during<Result>(task: () => Promise<Result>): Promise<[result: Result, slowdown: number]> {
    const times = [this.sample()];
    const timer = setInterval(() => times.push(this.sample()), SAMPLE_EVERY_MS);
    const result = await task().finally(() => clearInterval(timer));
    const kept = times.sort((a, b) => a - b).slice(0, Math.ceil(KEPT * times.length));
    this.bestMs = Math.min(this.bestMs, kept[0]!);
    return [result, round(sum(kept) / kept.length / this.bestMs)];
  }
}

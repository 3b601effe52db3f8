import { performance } from 'node:perf_hooks';
import { setFlagsFromString } from 'node:v8';

const TUNE_FROM_VISITS = 3000;
const CALM_UTILIZATION = 0.3;
const BUSY_UTILIZATION = 0.6;

/** A worker starts with a young generation of 16 MB, which may grow to 128 (coordinator/local-worker.ts). */
const FLAGS = {
  usual: '--semi-space-growth-factor=1 --heap-growing-percent=0',
  // V8 lets a heap grow to four times what is alive. With a crowd and little to do, a worker can afford to collect sooner.
  tight: '--semi-space-growth-factor=1 --heap-growing-percent=20',
  // What each user holds while it thinks is copied at every collection of the young generation, so those must be rare.
  roomy: '--semi-space-growth-factor=2 --heap-growing-percent=0',
};

function modeFor(visits: number, utilization: number): keyof typeof FLAGS {
  if (visits < TUNE_FROM_VISITS) return 'usual';
  if (utilization < CALM_UTILIZATION) return 'tight';
  return utilization > BUSY_UTILIZATION ? 'roomy' : 'usual';
}

/** Sets V8's flags to trade a worker's memory against its CPU, whichever its users make scarce. */
export class HeapTuner {
  private mode: keyof typeof FLAGS | undefined;
  private utilization = performance.eventLoopUtilization();

  constructor() {
    this.tune(0);
  }

  /** To be called each second, with the number of visits under way. */
  tune(visits: number): void {
    const { utilization } = performance.eventLoopUtilization(this.utilization);
    this.utilization = performance.eventLoopUtilization();
    const mode = modeFor(visits, utilization);
    if (mode !== this.mode) FLAGS[mode].split(' ').forEach(setFlagsFromString);
    this.mode = mode;
  }
}

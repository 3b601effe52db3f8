import { performance } from 'node:perf_hooks';
import { setFlagsFromString } from 'node:v8';

const CROWD = 5000;
const CALM_UTILIZATION = 0.3;
const TIGHT_GROWTH_PERCENT = 20;

/**
 * V8 lets a heap grow to four times what is alive. A worker that holds a crowd and has little to do can afford to
 * collect sooner. A busy one cannot: it would spend most of its time collecting.
 */
export class Heap {
  private isTight = false;
  private utilization = performance.eventLoopUtilization();

  /** Call it each second. */
  tune(visits: number): void {
    const { utilization } = performance.eventLoopUtilization(this.utilization);
    this.utilization = performance.eventLoopUtilization();
    const isTight = visits >= CROWD && utilization < CALM_UTILIZATION;
    // 0 leaves it to V8.
    if (isTight !== this.isTight)
      setFlagsFromString(`--heap-growing-percent=${isTight ? TIGHT_GROWTH_PERCENT : 0}`);
    this.isTight = isTight;
  }
}

import type { RunEvent } from '../core/events.ts';

const ENDS = /^visit\.(passed|failed|abandoned|interrupted)$/;

function changeInProgress(metric: string, count: number): number {
  if (metric === 'visit.started') return count;
  return ENDS.test(metric) ? -count : 0;
}

/** Marks all that is recorded before a given second as warm-up, whenever its visit began. */
export class WarmupWindow {
  /** By scenario: visits that were in progress when the window opened. */
  private readonly inProgressAtStart = new Map<string | undefined, number>();

  constructor(private readonly firstSecond: number) {}

  mark(events: RunEvent[]): RunEvent[] {
    return events.map((event) => {
      if (event.type !== 'batch' || event.second >= this.firstSecond) return event;
      for (const [{ metric, scenario }, amount] of event.counts) {
        const change = changeInProgress(metric, amount);
        if (change)
          this.inProgressAtStart.set(scenario, (this.inProgressAtStart.get(scenario) ?? 0) + change);
      }
      return {
        ...event,
        // A zero only says that the journey has such a count.
        counts: event.counts.map(([series, amount]) => [
          amount === 0 ? series : { ...series, warmup: true },
          amount,
        ]),
        timings: event.timings.map(([series, data]) => [{ ...series, warmup: true }, data]),
        failures: event.failures.map((failure) => ({ ...failure, warmup: true })),
      };
    });
  }

  /** The event that counts the visits carried over from the warm-up as started in the window, since they end there. */
  close(): RunEvent {
    return {
      type: 'batch',
      source: 0,
      second: this.firstSecond,
      counts: [...this.inProgressAtStart].map(([scenario, count]) => [
        { metric: 'visit.started', scenario },
        count,
      ]),
      timings: [],
      gauges: {},
      failures: [],
    };
  }
}

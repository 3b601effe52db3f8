import type { RunEvent } from '../core/events.ts';

const ENDS = /^visit\.(passed|failed|abandoned|interrupted)$/;

/** Marks all that is recorded before a given second as warm-up, whenever its visit began. */
export class Window {
  /** By scenario: visits that were in progress when the window opened. */
  private readonly carried = new Map<string | undefined, number>();

  constructor(private readonly firstSecond: number) {}

  mark(events: RunEvent[]): RunEvent[] {
    return events.map((event) => {
      if (event.type !== 'batch' || event.second >= this.firstSecond) return event;
      for (const [{ metric, scenario }, amount] of event.counts) {
        const change = metric === 'visit.started' ? amount : ENDS.test(metric) ? -amount : 0;
        if (change) this.carried.set(scenario, (this.carried.get(scenario) ?? 0) + change);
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

  /** Those visits count as started in the window, since they end there. */
  close(): RunEvent {
    return {
      type: 'batch',
      source: 0,
      second: this.firstSecond,
      counts: [...this.carried].map(([scenario, count]) => [{ metric: 'visit.started', scenario }, count]),
      timings: [],
      gauges: {},
      failures: [],
    };
  }
}

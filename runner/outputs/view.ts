import { isSaturated } from '../analysis/saturation.ts';
import { summarize } from '../gate/verdict.ts';
import type { Fold } from '../metrics/fold.ts';
import { cpuPercent } from '../metrics/timeline.ts';
import type { RunEvent } from '../model/events.ts';
import type { Summary } from '../model/summary.ts';
import type { Point, RunFeed, RunView } from '../model/view.ts';

/** Shows a fold to its watchers. They all get the same summary, worked out at most once for each change. */
export class Feed implements RunFeed {
  private readonly listeners = new Set<(fromSecond: number) => void>();
  private summary: Summary | undefined;
  private changedFrom = 0;
  folder: string | undefined;

  constructor(readonly fold: Fold) {}

  add(event: RunEvent): void {
    this.fold.add(event);
    this.summary = undefined;
    if ('second' in event) this.changedFrom = Math.min(this.changedFrom, event.second);
  }

  /** Tells the watchers of what was added. */
  publish(): void {
    const { changedFrom } = this;
    this.changedFrom = Math.max(0, this.fold.timeline.moments.length - 1);
    for (const listener of this.listeners) listener(changedFrom);
  }

  subscribe(listener: (fromSecond: number) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  view(fromSecond = 0): RunView {
    const { run, timeline, end, elapsedMs, recentFailures } = this.fold;
    const [users, sessions] = [timeline.levels('users'), timeline.levels('sessions')];
    const points = timeline.moments.slice(fromSecond).map((moment, offset): Point => {
      const second = fromSecond + offset;
      return {
        second,
        users: users.peaks[second] ?? 0,
        sessions: sessions.peaks[second] ?? 0,
        ...moment.visits,
        steps: Object.fromEntries(moment.steps.percentiles),
        probes: Object.fromEntries(
          [...moment.probes].map(([name, sample]) => [
            name,
            { cpu: cpuPercent(sample), memory: sample.memory },
          ]),
        ),
        generatorCpu: moment.machine ? cpuPercent(moment.machine) : null,
        saturated: isSaturated(moment),
      };
    });
    const summary = (): Summary => (this.summary ??= summarize(this.fold));
    return {
      title: run.plan.scenarios.map(({ name }) => name).join(', '),
      url: run.plan.url,
      load: run.load,
      finished: end !== undefined,
      elapsedMs,
      plannedMs: run.plannedMs,
      warmupMs: run.plan.warmupMs,
      users: end ? 0 : users.now,
      cpu: Object.fromEntries(
        timeline.moments
          .slice(-3)
          .flatMap(({ probes }) => [...probes].map(([name, sample]) => [name, cpuPercent(sample)])),
      ),
      get summary() {
        return summary();
      },
      timeline: points,
      failures: [...recentFailures],
    };
  }
}

import { isSaturated } from '../analysis/saturation.ts';
import { Timeline } from '../metrics/timeline.ts';
import type { RunEvent } from '../core/events.ts';

/** Judges a machine's saturation where its cores and its workers' delays belong together. */
export class Health {
  private readonly timeline = new Timeline();
  private samples: Extract<RunEvent, { type: 'generator' }>[] = [];

  /** Returns the events that need not wait. The samples do, for the workers' batches of their second. */
  pass(events: RunEvent[]): RunEvent[] {
    return events.filter((event) => {
      if (event.type === 'generator') this.samples.push(event);
      else if (event.type === 'batch') {
        const timings = event.timings.filter(([{ metric }]) => metric === 'generator.delay');
        this.timeline.add({ ...event, counts: [], timings, gauges: {} });
      }
      return event.type !== 'generator';
    });
  }

  judged(): RunEvent[] {
    return this.samples.splice(0).map((machine) => ({
      ...machine,
      saturated: isSaturated({ machine, delays: this.timeline.at(machine.second).delays }),
    }));
  }
}

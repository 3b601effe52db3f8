import { isSaturated } from '../analysis/saturation.ts';
import { Timeline } from '../metrics/timeline.ts';
import type { RunEvent } from '../core/events.ts';

/** Judges whether this machine is saturated. Only here can its CPU be matched with its own workers' delays. */
export class SaturationMarker {
  private readonly timeline = new Timeline();
  private samples: Extract<RunEvent, { type: 'generator' }>[] = [];

  /** Holds the generator's samples back until the workers' batches of their second have come. Returns the other events. */
  holdSamples(events: RunEvent[]): RunEvent[] {
    return events.filter((event) => {
      if (event.type === 'generator') this.samples.push(event);
      else if (event.type === 'batch') {
        const timings = event.timings.filter(([{ metric }]) => metric === 'generator.delay');
        this.timeline.add({ ...event, counts: [], timings, gauges: {} });
      }
      return event.type !== 'generator';
    });
  }

  /** Releases the samples that were held back, each marked as saturated or not. */
  releaseSamples(): RunEvent[] {
    return this.samples.splice(0).map((machine) => ({
      ...machine,
      saturated: isSaturated({ machine, delays: this.timeline.at(machine.second).delays }),
    }));
  }
}

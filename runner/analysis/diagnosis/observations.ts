import type { RunEvent, RunRecord } from '../../model/events.ts';

/** What the diagnosis keeps of a run's events. */
export class Observations {
  events = 0;

  constructor(readonly run: RunRecord) {}

  add(event: RunEvent): void {
    if (event.type === 'batch') this.events++;
  }
}

import type { ProbeEvent } from '../model/probes.ts';

export class ProbeLog {
  readonly events: ProbeEvent[] = [];

  add(event: ProbeEvent): void {
    this.events.push(event);
  }
}

import type { Archive, RunDetails } from '../core/view.ts';
import { slotsIn } from './time-series.ts';

/** Answers from a finished run what a live one answers from its fold. */
export function detailsOf({ whole, rollup, slotSeconds, visits, profiles }: Archive): RunDetails {
  return {
    cells: (range) => (range ? { ...rollup, slots: slotsIn(rollup.slots, slotSeconds, range) } : whole),
    visit: (id) => visits.find((visit) => visit.id === id),
    profiles: () => profiles,
  };
}

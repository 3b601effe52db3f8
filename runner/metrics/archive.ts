import type { Archive, RunDetails } from '../core/view.ts';

/** Answers from a finished run what a live one answers from its fold. */
export function detailsOf({ whole, rollup, slotSeconds, visits, profiles }: Archive): RunDetails {
  return {
    cells: (range) =>
      range
        ? {
            ...rollup,
            slots: rollup.slots.slice(
              Math.floor(range.from / slotSeconds),
              Math.ceil(range.to / slotSeconds),
            ),
          }
        : whole,
    visit: (id) => visits.find((visit) => visit.id === id),
    profiles: () => profiles,
  };
}

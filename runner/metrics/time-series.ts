import type { Range } from '../core/view.ts';

interface SlotRules<Slot> {
  create(firstSecond: number): Slot;
  /** How the store is bounded. Without this it keeps a slot for every second. */
  limit?: {
    maxSlots: number;
    /** Makes one slot of two neighbours. It may change and return `earlier`. */
    join(earlier: Slot, later: Slot): Slot;
  };
}

/**
 * The one store of a run over time: equal slots from second 0, with no gaps. When a run outgrows the limit, neighbours
 * are joined, so that every slot becomes twice as long. What a slot holds is up to its user.
 */
export class TimeSeries<Slot> {
  /** The length of every slot: a power of two. */
  slotSeconds = 1;
  slots: Slot[] = [];

  constructor(private readonly rules: SlotRules<Slot>) {}

  /** The slot that holds a second. It is created if need be, with all before it. */
  at(second: number): Slot {
    const maxSlots = this.rules.limit?.maxSlots ?? Infinity;
    while (second >= maxSlots * this.slotSeconds) this.widen();
    const index = Math.floor(second / this.slotSeconds);
    while (this.slots.length <= index)
      this.slots.push(this.rules.create(this.slots.length * this.slotSeconds));
    return this.slots[index] as Slot;
  }

  /** Makes every slot twice as long. */
  widen(): void {
    const { limit } = this.rules;
    if (!limit) throw new Error('these slots cannot be joined');
    const narrow = this.slots;
    this.slotSeconds *= 2;
    this.slots = Array.from({ length: Math.ceil(narrow.length / 2) }, (_, index) => {
      const earlier = narrow[2 * index] as Slot;
      const later = narrow[2 * index + 1];
      return later === undefined ? earlier : limit.join(earlier, later);
    });
  }
}

/** The slots that touch a range. */
export function slotsIn<Slot>(slots: Slot[], slotSeconds: number, { from, to }: Range): Slot[] {
  return slots.slice(Math.floor(from / slotSeconds), Math.ceil(to / slotSeconds));
}

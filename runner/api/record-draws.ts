// Notes each random draw of a visit that is being recorded, so that the recording can make the same kind of draw.
import type { Meter } from '../core/meter.ts';
import type { Draw } from '../core/notes.ts';
import type { Random } from './journey.ts';
import { now } from '../core/clock.ts';
import { locationOf } from '../core/failure.ts';

const MAX_VALUES = 5000;

/** Whether a list can be written into a recording: it holds only JSON values, and not too many. */
function isPlainData(list: readonly unknown[]): boolean {
  let values = 0;
  const isPlain = (value: unknown): boolean => {
    if (++values > MAX_VALUES) return false;
    if (typeof value !== 'object')
      return ['string', 'boolean'].includes(typeof value) || Number.isFinite(value);
    if (value === null) return true;
    const isBare =
      Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value) as object);
    return isBare && Object.values(value).every(isPlain);
  };
  return isPlain(list);
}

export function recordingDraws(random: Random, meter: Pick<Meter, 'note'>): Random {
  const noted = <Value>(call: Draw['call'], given: unknown[], value: Value): Value => {
    meter.note({ kind: 'draw', at: now(), location: locationOf(new Error()) ?? '', call, given, value });
    return value;
  };
  return {
    int: (min, max) => noted('int', [min, max], random.int(min, max)),
    float: () => noted('float', [], random.float()),
    chance: (probability) => noted('chance', [probability], random.chance(probability)),
    text: (words) => noted('text', [words], random.text(words)),
    pick(list) {
      const item = random.pick(list);
      return isPlainData(list) ? noted('pick', [...list], item) : item;
    },
  };
}

// Values that were read from the clock.
import type { Code } from '../code/code.ts';
import { varies, type Slot, type SlotSample } from './origins.ts';
import { namesIdentity, textOf } from './personal.ts';

const YEAR_MS = 365 * 86_400_000;
/** A time this near to when its message was sent is taken to mean "now". */
const NOW_MS = 2000;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

const CLOCKS: { read(value: unknown): number; write(ms: string): string }[] = [
  { read: (value) => (typeof value === 'number' ? value : NaN), write: (ms) => ms },
  { read: (value) => (typeof value === 'string' ? Number(value) : NaN), write: (ms) => `String(${ms})` },
  {
    read: (value) => (typeof value === 'string' && ISO_TIME.test(value) ? Date.parse(value) : NaN),
    write: (ms) => `new Date(${ms === 'Date.now()' ? '' : ms}).toISOString()`,
  },
  {
    read: (value) => (typeof value === 'number' ? value * 1000 : NaN),
    write: (ms) => `Math.floor((${ms}) / 1000)`,
  },
];

/** The expression for a time, if the values follow the clock. */
export function fromClock(samples: SlotSample[]): Code | undefined {
  for (const clock of CLOCKS) {
    const isOfVisit = samples.every(({ value, visit, at }) => {
      const time = clock.read(value);
      return time >= visit.beganAt - NOW_MS && time <= at + NOW_MS;
    });
    const offsets = samples.map(({ value, at }) => clock.read(value) - at).sort((a, b) => a - b);
    const least = offsets[0] ?? NaN;
    const most = offsets.at(-1) ?? NaN;
    if (!isOfVisit && !(varies(samples) && Math.abs(least) < YEAR_MS && most - least < NOW_MS)) continue;
    const offset = Math.round((offsets[offsets.length >> 1] ?? 0) / 1000) * 1000;
    // In a name, the clock only serves to make it new.
    const isNow =
      Math.abs(offset) <= NOW_MS || (isOfVisit && /^"\d+"$/.test(JSON.stringify(samples[0]?.value)));
    const shift = isNow ? '' : ` ${offset < 0 ? '-' : '+'} ${Math.abs(offset)}`;
    return clock.write(`Date.now()${shift}`);
  }
  return undefined;
}

/** Whether the values are names, such as `P${Date.now()}`, that differ only by a time in milliseconds. */
export function isNamedByTime({ samples, name }: Slot): boolean {
  if (samples.some(({ value }) => typeof value === 'object')) return false;
  const rests = new Set(samples.map(({ value }) => textOf(value).replace(/(?<!\d)\d{13}(?!\d)/, '')));
  const [rest = ''] = rests;
  return (
    varies(samples) && rests.size === 1 && !/\s/.test(rest) && (/[a-z]/i.test(rest) || namesIdentity(name))
  );
}

// Values with no origin in the recording: those read from the clock, and those that can only be imitated.
import { call, quote, type Code } from '../code/code.ts';
import { FRESH } from '../code/helpers.ts';
import { offeredOptions } from './documents.ts';
import { varies, type CodeScope, type SlotSample, type Slot } from './origins.ts';
import { isMachineMade } from './secrets.ts';
import type { ValueEncoder } from './encoder.ts';

const YEAR_MS = 365 * 86_400_000;
/** A time this near to when its message was sent is taken to mean "now". */
const NOW_MS = 2000;
/** With this many visits, texts that never repeat are taken to identify their visits. */
const MIN_FOR_IDENTITY = 5;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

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

/** The expression for a new random text with the length and alphabet of these. */
function freshLike(texts: string[], encoder: ValueEncoder): Code {
  const length = Math.max(...texts.map((text) => text.length));
  const all = texts.join('');
  if (texts.every((text) => UUID.test(text))) return 'crypto.randomUUID()';
  if (encoder.looksLikeOwnId(all)) return encoder.writeFreshId(length);
  const alphabets = ['0123456789', '0123456789abcdef', '0123456789abcdefghijklmnopqrstuvwxyz'];
  const alphabet = [...alphabets, ...alphabets.map((one) => one.toUpperCase())].find((one) =>
    [...all].every((letter) => one.includes(letter)),
  );
  return alphabet ? call(FRESH, String(length), quote(alphabet)) : encoder.writeFreshId(length);
}

function range(numbers: number[]): [least: string, most: string] {
  return [String(Math.min(...numbers)), String(Math.max(...numbers))];
}

/** The expression for a value that differs from visit to visit, for no reason that was seen. */
export function imitate(slot: Slot, scope: CodeScope, encoder: ValueEncoder): Code {
  const { samples, name, isSecret } = slot;
  const values = samples.map(({ value }) => value);
  const distinct = new Set(values).size;
  const texts = values.filter((value) => typeof value === 'string');
  const options = isSecret ? undefined : offeredOptions(samples, scope);
  if (options) return call('random.pick', scope.list(options, 'options', false));

  const guess = (how: string, code: Code): Code => {
    scope.warn(slot, `varies, and its origin was not found; a replay ${how}`);
    return code;
  };
  const looksMade = (text: string): boolean => isMachineMade(text) || /^(?=.*\d)[a-z\d]{5,}$/i.test(text);
  if (
    distinct === values.length &&
    texts.length > 0 &&
    (isSecret || texts.filter(looksMade).length > texts.length / 2)
  )
    return guess('makes up a new one', freshLike(texts, encoder));
  if (distinct === values.length && texts.length > 2 && texts.every((text) => /\S\s+\S/.test(text))) {
    const words = texts.map((text) => text.trim().split(/\s+/).length);
    return guess('makes up text', call('random.text', call('random.int', ...range(words))));
  }
  const numbers = values.filter((value) => typeof value === 'number');
  if (numbers.length > 0 && !isSecret && distinct > values.length * 0.75 && distinct > 2) {
    const [least, most] = range(numbers);
    const code = numbers.every(Number.isSafeInteger)
      ? call('random.int', least, most)
      : `${least} + random.float() * ${Number((Number(most) - Number(least)).toPrecision(4))}`;
    return guess('draws from the range that was seen', code);
  }
  // Choices repeat. What no two visits have in common is likely to say who they are.
  if (distinct === values.length && texts.length >= MIN_FOR_IDENTITY) scope.markShared(slot);
  return guess(
    'picks among the values that were seen',
    call('random.pick', scope.list(values, `${name} seen`, isSecret)),
  );
}

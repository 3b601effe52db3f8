// Values with no origin in the recording, which can only be imitated.
import { ID_START } from '../../survey/prolific.ts';
import { call, quote, template, type Code } from '../code/code.ts';
import { FRESH } from '../code/helpers.ts';
import { offeredOptions } from './documents.ts';
import type { ValueEncoder } from './encoder.ts';
import { valuesOf, type Slot } from './origins.ts';
import { areProse, countUp, isNumeric, looksMade, namesIdentity, textOf } from './personal.ts';
import type { ReplayScope } from './scope.ts';

/** With this many visits, values that never repeat are taken to identify their visits. */
const MIN_FOR_IDENTITY = 5;
/** A shorter random id would not be new often enough. */
const MIN_FRESH_LENGTH = 5;
/** Numbers that count up, as a database's do, are closer together than this. Random ones are not. */
const MIN_RANDOM_SPREAD = 5000;
/** A number with more digits than this may not be exact, so it is made as text. */
const MAX_DIGITS = 15;
/** A longer text that a page made is no id, but data that it compressed, encrypted or signed. */
const MAX_ID_LENGTH = 64;
const STAND_IN_ID = new RegExp(`^${ID_START}[\\da-f]{16}$`);
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** The expression for a new random text with the length and alphabet of these. */
function freshLike(texts: string[], encoder: ValueEncoder): Code {
  const length = Math.max(...texts.map((text) => text.length));
  const all = texts.join('');
  if (texts.every((text) => UUID.test(text))) return 'crypto.randomUUID()';
  const layouts = new Set(texts.map((text) => text.replace(/[^-_]/g, 'x')));
  if (layouts.size === 1 && texts.length > 1 && /[-_]/.test(all)) {
    const parts = texts.map((text) => text.split(/([-_])/));
    const columns = (parts[0] ?? []).map((_, index) => parts.map((own) => own[index] ?? ''));
    return template(
      columns.map((column) =>
        new Set(column).size === 1 ? { text: column[0] ?? '' } : { code: freshLike(column, encoder) },
      ),
    );
  }
  if (encoder.looksLikeOwnId(all)) return encoder.writeFreshId(length);
  const alphabets = [
    '0123456789',
    '0123456789abcdef',
    'abcdefghijklmnopqrstuvwxyz',
    '0123456789abcdefghijklmnopqrstuvwxyz',
  ];
  const alphabet = [...alphabets, ...alphabets.map((one) => one.toUpperCase())].find((one) =>
    [...all].every((letter) => one.includes(letter)),
  );
  return alphabet ? call(FRESH, String(length), quote(alphabet)) : encoder.writeFreshId(length);
}

function range(numbers: number[]): [least: string, most: string] {
  return [String(Math.min(...numbers)), String(Math.max(...numbers))];
}

function areSpread(numbers: number[]): boolean {
  return Math.max(...numbers) - Math.min(...numbers) >= MIN_RANDOM_SPREAD;
}

/** Whether the values look like ids that a script drew at random. */
function areRandomIds({ samples, name, isSecret }: Slot): boolean {
  const values = samples.map(({ value }) => value);
  const texts = values.map(textOf);
  const isLong = texts.filter(({ length }) => length >= MIN_FRESH_LENGTH).length > texts.length / 2;
  if (values.every(isNumeric)) {
    const numbers = values.map(Number);
    const isId = isSecret || namesIdentity(name) || texts.every((text) => /^\d{9,}$/.test(text));
    return isId && isLong && areSpread(numbers) && numbers.every(Number.isInteger);
  }
  if (isSecret) return true;
  if (texts.some(({ length }) => length > MAX_ID_LENGTH)) return false;
  if (texts.filter(looksMade).length > texts.length / 2) return true;
  return (
    namesIdentity(name) &&
    isLong &&
    texts.every((text) => /^[\w-]+$/.test(text) && text.length === texts[0]?.length)
  );
}

function freshId({ samples }: Slot, encoder: ValueEncoder): Code {
  const texts = samples.map(({ value }) => textOf(value));
  if (typeof samples[0]?.value === 'string') return freshLike(texts, encoder);
  return call(
    'Number',
    freshLike(
      texts.map((text) => text.slice(0, MAX_DIGITS)),
      encoder,
    ),
  );
}

/** The expression for numbers that follow the visit's id, such as `1000 + visit.id`, or that with zeros before it. */
function fromVisitId({ samples }: Slot): Code | undefined {
  const texts = samples.map(({ value }) => textOf(value));
  const [offset, ...others] = new Set(samples.map(({ value, visit }) => Number(value) - visit.id));
  if (samples.length < MIN_FOR_IDENTITY || others.length > 0 || !texts.every((text) => /^\d+$/.test(text)))
    return undefined;
  if (!Number.isSafeInteger(offset) || offset === undefined || offset < 0) return undefined;
  const number = offset === 0 ? 'visit.id' : `${offset} + visit.id`;
  const [first = ''] = texts;
  if (typeof samples[0]?.value === 'number') return number;
  return first.startsWith('0') ? `String(${number}).padStart(${first.length}, '0')` : `String(${number})`;
}

function drawFromRange({ samples }: Slot): Code {
  const numbers = samples.map(({ value }) => Number(value));
  const [least, most] = range(numbers);
  const code = numbers.every(Number.isSafeInteger)
    ? call('random.int', least, most)
    : `${least} + random.float() * ${Number((Number(most) - Number(least)).toPrecision(4))}`;
  return typeof samples[0]?.value === 'string' ? call('String', code) : code;
}

/**
 * The expression for a value that differs from visit to visit, for no reason that was seen. Where an imitation would
 * be nobody, or somebody who was recorded, the scope is given a flaw.
 */
export function imitate(slot: Slot, scope: ReplayScope): Code {
  const { samples, name, where, isSecret } = slot;
  const { personal } = scope;
  const values = samples.map(({ value }) => value);
  const texts = values.map(textOf);
  const distinct = new Set(values).size;
  const options = isSecret ? undefined : offeredOptions(samples, scope);
  if (options) {
    const list = scope.list(options, 'options', false);
    const places = new Map(samples.map(({ visit, value }) => [visit, options.indexOf(value)]));
    return scope.takeFrom(list, slot, places) ?? call('random.pick', list);
  }

  const guess = (how: string, code: Code): Code => {
    scope.warn(slot, `varies, and its origin was not found; a replay ${how}`);
    return code;
  };
  const areOwn = personal.areOwn(slot);
  const numbered = personal.areIssued(samples) ? undefined : fromVisitId(slot);
  if (numbered) return numbered;
  const areIds = areRandomIds(slot);
  const isFromApp =
    areIds || namesIdentity(name)
      ? personal.areIssued(samples)
      : samples.length >= MIN_FOR_IDENTITY && personal.areDealt(samples);
  if (isFromApp)
    scope.flaws.push(
      `the app gave each browser the value at ${where}, and no way was found for a replay to read its own`,
    );
  // The journey's own `acceptStudy` made these, and their start tells a test's rows from real ones.
  if (distinct > 1 && texts.every((text) => STAND_IN_ID.test(text)))
    return template([{ text: ID_START }, { code: call(FRESH, '16', quote('0123456789abcdef')) }]);
  if (areOwn && areIds) {
    if (!texts.every((text) => UUID.test(text)) && personal.mayBeDerived(samples))
      scope.doubts.push(
        `the page may make the value at ${where} from a code that the app gave it, and a replay makes one up`,
      );
    return guess('makes up a new one', freshId(slot, scope.encoder));
  }
  if (
    areOwn &&
    texts.length > 2 &&
    areProse(slot) &&
    (samples.length >= MIN_FOR_IDENTITY || texts.some((text) => text.includes(' ')))
  ) {
    const words = texts.map((text) => text.trim().split(/\s+/).length);
    return guess('makes up text', call('random.text', call('random.int', ...range(words))));
  }
  const areNumbers = values.every(isNumeric);
  const namesSomething =
    !areNumbers ||
    namesIdentity(name) ||
    countUp(values) ||
    (slot.isPartOfName && !areSpread(values.map(Number)));
  // Choices repeat. What no two visits have in common is likely to say who they are.
  if (areOwn && samples.length >= MIN_FOR_IDENTITY && namesSomething)
    scope.flaws.push(
      `each recorded visit had a value of its own at ${where}, whose origin was not found, so replays would share them`,
    );
  // A trial's number may be its key, which two draws could repeat.
  const isFree = areNumbers && !isSecret && !personal.isOneOfSeveral(slot);
  if (isFree && distinct > values.length * 0.75 && distinct > 2)
    return guess('draws from the range that was seen', drawFromRange(slot));
  const seen = scope.list(scope.recorded.column(valuesOf(samples)), `${name} seen`, isSecret);
  return guess('sends what one of the recorded visits sent', scope.recorded.itemOf(seen));
}

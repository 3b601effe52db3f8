// Turns what the visits sent in one place into an expression that gives a replay its own such value.
import { decoded } from '../capture/addresses.ts';
import { PATH_FIELD } from '../capture/fields.ts';
import { isObject, type CapturedVisit, type Json, type JsonObject } from '../capture/types.ts';
import { array, call, isVariable, object, property, quote, template } from '../code/code.ts';
import type { Code, Piece, Variable } from '../code/code.ts';
import { fromDocuments, fromLists } from './documents.ts';
import { UNIQUE_TIME } from '../code/helpers.ts';
import { assignedTest, conditionFor } from './branches.ts';
import { fromClock, isNamedByTime } from './clock.ts';
import { imitate } from './guesses.ts';
import { unpackSlot } from './packed.ts';
import { fromPages, mayNeedEscapes } from './pages.ts';
import { namesIdentity, textOf } from './personal.ts';
import type { ReplayScope } from './scope.ts';
import { isEjson, same, trace, valuesOf, varies } from './origins.ts';
import type { Origin, SlotSample, Slot } from './origins.ts';
import { isMachineMade } from './secrets.ts';
import { inside } from './slots.ts';
import { splitAtStamp } from './stamps.ts';
import { constantPieces, splitAtEnds, splitAtOrigin, splitIntoCells } from './text.ts';

/** Fewer visits than this agree with a draw or a small number too easily by chance. */
const MIN_CONVINCING_VISITS = 3;
/** So does a shorter text with a part of a page. */
const MIN_CONVINCING_LENGTH = 4;

/** How a page may have changed a value before sending it, and the code that does the same. */
const CONVERSIONS: [convert: (held: string | number) => Json, write: (code: Code) => Code][] = [
  [(held) => String(held), (code) => call('String', code)],
  [(held) => (held === '' ? null : Number(held)), (code) => call('Number', code)],
  [(held) => typeof held === 'string' && held.trim(), (code) => [code, '.trim()']],
  [(held) => typeof held === 'string' && held.toLowerCase(), (code) => [code, '.toLowerCase()']],
  [(held) => typeof held === 'string' && held.toUpperCase(), (code) => [code, '.toUpperCase()']],
  [(held) => typeof held === 'string' && decoded(held), (code) => call('decodeURIComponent', code)],
  [
    (held) => typeof held === 'string' && encodeURIComponent(held.toWellFormed()),
    (code) => call('encodeURIComponent', code),
  ],
];

function shapeOf(value: Json): string {
  if (isObject(value) && (isEjson(value) || '$type' in value)) return Object.keys(value).join();
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

function visitsIn(samples: SlotSample<unknown>[]): Set<CapturedVisit> {
  return new Set(samples.map(({ visit }) => visit));
}

/** Whether the page may have decoded what it sent, though no recorded value was changed by that. */
function needsDecoding({ samples, isCookie }: Slot): boolean {
  const texts = samples.map(({ value }) => textOf(value));
  return !isCookie && texts.some(mayNeedEscapes) && texts.every((text) => !text.includes('%'));
}

function uniqueIfName({ isNamedByTime }: Slot<unknown>, time: Code): Code {
  if (!isNamedByTime) return time;
  const unique = call(UNIQUE_TIME, 'visit.id');
  if (time === 'String(Date.now())') return call('String', unique);
  return time === 'Date.now()' ? unique : time;
}

export class ValueWriter {
  constructor(private readonly scope: ReplayScope) {}

  value(given: Slot): Code {
    const { secrets } = this.scope;
    const isSecret =
      given.isSecret || given.samples.some(({ value }) => typeof value === 'string' && secrets.has(value));
    const slot = { ...given, isSecret, isNamedByTime: isNamedByTime(given) };
    const { samples } = slot;
    const first = samples[0]?.value ?? null;
    const traced = this.traced(slot);
    if (traced) return traced;
    const alike = samples.filter(({ value }) => shapeOf(value) === shapeOf(first));
    if (alike.length < samples.length) {
      const others = samples.filter((sample) => !alike.includes(sample));
      return this.either(slot, conditionFor(this.scope, visitsIn(alike), slot), alike, others);
    }
    if (Array.isArray(first)) return array(this.items(slot as Slot<Json[]>));
    if (isObject(first)) return this.objectValue(slot as Slot<JsonObject>, first);
    const time = fromClock(samples);
    if (time) return this.remember(slot, uniqueIfName(slot, time));
    if (typeof first !== 'string')
      return varies(samples) ? this.guess(slot) : this.scope.literal(first, slot.name, isSecret);
    const packed = varies(samples) ? unpackSlot(slot as Slot<string>) : undefined;
    if (packed) return packed.pack(this.value(packed.inner));
    const pieces = this.pieces(slot as Slot<string>, true);
    const [only] = pieces;
    if (pieces.length === 1 && only && 'code' in only) return only.code;
    const isMade = varies(samples) || splitAtStamp(samples as SlotSample<string>[]);
    return isMade ? this.remember(slot, template(pieces)) : template(pieces);
  }

  /** An array's items. One that some visits lack is spread in on a condition. */
  items(slot: Slot<Json[]>): Code[] {
    const length = Math.max(...slot.samples.map(({ value }) => value.length));
    return Array.from({ length }, (_, index) => {
      const item = inside(slot, index, (value) => value[index]);
      return this.optional(item, slot, this.value(item));
    });
  }

  /** `code` itself if every visit had the inner slot, and otherwise a spread on a condition. An item has no `key`. */
  private optional(inner: Slot, outer: Slot<unknown>, code: Code, key?: string): Code {
    if (inner.samples.length === outer.samples.length) return code;
    const wrap = key === undefined ? array : object;
    const condition = conditionFor(this.scope, visitsIn(inner.samples), outer, key);
    return ['...(', condition, ' ? ', wrap([code]), ' : ', wrap([]), ')'];
  }

  private objectValue(slot: Slot<JsonObject>, first: JsonObject): Code {
    const encoded = this.scope.encoder.writeEncoded(slot, this.scope, this);
    if (encoded) return encoded;
    const keysOf = slot.samples.map(({ value }) => Object.keys(value));
    const keys = [...new Set(keysOf.flat())];
    const size = Object.keys(first).length;
    // Keys that are ids are values like any other, and are told apart by their places.
    if (keysOf.every(({ length }) => length === size) && keys.some(isMachineMade)) {
      const entries = Object.keys(first).map((name, index) => {
        const key = this.value({
          ...inside(slot, index, (value) => Object.keys(value)[index]),
          isSecret: false,
        });
        const value = this.value(
          inside(slot, isMachineMade(name) ? index : name, (one) => Object.values(one)[index]),
        );
        return key === quote(name) ? property(name, value) : ['[', key, ']: ', value];
      });
      return object(entries);
    }
    return object(
      keys.map((key) => {
        const field = inside(slot, key, (value) => (Object.hasOwn(value, key) ? value[key] : undefined));
        const name = this.scope.literal(key, 'key', false);
        const isPlain = name === quote(key) || key.length < 8 || /^[a-z]+$/i.test(key);
        const code = this.value(field);
        return this.optional(field, slot, isPlain ? property(key, code) : ['[', name, ']: ', code], key);
      }),
    );
  }

  /** Whether finding these values somewhere else says that they came from there. */
  private convincingFor({ samples, name, isSecret }: Slot): (origin: Origin) => boolean {
    const first = samples[0]?.value ?? null;
    const isEnough = samples.length >= MIN_CONVINCING_VISITS;
    if (isSecret || (typeof first === 'string' && isMachineMade(first))) return () => true;
    // What only one or two visits sent cannot be seen to vary, but an id must not become a constant.
    if (!isEnough && name !== PATH_FIELD && namesIdentity(name)) return () => true;
    if (varies(samples)) return () => isEnough || typeof first !== 'boolean';
    if (typeof first === 'object') {
      const holdsId = JSON.stringify(first).split('"').some(isMachineMade);
      return () => holdsId;
    }
    return ({ isDrawn, isFromApp }) => {
      if (isDrawn && typeof first !== 'boolean') return isEnough || typeof first === 'string' || first >= 10;
      return !isFromApp && typeof first === 'string' && first.length >= 4;
    };
  }

  /** The expression that reads the slot's values from where they came from, if that can be found. */
  private traced(slot: Slot): Code | undefined {
    const { samples, isSecret } = slot;
    const origins = this.scope.origins(samples.map(({ visit }) => visit));
    const convincing = origins.filter(this.convincingFor(slot));
    for (const origin of convincing) {
      const path = trace(origin, samples, same);
      if (!path) continue;
      const code = origin.code(path, isSecret);
      return origin.isEncoded && needsDecoding(slot) ? call('decodeURIComponent', code) : code;
    }
    const isScalar = samples.every(({ value }) => typeof value === 'string' || typeof value === 'number');
    for (const [convert, write] of isScalar ? CONVERSIONS : []) {
      for (const origin of convincing) {
        const fits = (held: Json, sent: Json): boolean =>
          (typeof held === 'string' || typeof held === 'number') && convert(held) === sent;
        const path = trace(origin, samples, fits);
        if (path) return write(origin.code(path, isSecret));
      }
    }
    const isParticular = samples.some(({ value }) => typeof value === 'string' && isMachineMade(value));
    const isSearched = isScalar && (varies(samples) || (isSecret && isParticular));
    if (!isParticular && !(varies(samples) && samples.length >= MIN_CONVINCING_VISITS))
      return isSearched && samples.every(({ value }) => textOf(value).length >= MIN_CONVINCING_LENGTH)
        ? this.fromPages(slot)
        : undefined;
    const tools = { slot, origins, scope: this.scope, mayPick: isParticular };
    return (
      fromDocuments(tools) ??
      (varies(samples) ? fromLists(tools) : undefined) ??
      (isSearched ? this.fromPages(slot) : undefined)
    );
  }

  private fromPages(slot: Slot): Code | undefined {
    const { pages, secrets } = this.scope;
    const texts = slot.samples.map((sample) => ({ ...sample, value: textOf(sample.value) }));
    const found = fromPages(texts, pages, secrets);
    if (!found) return undefined;
    const value = typeof slot.samples[0]?.value === 'number' ? call('Number', found) : found;
    return this.scope.bind({ hint: slot.name || 'value', value }, valuesOf(slot.samples), true);
  }

  /** Splits texts into constant parts and expressions. */
  private pieces(slot: Slot<string>, isAllOfValue = false): Piece[] {
    const { samples, name, isSecret } = slot;
    const constant = (text: string): Piece[] => constantPieces(text, name, isSecret, this.scope.secrets);
    const part = (some: SlotSample<string>[], isPartOfName = false): Piece[] => {
      const traced = varies(some) ? this.traced({ ...slot, samples: some }) : undefined;
      if (traced) return [{ code: traced }];
      const time = varies(some) ? fromClock(some) : undefined;
      if (!time) return this.pieces({ ...slot, samples: some, isPartOfName });
      const isMs = time === 'String(Date.now())';
      const times = some.map((one) => ({ ...one, value: isMs ? Number(one.value) : one.value }));
      return [
        {
          code: this.remember(
            { ...slot, name: 'time', samples: times },
            uniqueIfName(slot, isMs ? 'Date.now()' : time),
          ),
        },
      ];
    };
    const cells = varies(samples) ? splitIntoCells(samples) : undefined;
    if (cells) return cells.flatMap((cell) => (varies(cell) ? part(cell) : constant(cell[0]?.value ?? '')));
    const prefixes = new Set(samples.map(({ value }) => /^[a-z]+[-_]|^[a-z]{3,}(?=\d)/i.exec(value)?.[0]));
    const hasPrefix = prefixes.size === 1 && !prefixes.has(undefined);
    const isWhole =
      !hasPrefix && samples.filter(({ value }) => isMachineMade(value)).length > samples.length / 2;
    const split = splitAtOrigin(slot, this.scope.origins(samples.map(({ visit }) => visit)));
    if (split) return [...part(split[0]), { code: split[1] }, ...part(split[2])];
    const stamped = splitAtStamp(samples);
    if (stamped) {
      const [before, time, after] = stamped;
      return [...part(before), { code: this.scope.bind({ hint: 'time', value: time }) }, ...part(after)];
    }
    if (!varies(samples)) return constant(samples[0]?.value ?? '');
    const ends = splitAtEnds(samples);
    const isName = (prefix: string): boolean =>
      /^\S+$/.test(prefix) && !this.scope.personal.isOneOfSeveral(slot);
    // Values that repeat are choices, so a prefix or suffix that they share means nothing. But two visits may read the same time.
    if (ends && ((!isWhole && this.scope.personal.areOwn(slot)) || fromClock(ends[1])))
      return [...constant(ends[0]), ...part(ends[1], isAllOfValue && isName(ends[0])), ...constant(ends[2])];
    return [{ code: this.guess(slot) }];
  }

  /** For values that vary with no origin: the `random.chance` or the app's assignment that decided them, or else an imitation. */
  private guess(slot: Slot): Code {
    const { samples } = slot;
    const alike = samples.filter(({ value }) => value === samples[0]?.value);
    const others = samples.filter((sample) => !alike.includes(sample));
    const condition = this.scope.conditions.of(visitsIn(alike), visitsIn(samples));
    if (condition.isExact && !varies(others)) return this.either(slot, condition, alike, others);
    const assigned = assignedTest(this.scope, slot);
    if (assigned) return this.either(slot, assigned, alike, others);
    return this.remember(slot, imitate(slot, this.scope));
  }

  /** An expression that gives the values of `alike` if `condition` holds, and otherwise those of `others`. */
  private either(slot: Slot, condition: Code, alike: Slot['samples'], others: Slot['samples']): Code {
    return [
      condition,
      ' ? ',
      this.value({ ...slot, samples: alike }),
      ' : ',
      this.value({ ...slot, samples: others }),
    ];
  }

  /** What was made up once must be the same wherever else the visit sends it. */
  private remember({ samples, name }: Slot, value: Code): Variable {
    return isVariable(value) ? value : this.scope.bind({ hint: name || 'value', value }, valuesOf(samples));
  }
}

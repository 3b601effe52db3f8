// Compares one reply to a replay with the browsers' replies. Only what all browsers agree on is asked of it.
import { refusalOf } from '../../protocols/common/refusal.ts';
import { isObject, type Json, type JsonObject } from '../capture/types.ts';
import { saysSuccess } from '../source/checks.ts';
import { isMachineMade } from '../values/secrets.ts';

/** What the browsers got, and what the replay got instead. */
export type Difference = [browsers: string, replay: string];

type Value = Json | undefined;

const MAX_DEPTH = 3;
/** With fewer replies, a flag may have been the same in all by chance. */
const MIN_FOR_FLAGS = 5;
/** Fields whose words say what the app did. The whole reply has no name. */
const OUTCOME_FIELD = /^(status|state|result|outcome|action|type|message|msg|)$/i;
const MAX_WORDS_SHOWN = 6;

function typeOf(value: Value): string {
  if (value === undefined || value === null) return value === null ? 'null' : 'nothing';
  if (Array.isArray(value)) return value.length > 0 ? 'a list' : 'an empty list';
  return isObject(value) ? 'an object' : `a ${typeof value}`;
}

function describe(value: Value): string {
  return isObject(value) ? `{${Object.keys(value).sort().join(', ')}}` : typeOf(value);
}

/** Other keys are values, as in a table of scores by player. */
function isFieldName(key: string): boolean {
  return !/\d/.test(key) && !isMachineMade(key);
}

interface Place {
  name: string;
  depth: number;
  /** It is in the reply to a write. */
  isWrite: boolean;
}

function differingScalar(values: Value[], got: Value, { name, isWrite }: Place): Difference | undefined {
  const [first] = values;
  if (first === got || values.some((value) => value !== first)) return undefined;
  const isFlag = typeof first === 'boolean' && (name === '' || values.length >= MIN_FOR_FLAGS);
  const isOutcome = typeof first === 'string' && /^\D{1,60}$/.test(first) && OUTCOME_FIELD.test(name);
  // Such as the number of rows that were changed.
  const isNone = typeof first === 'number' && got === 0;
  const matters =
    saysSuccess(name, first) || (isWrite && (isFlag || isNone || (isOutcome && values.length > 1)));
  return matters ? [JSON.stringify(first), JSON.stringify(got).slice(0, 60)] : undefined;
}

function differingFields(values: JsonObject[], got: JsonObject, place: Place): Difference | undefined {
  const [first = {}] = values;
  const isNew = (key: string): boolean => isFieldName(key) && values.every((value) => !(key in value));
  const isAlike = values.every((value) => describe(value) === describe(first));
  if (place.depth === 0 && place.isWrite && isAlike && Object.keys(got).some(isNew))
    return [describe(first), describe(got)];
  for (const name of Object.keys(first).filter(isFieldName)) {
    const inner = values.map((value) => value[name]);
    const difference = differingValue(inner, got[name], { ...place, name, depth: place.depth + 1 });
    if (difference) return [`{${name}: ${difference[0]}}`, `{${name}: ${difference[1]}}`];
  }
  return undefined;
}

function differingValue(values: Value[], got: Value, place: Place): Difference | undefined {
  const [first] = values;
  if (place.depth > MAX_DEPTH || values.some((value) => typeOf(value) !== typeOf(first))) return undefined;
  // The app has had more visitors since the browsers came, so what was empty may have been filled.
  const wasEmpty =
    ['null', 'nothing', 'an empty list'].includes(typeOf(first)) && !(place.depth === 0 && place.isWrite);
  if (typeOf(got) !== typeOf(first))
    return wasEmpty || (Array.isArray(got) && typeOf(first) === 'an empty list')
      ? undefined
      : [describe(first), describe(got)];
  if (isObject(got)) return differingFields(values as JsonObject[], got, place);
  return Array.isArray(got) ? undefined : differingScalar(values, got, place);
}

export function differingJson(values: Value[], got: Value, isWrite: boolean): Difference | undefined {
  const difference = differingValue(values, got, { name: '', depth: 0, isWrite });
  const isOnlyRefusal =
    refusalOf(got) !== undefined && values.every((value) => refusalOf(value) === undefined);
  return (
    difference ??
    (isOnlyRefusal ? [describe(values[0]), `the refusal ${refusalOf(got)?.slice(0, 60)}`] : undefined)
  );
}

/** The words that a reader sees, less those that may be codes. */
export function wordsIn(text: string): Set<string> {
  const visible = text.replace(/<(script|style)\b[^]*?<\/\1>|<!--[^]*?-->|<[^<>]*>/gi, ' ');
  const words = visible.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
  return new Set(words.filter((word) => !/\d/.test(word)));
}

/**
 * Compares pages, or plain texts, by their words. `typed` are those that visitors sent, which a page may repeat.
 * If `isStrict`, one word in the place of another is a difference. Otherwise half of the words must be missing.
 */
export function differingWords(
  texts: string[],
  got: string,
  typed: Set<string>,
  isStrict: boolean,
): Difference | undefined {
  const pages = texts.map(wordsIn);
  const own = wordsIn(got);
  const common = [...(pages[0] ?? [])].filter(
    (word) => !typed.has(word) && pages.every((page) => page.has(word)),
  );
  const missing = common.filter((word) => !own.has(word));
  const added = [...own].filter((word) => !typed.has(word) && pages.every((page) => !page.has(word)));
  const isAlike = pages.every((page) => [...page].every((word) => typed.has(word) || common.includes(word)));
  const hasChanged = isStrict && added.length > 0 && (missing.length > 0 || isAlike);
  if (!hasChanged && missing.length <= common.length / 2) return undefined;
  const show = (words: string[]): string => `"${words.slice(0, MAX_WORDS_SHOWN).join(' ')}"`;
  return [
    missing.length > 0 ? `the words ${show(missing)}` : 'one text',
    added.length > 0 ? `the words ${show(added)}` : 'none of them',
  ];
}

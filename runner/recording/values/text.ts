// Strings that are put together from parts.
import type { Json } from '../capture/types.ts';
import type { Code, Piece } from '../code/code.ts';
import { trace, valueAt, varies, type Origin, type SlotSample, type Slot } from './origins.ts';
import { textOf } from './personal.ts';
import { isMachineMade, type Secrets } from './secrets.ts';

/** A shorter string is inside another too often by chance. */
const MIN_PART = 3;
/** What stands between the cells of a table or a query. */
const SEPARATOR = /([,;&="\t\r\n]+)/;
const MIN_CELLS = 4;

type Texts = SlotSample<string>[];

/** Where `held` is in the text, or -1. A number must stand whole: visit 1 is not in `user12`. */
function indexIn(text: string, held: Json | undefined): number {
  if (typeof held === 'string' && held.length >= MIN_PART) return text.indexOf(held);
  if (typeof held !== 'number' && typeof held !== 'string') return -1;
  return [...text.matchAll(/\d+/g)].findLast(([digits]) => digits === String(held))?.index ?? -1;
}

function wordsOf(text: string): string[] {
  return text.match(/\p{L}+|\d+|[^]/gu) ?? [];
}

/** A small number is somewhere in many texts, so it must be at the same place in all, from their start or their end. */
function standAlike(samples: Texts, parts: SlotSample[]): boolean {
  if (parts.every(({ value }) => textOf(value).length >= MIN_PART)) return true;
  const places = samples.map(({ value }, index) => {
    const from = indexIn(value, parts[index]?.value);
    return { head: wordsOf(value.slice(0, from)).length, tail: wordsOf(value.slice(from)).length };
  });
  return (
    places.every(({ head }) => head === places[0]?.head) ||
    places.every(({ tail }) => tail === places[0]?.tail)
  );
}

/** The cells of a table such as CSV, with the separators between them, if those are the same in all samples. */
export function splitIntoCells(samples: Texts): Texts[] | undefined {
  const rows = samples.map(({ value }) => value.split(SEPARATOR));
  const [first = []] = rows;
  const isAlike = (row: string[]): boolean =>
    row.length === first.length && row.every((cell, index) => index % 2 === 0 || cell === first[index]);
  if (first.length < 2 * MIN_CELLS - 1 || !rows.every(isAlike)) return undefined;
  return first.map((_, column) =>
    samples.map((sample, row) => ({ ...sample, value: rows[row]?.[column] ?? '' })),
  );
}

/** The text before and after something that an origin held, if one did in every visit. */
export function splitAtOrigin(
  { samples, isSecret }: Slot<string>,
  origins: Origin[],
): [before: Texts, code: Code, after: Texts] | undefined {
  const found = origins.flatMap((origin) => {
    const path = trace(origin, samples, (held, text) => indexIn(text, held) >= 0);
    const parts =
      path &&
      samples.map((one) => ({ ...one, value: valueAt(origin.valueIn(one.visit, one.at), path) ?? '' }));
    const text = (index: number): string => JSON.stringify(parts?.[index]?.value);
    // Text that is the same for all is a constant, whatever digits it shares with each visit's draws.
    const explains = parts && varies(samples) && varies(parts) && standAlike(samples, parts);
    const isConvincing =
      parts && (explains || (origin.isFromApp && !varies(parts) && isMachineMade(text(0).slice(1, -1))));
    return isConvincing ? [{ origin, path, parts, length: text(0).length }] : [];
  });
  const [best] = found.sort((a, b) => b.length - a.length);
  if (!best) return undefined;
  const before: Texts = [];
  const after: Texts = [];
  samples.forEach((sample, index) => {
    const held = best.parts[index]?.value as string | number;
    const from = indexIn(sample.value, held);
    before.push({ ...sample, value: sample.value.slice(0, from) });
    after.push({ ...sample, value: sample.value.slice(from + String(held).length) });
  });
  return [before, best.origin.code(best.path, isSecret), after];
}

/** The prefix and suffix that all samples share, and what differs between. A word or a number is not cut in two. */
export function splitAtEnds(samples: Texts): [before: string, middle: Texts, after: string] | undefined {
  const words = samples.map(({ value }) => wordsOf(value));
  const shortest = Math.min(...words.map(({ length }) => length));
  const agree = (index: number): boolean => words.every((one) => one.at(index) === words[0]?.at(index));
  let head = 0;
  let tail = 0;
  while (head < shortest - 1 && agree(head)) head++;
  while (head + tail < shortest - 1 && agree(-tail - 1)) tail++;
  if (head + tail === 0) return undefined;
  const part = (index: number, from: number, to?: number): string =>
    words[index]?.slice(from, to).join('') ?? '';
  const middle = samples.map((sample, index) => ({
    ...sample,
    value: part(index, head, -tail || undefined),
  }));
  return [part(0, 0, head), middle, tail > 0 ? part(0, -tail) : ''];
}

/** Text that is the same for all, with the secrets in it left to the environment. */
export function constantPieces(text: string, name: string, isSecret: boolean, secrets: Secrets): Piece[] {
  const [, scheme = '', rest = text] = /^((?:Bearer|Basic) )(.*)$/is.exec(text) ?? [];
  if (scheme) return [{ text: scheme }, ...constantPieces(rest, name, isSecret, secrets)];
  const hidden = (): Piece[] => [{ code: secrets.variableFor(text, name) }];
  if (text === '') return [];
  if (secrets.has(text) || (isSecret && /[\p{L}\d]/u.test(text))) return hidden();
  const secret = secrets.longestIn(text);
  if (secret === undefined) return secrets.isSuspect(text) ? hidden() : [{ text }];
  return text
    .split(secret)
    .flatMap((part, index) => [
      ...(index > 0 ? [{ code: secrets.variableFor(secret, name) }] : []),
      ...constantPieces(part, name, false, secrets),
    ]);
}

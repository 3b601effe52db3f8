// Ids as Meteor's client makes them.
import Alea from 'alea';
import { randomBits } from '../common/random-bits.ts';

const ID_LENGTH = 17;
const UNMISTAKABLE = '23456789ABCDEFGHJKLMNPQRSTWXYZabcdefghijkmnopqrstuvwxyz';
const HEX = '0123456789abcdef';

const unseeded = (): number => randomBits() / 2 ** 32;

function drawText(alphabet: string, length: number, next: () => number): string {
  const codes = [];
  while (codes.length < length) codes.push(alphabet.charCodeAt(Math.floor(next() * alphabet.length)));
  return String.fromCharCode(...codes);
}

export function randomId(length = ID_LENGTH): string {
  return drawText(UNMISTAKABLE, length, unseeded);
}

export function randomSeed(): string {
  return drawText(HEX, 20, unseeded);
}

/** A document's `_id`. An ObjectID is in the form that it has as a parameter. */
export type DocumentId = string | number | boolean | null | { $type: 'oid'; $value: string };

const OBJECT_ID = /^[0-9a-f]{24}$/;
const SCALAR_ID = /^~(-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?|true|false|null)$/;

/** Reads the `id` of a data message. There `~` comes before JSON, and `-` before text that could be taken for another type. */
export function parseId(text: string): DocumentId {
  if (text.startsWith('-')) return text.slice(1);
  if (SCALAR_ID.test(text)) return JSON.parse(text.slice(1)) as DocumentId;
  return OBJECT_ID.test(text) ? { $type: 'oid', $value: text } : text;
}

/** The reverse of `parseId`. */
export function spellId(id: DocumentId): string {
  if (typeof id === 'string') return /^[-~{]/.test(id) || OBJECT_ID.test(id) ? `-${id}` : id;
  return typeof id === 'object' && id !== null ? id.$value : `~${JSON.stringify(id)}`;
}

/** The id that both sides give to a method's `nth` insert into a collection, counted from 0. */
export function derivedId(seed: string, collection: string, nth = 0): string {
  const next = Alea(seed, `/collection/${collection}`);
  for (let skipped = 0; skipped < nth * ID_LENGTH; skipped++) next();
  return drawText(UNMISTAKABLE, ID_LENGTH, next);
}

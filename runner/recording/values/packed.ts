// A slot of packed texts is written as the slot of what they hold, packed again.
import { unpack, type Unpacked } from '../capture/packing.ts';
import type { JsonObject } from '../capture/types.ts';
import { call, object, property, quote, type Code } from '../code/code.ts';
import { CSV } from '../code/helpers.ts';
import type { Slot } from './origins.ts';

/** A table with no header has other "columns" in each visit. */
function shareColumns(tables: Unpacked[]): boolean {
  const [first = [], ...others] = tables.map(({ value }) => Object.keys((value as JsonObject[])[0] ?? {}));
  const common = first.filter((name) => others.every((columns) => columns.includes(name)));
  return common.length > first.length / 2;
}

function packerOf(all: Unpacked[]): ((inner: Code) => Code) | undefined {
  const packings = all.map(({ packing }) => packing);
  // Most texts read the same in both kinds of Base64.
  const packing = packings.find(({ format }) => format === 'base64url') ?? packings[0];
  if (packing?.format === 'base64' || packing?.format === 'base64url') {
    if (!packings.every(({ format }) => format.startsWith('base64'))) return undefined;
    return (inner) => [call('Buffer.from', inner), call('.toString', quote(packing.format))];
  }
  if (!packings.every((one) => JSON.stringify(one) === JSON.stringify(packing))) return undefined;
  if (packing?.format !== 'table') return (inner) => call('JSON.stringify', inner);
  const style = Object.entries(packing.style).map(([key, value]) =>
    property(key, typeof value === 'string' ? quote(value) : String(value)),
  );
  return shareColumns(all) ? (inner) => call(CSV, inner, object(style)) : undefined;
}

/** Undefined unless every visit's text is packed in the same way. */
export function unpackSlot(slot: Slot<string>): { inner: Slot; pack: (inner: Code) => Code } | undefined {
  const all = slot.samples.flatMap(({ value }) => unpack(value) ?? []);
  const pack = all.length === slot.samples.length ? packerOf(all) : undefined;
  const samples = slot.samples.map((sample, index) => ({ ...sample, value: all[index]?.value ?? null }));
  return pack && { inner: { ...slot, samples }, pack };
}

// Values as Playwright's protocol carries them. Both functions also run in pages, as text, so each stands alone.

export type WireValue = Partial<{
  n: number;
  b: boolean;
  s: string;
  /** `null`, `undefined`, or a number that JSON lacks. */
  v: string;
  d: string;
  u: string;
  bi: string;
  e: { m: string; n: string; s: string };
  r: { p: string; f: string };
  a: WireValue[];
  o: { k: string; v: WireValue }[];
  /** An index into the handles that come with the value. */
  h: number;
  /** Lists and objects have an id, by which a later `ref` repeats them. */
  id: number;
  ref: number;
}>;

export interface WireArgument {
  value: WireValue;
  handles: { guid: string }[];
}

export function fromWire(root: WireValue, handles: unknown[]): unknown {
  const seen = new Map<number | undefined, unknown>();
  const read = ({ n, b, s, v, d, u, bi, e, r, a, o, h, id, ref }: WireValue): unknown => {
    if (v === 'null') return null;
    if (v !== undefined) return v === 'undefined' ? undefined : Number(v);
    if (d !== undefined) return new Date(d);
    if (u !== undefined) return new URL(u);
    if (bi !== undefined) return BigInt(bi);
    if (e) return Object.assign(new Error(e.m), { name: e.n, stack: e.s });
    if (r) return new RegExp(r.p, r.f);
    if (h !== undefined) return handles[h];
    if (ref !== undefined) return seen.get(ref);
    if (!a && !o) return n ?? b ?? s;
    const whole = a ? [] : {};
    seen.set(id, whole);
    return Object.assign(
      whole,
      a ? a.map(read) : Object.fromEntries((o ?? []).map(({ k, v: part }) => [k, read(part)])),
    );
  };
  return read(root);
}

export function toWire(root: unknown): WireValue {
  const ids = new Map<object, number>();
  const write = (value: unknown): WireValue => {
    if (typeof value === 'string') return { s: value };
    if (typeof value === 'boolean') return { b: value };
    if (typeof value === 'bigint') return { bi: String(value) };
    if (Object.is(value, -0)) return { v: '-0' };
    if (typeof value === 'number') return Number.isFinite(value) ? { n: value } : { v: String(value) };
    if (value === null) return { v: 'null' };
    if (typeof value !== 'object') return { v: 'undefined' };
    if (value instanceof Date) return { d: value.toJSON() };
    if (value instanceof URL) return { u: value.href };
    if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
    if (value instanceof Error) return { e: { m: value.message, n: value.name, s: value.stack ?? '' } };
    if ('nodeType' in value && 'ownerDocument' in value) return { s: 'ref: <Node>' };
    if (ids.has(value)) return { ref: ids.get(value) };
    const id = ids.set(value, ids.size + 1).size;
    if (Array.isArray(value) || ArrayBuffer.isView(value))
      return { id, a: Array.from(value as unknown[], write) };
    return { id, o: Object.entries(value).map(([k, part]) => ({ k, v: write(part) })) };
  };
  return write(root);
}

// The expression for the address of a request or a socket.
import type { AlignedNode } from '../capture/align.ts';
import { PATH_FIELD } from '../capture/fields.ts';
import type { Json, CapturedRequest, CapturedSocket } from '../capture/types.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import { varies, type Slot } from '../values/origins.ts';
import { inside, slotOf } from '../values/slots.ts';
import { call, quote, template, type Code, type Piece } from '../code/code.ts';

export function urlCode(
  node: AlignedNode<CapturedRequest | CapturedSocket>,
  scope: ReplayScope,
  values: ValueWriter,
): Code {
  const { kind, name, path, query } = node.first;
  const piece = (slot: Slot, encode: (text: string) => string): Piece => {
    const value = slot.samples[0]?.value;
    const text = typeof value === 'string' ? value : '';
    // A file's name may well hold a long hash, which is no secret.
    const isFixed =
      kind === 'asset' && !varies(slot.samples) && !slot.isSecret && !scope.secrets.longestIn(text);
    const code = isFixed ? quote(text) : values.value(slot);
    return code === quote(text)
      ? { text: encode(text.toWellFormed()) }
      : { code: call('encodeURIComponent', code) };
  };
  const inPath = (text: string): string =>
    encodeURIComponent(text).replace(/%(24|26|2B|2C|3A|3B|3D|40)/g, decodeURIComponent);
  const segments = slotOf(node, `${name}: path`, (one) => one.path);
  const pieces = path.slice(1).flatMap((_, index): Piece[] => [
    // `//host/…` would name another site.
    { text: index === 0 && path[1] === '' && path.length > 2 ? '/./' : '/' },
    piece({ ...inside(segments, index + 1, (value) => value[index + 1] ?? ''), name: PATH_FIELD }, inPath),
  ]);
  const queries = slotOf(node, `${name}: query`, (one) => one.query);
  if (varies(queries.samples.map((one) => ({ ...one, value: one.value.map(([key]) => key) })))) {
    const fields = slotOf(node, queries.where, (one): Json => Object.fromEntries(one.query));
    return template([...pieces, { text: '?' }, { code: call('new URLSearchParams', values.value(fields)) }]);
  }
  query.forEach(([key], index) => {
    const keys = { ...inside(queries, index, () => key), isSecret: false };
    const value = piece(
      inside(queries, key, (pairs) => pairs[index]?.[1]),
      encodeURIComponent,
    );
    pieces.push({ text: index === 0 ? '?' : '&' }, piece(keys, encodeURIComponent), { text: '=' }, value);
  });
  return template(pieces);
}

// The expression for an HTTP request.
import type { AlignedNode } from '../capture/align.ts';
import type { Json, CapturedRequest } from '../capture/types.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import { varies, type Slot } from '../values/origins.ts';
import { inside, slotOf } from '../values/slots.ts';
import { array, call, object, property, quote, template } from '../code/code.ts';
import type { Code, Piece, Variable } from '../code/code.ts';

function urlCode(node: AlignedNode<CapturedRequest>, scope: ReplayScope, values: ValueWriter): Code {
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
    piece(
      inside(segments, index + 1, (value) => value[index + 1] ?? ''),
      inPath,
    ),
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

export function requestCode(
  node: AlignedNode<CapturedRequest>,
  variable: Variable,
  scope: ReplayScope,
  values: ValueWriter,
): { code: Code; asset?: Code } {
  const { kind, name, method, body, headers } = node.first;
  const all = [...node.seen.values()];
  const url = urlCode(node, scope, values);
  const allowed = [...new Set(all.map(({ status }) => status).filter((status) => status >= 400))];
  const part = (key: string, read: (one: CapturedRequest) => Json): Code =>
    property(key, values.value(slotOf(node, `${name}: ${key}`, read)));
  const options = [
    Object.keys(headers).length > 0 && part('headers', (one) => one.headers),
    body && part(body.as, (one) => one.body?.value ?? ''),
    allowed.length > 0 && `allow: [${allowed.join(', ')}]`,
    all.some(({ leavesApp }) => leavesApp) && 'follow: false',
  ].filter((option) => option !== false && option !== undefined);
  const rest = options.length > 0 ? [object(options)] : [];
  variable.hint = node.first.isDocument
    ? 'page'
    : `${node.first.path.findLast((one) => /^[a-z]{2,20}$/.test(one)) ?? ''} response`;
  if (kind === 'asset')
    return { code: call('http.assets', array([url]), ...rest), asset: rest.length > 0 ? undefined : url };
  scope.addResponse(node, variable);
  if (kind === 'page') return { code: call('http.page', url, ...rest) };
  if (method === 'GET' || method === 'POST')
    return { code: call(`http.${method.toLowerCase()}`, url, ...rest) };
  return { code: call('http.request', quote(method), url, ...rest) };
}

// The expression for an HTTP request.
import type { AlignedNode } from '../capture/align.ts';
import { isObject, type Json, type JsonObject, type CapturedRequest } from '../capture/types.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import { inside, slotOf } from '../values/slots.ts';
import { array, call, object, property, quote, template } from '../code/code.ts';
import type { Code, Piece, Variable } from '../code/code.ts';
import { BOUNDARY, ENCODE_FORM, ENCODE_PARTS } from '../code/helpers.ts';
import { withChecks } from './checks.ts';
import { urlCode } from './urls.ts';

type RequestNode = AlignedNode<CapturedRequest>;

function fieldsOf({ body }: CapturedRequest): JsonObject {
  return isObject(body?.value) ? body.value : {};
}

/** The option that gives the body, and the type to send it under if the client does not know that. */
function bodyCode(node: RequestNode, values: ValueWriter): { option: Code; type?: string } | undefined {
  const { name, body } = node.first;
  if (!body) return undefined;
  const entries = [...node.seen.values()].flatMap((one) => Object.entries(fieldsOf(one)));
  const isForm = body.as === 'form' || body.as === 'multipart';
  const lists = new Set(entries.flatMap(([key, value]) => (Array.isArray(value) ? key : [])));
  // A field that one visit gave several times, as a group of checkboxes is, is a list for all.
  const asForm = (one: CapturedRequest): Json =>
    Object.fromEntries(
      Object.entries(fieldsOf(one)).map(([key, value]) => [key, lists.has(key) ? [value].flat() : value]),
    );
  const value = values.value(
    slotOf(node, `${name}: ${body.as}`, (one) => (isForm ? asForm(one) : (one.body?.value ?? ''))),
  );
  if (body.as === 'multipart')
    return {
      option: property('body', call(ENCODE_PARTS, value)),
      type: `multipart/form-data; boundary=${BOUNDARY}`,
    };
  if (isForm && lists.size > 0)
    return { option: property('body', call(ENCODE_FORM, value)), type: 'application/x-www-form-urlencoded' };
  return { option: property(body.as, value) };
}

function cookieHeader(node: RequestNode, values: ValueWriter): Code | undefined {
  const all = slotOf(node, `${node.first.name}: cookies`, ({ cookies = {} }) => cookies);
  const names = Object.keys(node.first.cookies ?? {}).filter((name) =>
    all.samples.every(({ value }) => name in value),
  );
  const pieces = names.flatMap((name, index): Piece[] => [
    { text: `${index > 0 ? '; ' : ''}${name}=` },
    {
      code: values.value({
        ...inside(all, name, (cookies) => cookies[name]),
        isSecret: true,
        isCookie: true,
      }),
    },
  ]);
  return pieces.length > 0 ? property('cookie', template(pieces)) : undefined;
}

function propertiesOf(code: Code): Code[] {
  return typeof code === 'object' && 'items' in code ? code.items : [['...', code]];
}

function optionsOf(node: RequestNode, values: ValueWriter): Code[] {
  const { name, headers } = node.first;
  const all = [...node.seen.values()];
  const own =
    Object.keys(headers).length > 0 &&
    values.value(slotOf(node, `${name}: headers`, (one): Json => one.headers));
  const cookie = cookieHeader(node, values);
  const body = bodyCode(node, values);
  const added = [cookie, body?.type && property('content-type', quote(body.type))].filter(
    (one): one is Code => Boolean(one),
  );
  const allowed = [...new Set(all.map(({ status }) => status).filter((status) => status >= 400))];
  const merged = added.length > 0 ? object([...(own ? propertiesOf(own) : []), ...added]) : own;
  return [
    merged && property('headers', merged),
    body?.option,
    allowed.length > 0 && `allow: [${allowed.join(', ')}]`,
    all.some(({ stopsAtRedirect }) => stopsAtRedirect) && 'follow: false',
  ].filter((option) => option !== false && option !== undefined);
}

export function requestCode(
  node: AlignedNode<CapturedRequest>,
  variable: Variable,
  scope: ReplayScope,
  values: ValueWriter,
): { code: Code; asset?: Code } {
  const { kind, method } = node.first;
  const url = urlCode(node, scope, values);
  const options = optionsOf(node, values);
  const rest = options.length > 0 ? [object(options)] : [];
  variable.hint = node.first.isDocument
    ? 'page'
    : `${node.first.path.findLast((one) => /^[a-z]{2,20}$/.test(one)) ?? ''} response`;
  if (kind === 'asset')
    return { code: call('http.assets', array([url]), ...rest), asset: rest.length > 0 ? undefined : url };
  scope.addResponse(node, variable);
  const isShort = method === 'GET' || method === 'POST';
  const shortName = kind === 'page' ? kind : method.toLowerCase();
  const code = isShort
    ? call(`http.${shortName}`, url, ...rest)
    : call('http.request', quote(method), url, ...rest);
  return { code: withChecks(code, node, scope.secrets) };
}

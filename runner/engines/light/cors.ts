// The rules of CORS, for the requests that Node sends in a page's place. No I/O.
import type { KeepaliveRequest } from './page/protocol.ts';

type Headers = Record<string, string>;

const SIMPLE_METHOD = /^(GET|HEAD|POST)$/;
const SIMPLE_HEADER =
  /^(accept|accept-language|content-language):|^content-type: (text\/plain|application\/x-www-form-urlencoded|multipart\/form-data)\b/i;

export function isCrossOrigin({ url, from }: KeepaliveRequest): boolean {
  return new URL(url).origin !== new URL(from).origin;
}

function ownHeaders({ headers }: KeepaliveRequest): string[] {
  return Object.keys(headers).filter((name) => !SIMPLE_HEADER.test(`${name}: ${headers[name]}`));
}

/** The headers of its preflight. Undefined if it needs none. */
export function preflightOf(request: KeepaliveRequest): Headers | undefined {
  const names = ownHeaders(request).sort();
  if (!isCrossOrigin(request) || (SIMPLE_METHOD.test(request.method) && names.length === 0)) return undefined;
  return {
    'access-control-request-method': request.method,
    ...(names.length > 0 && { 'access-control-request-headers': names.join(',') }),
  };
}

/** Whether a response with these headers may be read. */
export function allowsOrigin({ from, credentials }: KeepaliveRequest, headers: Headers): boolean {
  const allowed = headers['access-control-allow-origin'];
  if (credentials !== 'include') return allowed === '*' || allowed === new URL(from).origin;
  return allowed === new URL(from).origin && headers['access-control-allow-credentials'] === 'true';
}

/** Whether the answer to its preflight lets it be sent. */
export function allowsRequest(request: KeepaliveRequest, status: number, headers: Headers): boolean {
  const lists = (header: string, name: string): boolean => {
    const names = (headers[header] ?? '').toLowerCase().split(/\s*,\s*/);
    return names.includes(name.toLowerCase()) || (names.includes('*') && request.credentials !== 'include');
  };
  return (
    status < 300 &&
    allowsOrigin(request, headers) &&
    (SIMPLE_METHOD.test(request.method) || lists('access-control-allow-methods', request.method)) &&
    ownHeaders(request).every((name) => lists('access-control-allow-headers', name))
  );
}

// A replay's client follows redirects unseen. Where it must stop at one, the chain is cut into requests of their own.
import type { RecordedExchange } from '../../core/notes.ts';

export type Exchange = RecordedExchange & { stopsAtRedirect?: boolean };

const FOUND = 302;
const KEEPS_METHOD = new Set([307, 308]);

function isRedirect(status = 0): boolean {
  return status >= 300 && status < 400;
}

/** What is left of an exchange after its first redirect. */
function afterRedirect(exchange: RecordedExchange): RecordedExchange {
  const [url = '', ...hops] = exchange.hops;
  const [first, ...legs] = exchange.legs ?? [];
  const rest = { ...exchange, url, hops, legs, from: legs[0]?.at ?? exchange.from };
  if (KEEPS_METHOD.has(first?.status ?? FOUND)) return rest;
  const headers = Object.entries(exchange.headers).filter(([name]) => !/^content-type$/i.test(name));
  return { ...rest, method: 'GET', body: undefined, isBodyLost: false, headers: Object.fromEntries(headers) };
}

/** Makes each of the first `count` redirects the end of an exchange. */
export function cutRedirects(exchange: RecordedExchange, count: number): Exchange[] {
  if (count === 0) return [exchange];
  const rest = afterRedirect(exchange);
  const legs = exchange.legs?.slice(0, 1);
  const status =
    legs?.[0]?.status ??
    (exchange.hops.length === 1 && isRedirect(exchange.status) ? exchange.status : FOUND);
  const first = { ...exchange, hops: [rest.url], legs, status, to: rest.from, response: undefined };
  return [{ ...first, stopsAtRedirect: true }, ...cutRedirects(rest, count - 1)];
}

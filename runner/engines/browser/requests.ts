// Requests that a visit makes with Playwright's `request`. They leave from this process, so no browser sees them.
import { now } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import { routeOf, writes } from '../../protocols/http/routes.ts';
import type { CallEnd } from '../../core/calls.ts';
import { messageOf } from '../../core/errors.ts';
import { isBlocked } from '../../core/hosts.ts';
import type { Plan } from '../../core/plan.ts';
import type { ApiCall } from './internals.ts';
import type { OwnHosts } from './own-hosts.ts';

const MAX_HELD_BODY = 500_000;

interface Fetched {
  response: { status: number; fetchUid: string };
}

/** With the status that `failOnStatusCode` threw for, or else the cause in a word. */
function endOf(error: unknown): Omit<CallEnd, 'to'> {
  const message = messageOf(error);
  if (/^(Timeout|Request timed out)/.test(message)) return { outcome: 'unanswered' };
  if (/is blocked by "hosts"|disposed|has been closed/.test(message)) return { outcome: 'cancelled' };
  return {
    outcome: 'error',
    code: /^\d{3}\b/.exec(message)?.[0] ?? /\bE[A-Z_]{4,}\b/.exec(message)?.[0] ?? 'failed',
  };
}

/** A request and its redirects count as one. */
export async function measureRequest(
  call: ApiCall,
  send: () => Promise<unknown>,
  meter: Meter,
  { url: app, hosts }: Plan,
  ownHosts: OwnHosts,
): Promise<unknown> {
  const { url: address = '', method: given = 'GET', jsonData } = call.params as Record<string, string>;
  const url = URL.parse(address, call.requests().baseURL);
  if (!url) return send();
  if (isBlocked(hosts, url.hostname)) throw new Error(`The host ${url.hostname} is blocked`);
  meter.reach(url);
  for (const text of [url.search, jsonData]) if (text) meter.value('app', text);
  const method = given.toUpperCase();
  const open = meter.call({
    kind: 'http',
    name: routeOf(method, url, new URL(app).origin),
    from: now(),
    writes: writes(method),
    isOwn: ownHosts.has(url),
    isAwaited: true,
  });
  try {
    const fetched = (await send()) as Fetched;
    const { status, fetchUid } = fetched.response;
    const body = call.requests().body(fetchUid);
    meter.count('http.bytes', open.labels, body?.length ?? 0);
    open.end({ to: now(), outcome: status >= 400 ? 'error' : 'ok', code: String(status) });
    if (body) meter.value('app', body.toString('utf8', 0, MAX_HELD_BODY));
    return fetched;
  } catch (error) {
    open.end({ to: now(), ...endOf(error) });
    throw error;
  }
}

// Requests that a visit makes with Playwright's `request`. They leave from this process, so no browser sees them.
import { now } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import { isErrorStatus, MeteredRequest } from '../../protocols/http/meter.ts';
import { callsCarriedBy } from '../../protocols/requests.ts';
import type { CallEnd } from '../../core/calls.ts';
import { messageOf } from '../../core/errors.ts';
import { isBlocked } from '../../core/hosts.ts';
import type { Plan } from '../../core/plan.ts';
import type { ApiCall } from '../../playwright-internals/server/hooks.ts';
import type { OwnHosts } from '../traffic/own-hosts.ts';

/** How much of a body is kept, so that its values can be taken out of the results. */
const MAX_HELD_BODY = 500_000;

interface Fetched {
  response: { status: number; fetchUid: string };
}

/** How a request ended for which Playwright threw. The code is the status, under `failOnStatusCode`, or the system's. */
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
  const { url: address = '', method = 'GET', jsonData } = call.params as Record<string, string>;
  const url = URL.parse(address, call.requests().baseURL);
  if (!url) return send();
  if (isBlocked(hosts, url.hostname)) throw new Error(`The host ${url.hostname} is blocked`);
  for (const text of [url.search, jsonData]) if (text) meter.value('app', text);
  const request = new MeteredRequest(meter, new URL(app).origin, {
    method: method.toUpperCase(),
    url,
    from: now(),
    role: 'journey',
    isOwn: ownHosts.has(url),
    isAwaited: true,
  });
  const endCarried = callsCarriedBy({
    ...request.start,
    method: method.toUpperCase(),
    url,
    body: jsonData,
  })?.begin(meter);
  try {
    const fetched = (await send()) as Fetched;
    const { status, fetchUid } = fetched.response;
    const body = call.requests().body(fetchUid);
    request.answered(status, { to: now(), bytes: body?.length ?? 0 });
    endCarried?.({
      to: now(),
      status,
      code: String(status),
      outcome: isErrorStatus(status) ? 'error' : 'ok',
      body: body?.toString(),
    });
    if (body) meter.value('app', body.toString('utf8', 0, MAX_HELD_BODY));
    return fetched;
  } catch (error) {
    request.end({ to: now(), ...endOf(error) });
    endCarried?.({ to: now(), ...endOf(error) });
    throw error;
  }
}

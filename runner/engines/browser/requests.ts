// Requests that a visit makes with Playwright's `request`. They leave from this process, so no browser sees them.
import { now } from '../../journey/clock.ts';
import type { Meter } from '../../metrics/meter.ts';
import { routeOf } from '../../metrics/routes.ts';
import { messageOf } from '../../model/errors.ts';
import { isBlocked } from '../../model/hosts.ts';
import type { Plan } from '../../model/plan.ts';
import type { ApiCall } from './internals.ts';

interface Fetched {
  response: { status: number; fetchUid: string };
}

/** The status that `failOnStatusCode` threw for, or else the cause in a word. */
function causeOf(error: unknown): string {
  const message = messageOf(error);
  if (/^Timeout/.test(message)) return 'unanswered';
  return /^\d{3}\b/.exec(message)?.[0] ?? /\bE[A-Z_]{4,}\b/.exec(message)?.[0] ?? 'failed';
}

/** A request and its redirects count as one. */
export async function measureRequest(
  call: ApiCall,
  send: () => Promise<unknown>,
  meter: Meter,
  { url: app, hosts }: Plan,
): Promise<unknown> {
  const { url: address = '', method = 'GET' } = call.params as Record<string, string>;
  const url = URL.parse(address, call.requests().baseURL);
  if (!url) return send();
  if (isBlocked(hosts, url.hostname)) throw new Error(`The host ${url.hostname} is blocked`);
  meter.reach(url);
  const from = now();
  const name = meter.name('routes', routeOf(method.toUpperCase(), url, new URL(app).origin));
  const labels = { name, step: meter.stepAt(from) };
  const wait = meter.awaitServer(from);
  const record = (detail: string, failed: boolean, bytes: number): void => {
    const to = (wait.to = now());
    meter.note({ kind: 'http', ...labels, from, to, failed });
    meter.count('http.calls', { ...labels, detail });
    meter.count('http.bytes', labels, bytes);
    if (failed) meter.count('http.errors', labels);
    meter.time('http', labels, to - from);
  };
  try {
    const fetched = (await send()) as Fetched;
    const { status, fetchUid } = fetched.response;
    record(String(status), status >= 400, call.requests().bodyBytes(fetchUid));
    return fetched;
  } catch (error) {
    record(causeOf(error), true, 0);
    throw error;
  }
}

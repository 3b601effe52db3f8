// Requests that a page's Content Security Policy blocks. Chromium may report one only as an entry in its log.
import { now } from '../../core/clock.ts';
import { isBlocked } from '../../core/hosts.ts';
import { MeteredRequest } from '../../protocols/http/meter.ts';
import type { Params } from '../pages/cdp-events.ts';
import type { NetworkContext } from './network-context.ts';

/** The types of request that the directive `connect-src` covers, which are those that the log reports. */
export const CONNECT_SRC_TYPES = new Set(['XHR', 'Fetch', 'Ping', 'EventSource']);
const CSP_VIOLATION = /^(?:Connecting|Refused to connect) to '(https?:\S+)' (?!.*report-only)/;

/** Records a request that CSP blocked. The log does not name the method, so it counts as one that may write. */
export function recordCspViolation(
  { meter, plan, ownHosts }: NetworkContext,
  { source, text }: Params<'Log.entryAdded'>['entry'],
): void {
  const url = source === 'security' && URL.parse(CSP_VIOLATION.exec(text)?.[1] ?? '');
  if (!url || isBlocked(plan.hosts, url.hostname)) return;
  const request = new MeteredRequest(meter, new URL(plan.url).origin, {
    method: 'ANY',
    url,
    from: now(),
    role: 'other',
    isOwn: ownHosts.has(url),
    isAwaited: false,
  });
  request.end({ to: now(), outcome: 'error', code: 'content-security-policy', isTimed: false });
}

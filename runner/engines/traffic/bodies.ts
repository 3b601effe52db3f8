// The responses that a page has read, and its cookies. They are fetched from the browser only if the visit has an
// error's text to store, since that may quote them.
import { valueWithin } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { Cdp, CdpEvent, CdpTarget } from '../pages/cdp-events.ts';

const READ_BY_THE_PAGE = new Set(['Document', 'XHR', 'Fetch']);
const MAX_BODIES = 30;
const MAX_LENGTH = 500_000;
const FETCH_MS = 1000;

export async function bytesOf(target: Cdp, requestId: string): Promise<Buffer> {
  const { body, base64Encoded } = await target.send<{ body: string; base64Encoded: boolean }>(
    'Network.getResponseBody',
    { requestId },
  );
  return Buffer.from(body, base64Encoded ? 'base64' : 'utf8');
}

export class ResponseBodies {
  private readonly unread: { target: CdpTarget; requestId: string }[] = [];
  private reporting: Promise<unknown> = Promise.resolve();

  constructor(private readonly meter: Meter) {}

  event(target: CdpTarget, { method, params }: CdpEvent): void {
    if (method !== 'Network.responseReceived' || !READ_BY_THE_PAGE.has(params.type)) return;
    this.unread.push({ target, requestId: params.requestId });
    if (this.unread.length > MAX_BODIES) this.unread.shift();
  }

  /** Passes the bodies that the browser still has to `meter.value`, and resolves when that is done. */
  reportValues(): Promise<unknown> {
    if (this.unread.length === 0) return this.reporting;
    const unread = this.unread.splice(0);
    const cookies = unread
      .at(-1)
      ?.target.send<{ cookies: { value: string }[] }>('Network.getCookies', {})
      .then(({ cookies }) => this.meter.value('app', JSON.stringify(cookies.map(({ value }) => value))));
    const bodies = unread.map(async ({ target, requestId }) => {
      const body = (await bytesOf(target, requestId)).toString();
      // Scripts are left out: they are the app's code, and the usual source of an error's own words.
      this.meter.value('app', body.slice(0, MAX_LENGTH).replace(/<script\b[^]*?(<\/script>|$)/gi, ''));
    });
    this.reporting = valueWithin(FETCH_MS, Promise.allSettled([this.reporting, cookies, ...bodies]));
    return this.reporting;
  }
}

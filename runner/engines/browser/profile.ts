import type { BrowserContext, BrowserContextOptions, Download, Page } from 'playwright';
import { urlOptions } from '../../core/url-credentials.ts';
import { playwrightTest } from '../../playwright-internals/test-runner.ts';
import type { HandlerScope } from '../../api/test-host.ts';
import { UsageError } from '../../core/errors.ts';
import type { Scenario } from '../../core/plan.ts';
import type { CdpEvent, CdpTarget } from '../pages/cdp-events.ts';
import type { SessionStorage } from '../pages/session-storage.ts';
import { hasCrashed } from '../../playwright-internals/server/hooks.ts';
import { listenForPasswords } from '../pages/passwords.ts';
import type { ProxyPort } from '../network/proxy.ts';
import { restoreErrorNames } from './proxied.ts';
import type { CdpSession } from '../../playwright-internals/server/objects.ts';
import type { CdpListener, CdpTaps } from '../../playwright-internals/server/cdp-taps.ts';

export function contextOptions(url: string, { device, use }: Scenario): BrowserContextOptions {
  const { devices } = playwrightTest();
  if (device !== null && !Object.hasOwn(devices, device)) {
    const similar = Object.keys(devices).filter((name) =>
      name.toLowerCase().startsWith(device.toLowerCase().slice(0, 5)),
    );
    const examples = (similar.length > 0 ? similar : ['Pixel 7', 'iPhone 15']).filter(
      (name) => !name.endsWith('landscape'),
    );
    throw new UsageError(
      `Playwright has no device "${device}"`,
      `it has, among others: ${examples.slice(-6).join(', ')}`,
    );
  }
  const { httpCredentials } = use as BrowserContextOptions;
  return { ...(device !== null && devices[device]), ...use, ...urlOptions(url, httpCredentials) };
}

/** One person's browser profile: a context with its own cookies, storage and cache, and a page that is ready to use. */
export class BrowserProfile implements CdpListener {
  /** Set by the visit that uses the profile. */
  listener: ((target: CdpTarget, event: CdpEvent) => void) | undefined;
  page!: Page;
  /** What a login left in `sessionStorage`, which goes with the tab. */
  sessionStorage: SessionStorage = {};
  readonly handlers: HandlerScope = {};
  private onPassword: ((text: string) => void) | undefined;
  private isClosed = false;
  private readonly downloads: Download[] = [];

  /** The context must not have a page yet. */
  constructor(
    readonly context: BrowserContext,
    readonly proxyPort: ProxyPort | undefined,
    waitTimeoutMs: number,
    taps: CdpTaps,
  ) {
    taps.listen(context, this);
    context.setDefaultTimeout(waitTimeoutMs);
    context.once('close', () => (this.isClosed = true));
    context.on('page', (page) => page.on('download', (download) => this.downloads.push(download)));
  }

  get isUsable(): boolean {
    const { context } = this;
    return !this.isClosed && context.browser()?.isConnected() === true && !context.pages().some(hasCrashed);
  }

  async openPage(): Promise<void> {
    this.page = await this.context.newPage();
  }

  /** Replaces the listener of the profile's previous visit. */
  async reportPasswords(listener: (text: string) => void): Promise<void> {
    const isListening = this.onPassword !== undefined;
    this.onPassword = listener;
    if (!isListening) await listenForPasswords(this.context, (text) => this.onPassword?.(text));
  }

  /** Closes pages and drops downloads, which leaves what a returning visitor has: cookies, storage and cache. */
  async tidy(): Promise<void> {
    const downloads = this.downloads.splice(0);
    await Promise.allSettled(downloads.map((download) => download.cancel().then(() => download.delete())));
    await Promise.all(this.context.pages().map((page) => page.close()));
    if (this.proxyPort?.isOffline) await this.setOffline(false);
  }

  /** The page is told first, so that it does not try to reconnect as if it were online. */
  async setOffline(isOffline: boolean): Promise<void> {
    this.proxyPort?.setOffline(isOffline);
    // It fails only if the context has closed.
    await this.context.setOffline(isOffline).catch(() => undefined);
    if (this.proxyPort?.isOffline) this.proxyPort.disconnect();
  }

  attached(session: CdpSession): void {
    if (this.proxyPort) restoreErrorNames(session, this.proxyPort);
  }

  event(target: CdpTarget, method: string, params: unknown): void {
    this.listener?.(target, { method, params } as CdpEvent);
  }
}

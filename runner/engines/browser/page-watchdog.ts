import type { BrowserContext, Page } from 'playwright';
import { valueWithin } from '../../core/clock.ts';
import { renderersOf, type Renderer } from '../../playwright-internals/server/hooks.ts';
import { HUNG_SECONDS, hungSecondsWithoutFailure, PING_INTERVAL_MS, getsNoAnswer } from '../pages/hangs.ts';

const STOP_MS = 1000;

export interface WatchdogHost {
  waitTimeoutMs: number;
  examineBrowser(seconds: number): Promise<void>;
  lost(message: string): void;
}

/** Watches one visit's pages for a crash or a hang. Either looks to the journey like an app that does not answer. */
export class PageWatchdog {
  private readonly contexts = new Set<BrowserContext>();
  private readonly pingTimer: NodeJS.Timeout;
  private isPinging = false;
  private isClosed = false;

  constructor(private readonly host: WatchdogHost) {
    this.pingTimer = setInterval(() => void this.pingPages(), PING_INTERVAL_MS).unref();
  }

  watch(context: BrowserContext): void {
    this.contexts.add(context.on('page', this.watchPage));
    context.pages().forEach(this.watchPage);
  }

  /**
   * After a failure: resolves when a crash or hang that may have caused it has been reported. No page answers while
   * it navigates, so `beforeStopping` allows its navigation to be stopped.
   */
  async examine(beforeStopping?: () => void): Promise<void> {
    await this.host.examineBrowser(HUNG_SECONDS);
    const areHung = this.renderers().map(async (renderer) => {
      const navigation = renderer.navigation();
      if (navigation && !beforeStopping) return false;
      if (navigation) {
        beforeStopping?.();
        await valueWithin(STOP_MS, Promise.allSettled([renderer.stopLoading()]));
      }
      return this.isHung(renderer, HUNG_SECONDS, navigation);
    });
    await this.conclude((await Promise.all(areHung)).includes(true), HUNG_SECONDS);
  }

  close(): void {
    this.isClosed = true;
    clearInterval(this.pingTimer);
    for (const context of this.contexts) context.off('page', this.watchPage);
  }

  private readonly watchPage = (page: Page): void => {
    page.once('crash', () =>
      this.lose('A page crashed, so its visit was interrupted. Is the machine out of memory?'),
    );
  };

  private async pingPages(): Promise<void> {
    if (this.isPinging) return;
    this.isPinging = true;
    const seconds = hungSecondsWithoutFailure(this.host.waitTimeoutMs);
    const areHung = await Promise.all(this.renderers().map((renderer) => this.isHung(renderer, seconds)));
    if (areHung.includes(true)) await this.conclude(true, seconds);
    this.isPinging = false;
  }

  private renderers(): Renderer[] {
    return [...this.contexts].flatMap((context) => context.pages().flatMap(renderersOf));
  }

  private async isHung(renderer: Renderer, seconds: number, stopped?: object): Promise<boolean> {
    const isExcused = (): boolean =>
      this.isClosed || renderer.hasDialog() || (renderer.navigation() ?? stopped) !== stopped;
    return !isExcused() && getsNoAnswer(renderer.ping(), seconds, isExcused);
  }

  /** Pings the browser first: a page also seems to hang when its browser does, and a crash is reported before the answer. */
  private async conclude(hasHung: boolean, seconds: number): Promise<void> {
    await this.host.examineBrowser(HUNG_SECONDS);
    if (hasHung)
      this.lose(
        `A page hung for ${seconds} s, so its visit was interrupted. Does a script of the app's never end, or is the machine overloaded?`,
      );
  }

  private lose(message: string): void {
    if (!this.isClosed) this.host.lost(message);
  }
}

import type { Browser } from 'playwright';
import type { WorkerSetup } from '../../core/messages.ts';
import type { EngineReports } from '../engine.ts';
import { launchChromium, type Chromium } from './chromium.ts';
import { hungSecondsWithoutFailure, PING_INTERVAL_MS, getsNoAnswer } from '../pages/hangs.ts';

const DIED = 'A browser died, and its visits were interrupted. Is the machine out of memory?';

/** Keeps a worker's browser running: one that dies or hangs is ended, and the next visit gets a new one. */
export class BrowserSupervisor {
  private starting: Promise<Chromium> | undefined;
  private current: Chromium | undefined;
  private readonly pingTimer: NodeJS.Timeout;
  private readonly rejectOnLoss = new Set<(error: Error) => void>();
  private readonly closing = new Set<Promise<void>>();

  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: Pick<EngineReports, 'browser' | 'lost'>,
  ) {
    const seconds = hungSecondsWithoutFailure(workerSetup.plan.waitTimeoutMs);
    this.pingTimer = setInterval(
      () => void this.examine(this.current?.browser, seconds),
      PING_INTERVAL_MS,
    ).unref();
  }

  /** The browser, which is launched if there is none. */
  running(): Promise<Chromium> {
    return (this.starting ??= launchChromium(this.workerSetup).then(
      (chromium) => {
        this.current = chromium;
        this.reports.browser(chromium.pid, true);
        chromium.browser.once('disconnected', () => this.lose(chromium, DIED));
        return chromium;
      },
      (error: unknown) => {
        this.starting = undefined;
        throw error;
      },
    ));
  }

  /** Rejects if the browser is lost first. Playwright never ends some calls, such as `newPage`, in a browser that dies. */
  unlessLost<Value>(work: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      this.rejectOnLoss.add(reject);
      void work.then(resolve, reject).then(() => this.rejectOnLoss.delete(reject));
    });
  }

  /** Resolves when the browser has answered a ping, and so has sent all earlier events, or has been reported as lost. */
  async examine(browser: Browser | undefined, seconds: number): Promise<void> {
    const chromium = this.current;
    if (!chromium || chromium.browser !== browser) return;
    const ping = chromium.ping().catch(() => this.lose(chromium, DIED));
    if (await getsNoAnswer(ping, seconds, () => chromium !== this.current))
      this.lose(chromium, `A browser hung for ${seconds} s and was ended, so its visits were interrupted.`);
  }

  async close(): Promise<void> {
    clearInterval(this.pingTimer);
    const chromium = await this.starting?.catch(() => undefined);
    this.current = undefined;
    await Promise.allSettled([chromium?.close(), ...this.closing]);
    if (chromium) this.reports.browser(chromium.pid, false);
  }

  private lose(chromium: Chromium, message: string): void {
    if (chromium !== this.current) return;
    this.current = undefined;
    this.starting = undefined;
    chromium.kill();
    this.reports.browser(chromium.pid, false);
    this.reports.lost(message);
    for (const reject of this.rejectOnLoss) reject(new Error(message));
    this.rejectOnLoss.clear();
    const closing = chromium.close().catch(() => undefined);
    this.closing.add(closing);
    void closing.then(() => this.closing.delete(closing));
  }
}

import type { Browser } from 'playwright';
import type { WorkerSetup } from '../../core/messages.ts';
import type { EngineReports } from '../engine.ts';
import { launchChromium, type Chromium } from './chromium.ts';
import { patientSeconds, PULSE_MS, staysSilent } from './hangs.ts';

const DIED = 'A browser died, and its visits were interrupted. Is the machine out of memory?';

/** Keeps a worker's browser running: one that dies or hangs is ended, and the next visit gets a new one. */
export class BrowserSupervisor {
  private starting: Promise<Chromium> | undefined;
  private current: Chromium | undefined;
  private readonly pulse: NodeJS.Timeout;
  private readonly waiting = new Set<(error: Error) => void>();
  private readonly leaving = new Set<Promise<void>>();

  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly reports: Pick<EngineReports, 'browser' | 'lost'>,
  ) {
    const seconds = patientSeconds(workerSetup.plan.waitTimeoutMs);
    this.pulse = setInterval(() => void this.examine(this.current?.browser, seconds), PULSE_MS).unref();
  }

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

  /** Playwright never ends some calls, such as `newPage`, if the browser dies in the middle. */
  unlessLost<Value>(work: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      this.waiting.add(reject);
      void work.then(resolve, reject).then(() => this.waiting.delete(reject));
    });
  }

  /** Resolves when the browser has answered, and so told all that it knew, or has been reported as lost. */
  async examine(browser: Browser | undefined, seconds: number): Promise<void> {
    const chromium = this.current;
    if (!chromium || chromium.browser !== browser) return;
    const question = chromium.ping().catch(() => this.lose(chromium, DIED));
    if (await staysSilent(question, seconds, () => chromium !== this.current))
      this.lose(chromium, `A browser hung for ${seconds} s and was ended, so its visits were interrupted.`);
  }

  async close(): Promise<void> {
    clearInterval(this.pulse);
    const chromium = await this.starting?.catch(() => undefined);
    this.current = undefined;
    await Promise.allSettled([chromium?.close(), ...this.leaving]);
    if (chromium) this.reports.browser(chromium.pid, false);
  }

  private lose(chromium: Chromium, message: string): void {
    if (chromium !== this.current) return;
    this.current = this.starting = undefined;
    chromium.kill();
    this.reports.browser(chromium.pid, false);
    this.reports.lost(message);
    for (const reject of this.waiting) reject(new Error(message));
    this.waiting.clear();
    const leaving = chromium.close().catch(() => undefined);
    this.leaving.add(leaving);
    void leaving.then(() => this.leaving.delete(leaving));
  }
}

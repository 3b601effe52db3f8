// Keeps a visit's process for the next visit, which saves about 30 ms of CPU.
import type { WorkerSetup } from '../../core/messages.ts';
import type { NetworkProxy } from '../network/proxy.ts';
import { speaksHttp2 } from './http-version.ts';
import type { LightOptions } from './options.ts';
import { Lightpanda } from './process.ts';

/** A process that no visit has wanted for this long gives its memory back. */
const IDLE_MS = 10_000;
/** A process is replaced after this many visits, so that whatever it leaks stays small. */
const MAX_VISITS = 100;

export class ProcessPool {
  private readonly running = new Set<Lightpanda>();
  /** With the timer that ends each. */
  private readonly idle = new Map<Lightpanda, NodeJS.Timeout>();
  /** Asked at the first visit, by when the app is up. */
  private usesHttp2: Promise<boolean> | undefined;

  /** `onDeath` is called for a process that ends, and was not told to. */
  constructor(
    private readonly workerSetup: WorkerSetup,
    private readonly proxy: NetworkProxy | undefined,
    private readonly onDeath: () => void,
  ) {}

  async take(options: LightOptions): Promise<Lightpanda> {
    const { lightpandaPath, tempDir, plan } = this.workerSetup;
    const spare = [...this.idle.keys()].findLast((one) => one.options === options);
    if (spare) {
      this.wake(spare);
      spare.proxyPort?.setOffline(false);
      return spare;
    }
    this.usesHttp2 ??= speaksHttp2(plan.url);
    const launched = await Lightpanda.launch(
      lightpandaPath,
      tempDir,
      options,
      this.proxy,
      await this.usesHttp2,
    );
    this.running.add(launched);
    void launched.ended.then(() => {
      this.wake(launched);
      if (this.running.delete(launched)) this.onDeath();
    });
    return launched;
  }

  /** `isClean` if nothing of the visit is left in it but its cache, which the next one clears. */
  async give(lightpanda: Lightpanda, isClean: boolean): Promise<void> {
    if (isClean && this.running.has(lightpanda) && ++lightpanda.visits < MAX_VISITS)
      this.idle.set(
        lightpanda,
        setTimeout(() => void this.end(lightpanda), IDLE_MS),
      );
    else await this.end(lightpanda);
  }

  async close(): Promise<void> {
    await Promise.all([...this.running].map((lightpanda) => this.end(lightpanda)));
  }

  private wake(lightpanda: Lightpanda): void {
    clearTimeout(this.idle.get(lightpanda));
    this.idle.delete(lightpanda);
  }

  private end(lightpanda: Lightpanda): Promise<void> {
    this.wake(lightpanda);
    this.running.delete(lightpanda);
    return lightpanda.close();
  }
}

// Screenshots and Playwright traces of visits that are kept as evidence.
import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { BrowserContext, Page } from 'playwright';
import { valueWithin } from '../../core/clock.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import type { Captured } from '../engine.ts';

const SCREENSHOT_MS = 3000;
const TRACE_MS = 20_000;
/** Tracing is costly and slows the visit, so a worker traces only one user in this many, the first included. */
const TRACE_EVERY = 10;

export interface ContextCapture {
  /** Takes the screenshot, and ends the trace if there is one. */
  collect(): Promise<Captured>;
  /** Must be called when the visit ends, whether or not `collect` was. */
  close(): Promise<void>;
}

function screenshot(page: Page | undefined): Promise<Buffer | undefined> | undefined {
  return page
    ?.screenshot({ type: 'jpeg', quality: 60, scale: 'css', caret: 'initial', timeout: SCREENSHOT_MS })
    .catch(() => undefined);
}

export class Capturer {
  private openContexts = 0;
  private tracedContexts = 0;

  constructor(private readonly workerSetup: WorkerSetup) {}

  async start(context: BrowserContext): Promise<ContextCapture> {
    const { plan, tempDir } = this.workerSetup;
    this.openContexts++;
    const isTraced = plan.trace && this.tracedContexts * TRACE_EVERY < this.openContexts;
    if (isTraced) {
      this.tracedContexts++;
      await context.tracing.start({ screenshots: true, snapshots: true });
    }
    let isTracing = isTraced;
    const stopTracing = async (path?: string): Promise<Buffer | undefined> => {
      if (!isTracing) return undefined;
      isTracing = false;
      await context.tracing.stop({ path });
      return path === undefined ? undefined : readFile(path).finally(() => rm(path, { force: true }));
    };
    const tryStopTracing = (path?: string): Promise<Buffer | undefined> =>
      valueWithin(TRACE_MS, stopTracing(path)).catch(() => undefined);
    return {
      collect: async () => ({
        screenshot: plan.evidence.screenshots ? await screenshot(context.pages().at(-1)) : undefined,
        trace: await tryStopTracing(join(tempDir, `${randomUUID()}.zip`)),
      }),
      close: async () => {
        this.openContexts--;
        if (isTraced) this.tracedContexts--;
        await tryStopTracing();
      },
    };
  }
}

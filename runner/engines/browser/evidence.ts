// Screenshots and Playwright traces of visits that are kept as evidence.
import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { BrowserContext, Page } from 'playwright';
import { within } from '../../core/clock.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import type { Captured } from '../engine.ts';

const SCREENSHOT_MS = 3000;
const TRACE_MS = 20_000;
/** Tracing is costly and slows the visit, so a worker traces only one user in this many, the first included. */
const TRACE_EVERY = 10;

export interface Film {
  capture: () => Promise<Captured>;
  discard: () => Promise<void>;
}

function screenshot(page: Page | undefined): Promise<Buffer | undefined> | undefined {
  return page
    ?.screenshot({ type: 'jpeg', quality: 60, scale: 'css', caret: 'initial', timeout: SCREENSHOT_MS })
    .catch(() => undefined);
}

export class Camera {
  private visits = 0;
  private traced = 0;

  constructor(private readonly workerSetup: WorkerSetup) {}

  async follow({ context }: { context: BrowserContext }): Promise<Film> {
    let isTracing = this.workerSetup.plan.trace && this.traced * TRACE_EVERY < this.visits + 1;
    this.visits++;
    if (isTracing) this.traced++;
    const isTraced = isTracing;
    if (isTracing) await context.tracing.start({ screenshots: true, snapshots: true });
    const stop = async (path?: string): Promise<Buffer | undefined> => {
      if (!isTracing) return undefined;
      isTracing = false;
      await context.tracing.stop({ path });
      return path === undefined ? undefined : readFile(path).finally(() => rm(path, { force: true }));
    };
    const finish = (path?: string): Promise<Buffer | undefined> =>
      within(TRACE_MS, stop(path)).catch(() => undefined);
    return {
      capture: async () => ({
        screenshot: this.workerSetup.plan.evidence.screenshots
          ? await screenshot(context.pages().at(-1))
          : undefined,
        trace: await finish(join(this.workerSetup.tempDir, `${randomUUID()}.zip`)),
      }),
      discard: async () => {
        this.visits--;
        if (isTraced) this.traced--;
        await finish();
      },
    };
  }
}

// Keeps the open pages up to date, each at the pace at which it reads.
import type { Socket } from 'socket.io';
import type { RunFeed } from '../../runner/core/view.ts';
import { trimToReportSize } from '../../runner/storage/examples.ts';
import type { ServerEvents } from '../protocol.ts';

export type PageSocket = Socket<Record<string, never>, ServerEvents>;

/** Open pages may delay the end of a run by this much, plus the time that a slow link takes for the archive. */
const FINAL_DELIVERY_MS = 500;
const BYTES_PER_MS = 5000;
/** Updates may use this share of the generator's CPU, within these shares of a core. Costly updates come less often. */
const SHARE = { ofGenerator: 0.02, least: 0.008, most: 0.03 };
const MAX_REST_MS = 10_000;
/** Unused idle time is credited up to this much, so that an update that meets a garbage collection delays no other. */
const SAVED_REST_MS = 3000;

interface OpenPage {
  socket: PageSocket;
  /** The earliest second that changed since its last view. This is all that piles up for a slow reader. */
  staleFrom: number | undefined;
  /** The page has not yet confirmed its last view. */
  busy: boolean;
  /** Its next view is not to wait for a rest. */
  isUrgent: boolean;
}

export class PageUpdater {
  private readonly feed: RunFeed;
  private readonly pages = new Set<OpenPage>();
  private unsubscribe: (() => void) | undefined;
  private coreShare = SHARE.least;
  private restUntil = -Infinity;
  private rest: NodeJS.Timeout | undefined;

  constructor(feed: RunFeed) {
    this.feed = feed;
  }

  /** Sends the whole run, then its changes. The feed is watched only while a page is open. */
  add(socket: PageSocket): void {
    const page: OpenPage = { socket, staleFrom: 0, busy: false, isUrgent: false };
    this.pages.add(page);
    this.unsubscribe ??= this.feed.subscribe((fromSecond) => this.changed(fromSecond));
    socket.on('disconnect', () => {
      this.pages.delete(page);
      if (this.pages.size === 0) this.stopWatching();
    });
    this.catchUp([page]);
  }

  /** For a change that a watcher has made, and waits to see. */
  updateAtOnce(): void {
    for (const page of this.pages) page.isUrgent = page.staleFrom !== undefined;
    this.update();
  }

  /** Sends every page the whole run, and waits until each has it or the time is up. */
  async sendResult(): Promise<void> {
    this.stopWatching();
    const pages = [...this.pages];
    this.pages.clear();
    if (pages.length === 0) return;
    for (const page of pages) page.staleFrom = undefined;
    const json = JSON.stringify(trimToReportSize(this.feed.archive(), this.feed.folder));
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise(
      (resolve) => (timer = setTimeout(resolve, FINAL_DELIVERY_MS + json.length / BYTES_PER_MS)),
    );
    const deliveries = pages.map(
      ({ socket }) =>
        new Promise<void>((resolve) =>
          socket.once('disconnect', () => resolve()).emit('archive', json, resolve),
        ),
    );
    await Promise.race([Promise.all(deliveries), deadline]);
    clearTimeout(timer);
  }

  private changed(fromSecond: number): void {
    for (const page of this.pages) page.staleFrom = Math.min(page.staleFrom ?? Infinity, fromSecond);
    this.updateWhenRested();
  }

  private updateWhenRested(): void {
    clearTimeout(this.rest);
    const restMs = this.restUntil - performance.now();
    if (restMs > 0) this.rest = setTimeout(() => this.update(), restMs);
    else this.update();
  }

  private update(): void {
    clearTimeout(this.rest);
    const beganAt = performance.now();
    const before = process.cpuUsage();
    this.catchUp(this.pages);
    // The clock also runs while the core serves other programs, and the process's CPU time includes its other threads.
    const { user, system } = process.cpuUsage(before);
    const costMs = Math.min(performance.now() - beganAt, (user + system) / 1000);
    const from = Math.max(this.restUntil, beganAt - SAVED_REST_MS);
    this.restUntil = Math.min(beganAt + MAX_REST_MS, from + costMs / this.coreShare);
  }

  private viewFrom(second: number): string {
    const view = this.feed.view(second);
    const cores = (view.summary.generator.cpu.mean ?? 0) / 100;
    this.coreShare = Math.max(SHARE.least, Math.min(SHARE.most, SHARE.ofGenerator * cores));
    return JSON.stringify(view);
  }

  /** Pages that are in step with each other share one view. */
  private catchUp(pages: Iterable<OpenPage>): void {
    const views = new Map<number, string>();
    for (const page of pages) {
      const { staleFrom } = page;
      if (page.busy || staleFrom === undefined) continue;
      const json = views.get(staleFrom) ?? this.viewFrom(staleFrom);
      views.set(staleFrom, json);
      page.busy = true;
      page.isUrgent = false;
      page.staleFrom = undefined;
      page.socket.emit('view', json, () => {
        page.busy = false;
        if (page.isUrgent) this.update();
        else if (page.staleFrom !== undefined) this.updateWhenRested();
      });
    }
  }

  private stopWatching(): void {
    clearTimeout(this.rest);
    this.unsubscribe?.();
    this.unsubscribe = undefined;
  }
}

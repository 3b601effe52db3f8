// Keeps the open pages up to date, each at the pace at which it reads.
import type { Socket } from 'socket.io';
import type { RunFeed } from '../../runner/core/view.ts';
import { fitToSend } from '../../runner/storage/examples.ts';
import type { ServerEvents } from '../protocol.ts';

export type PageSocket = Socket<Record<string, never>, ServerEvents>;

/** How long open pages may hold up the end of a run: this, and the time that a slow link takes for the archive. */
const FAREWELL_MS = 500;
const BYTES_PER_MS = 5000;
/** Updates may use this share of the generator's CPU, within these shares of a core. Dear ones come less often. */
const SHARE = { ofGenerator: 0.02, least: 0.008, most: 0.03 };
const MAX_REST_MS = 10_000;
/** So much unused rest is kept, so that one update that meets a garbage collection delays no other. */
const SAVED_REST_MS = 3000;

interface Reader {
  socket: PageSocket;
  /** The earliest second that changed since its last view. This is all that piles up for a slow reader. */
  staleFrom: number | undefined;
  /** Whether it has yet to confirm its last view. */
  busy: boolean;
}

export class Audience {
  readonly #feed: RunFeed;
  readonly #readers = new Set<Reader>();
  #unsubscribe: (() => void) | undefined;
  #coreShare = SHARE.least;
  #restUntil = -Infinity;
  #rest: NodeJS.Timeout | undefined;

  constructor(feed: RunFeed) {
    this.#feed = feed;
  }

  /** Sends the whole run, then its changes. The feed is watched only while a page is open. */
  add(socket: PageSocket): void {
    const reader: Reader = { socket, staleFrom: 0, busy: false };
    this.#readers.add(reader);
    this.#unsubscribe ??= this.#feed.subscribe((fromSecond) => this.#changed(fromSecond));
    socket.on('disconnect', () => {
      this.#readers.delete(reader);
      if (this.#readers.size === 0) this.#stopWatching();
    });
    this.#catchUp([reader]);
  }

  /** Sends every page the whole run, and waits until each has it or the time is up. */
  async dismiss(): Promise<void> {
    this.#stopWatching();
    const readers = [...this.#readers];
    this.#readers.clear();
    if (readers.length === 0) return;
    for (const reader of readers) reader.staleFrom = undefined;
    const json = JSON.stringify(fitToSend(this.#feed.archive(), this.#feed.folder));
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise(
      (resolve) => (timer = setTimeout(resolve, FAREWELL_MS + json.length / BYTES_PER_MS)),
    );
    const deliveries = readers.map(
      ({ socket }) =>
        new Promise<void>((resolve) =>
          socket.once('disconnect', () => resolve()).emit('archive', json, resolve),
        ),
    );
    await Promise.race([Promise.all(deliveries), deadline]);
    clearTimeout(timer);
  }

  #changed(fromSecond: number): void {
    for (const reader of this.#readers) reader.staleFrom = Math.min(reader.staleFrom ?? Infinity, fromSecond);
    this.#updateWhenRested();
  }

  #updateWhenRested(): void {
    clearTimeout(this.#rest);
    const restMs = this.#restUntil - performance.now();
    if (restMs > 0) this.#rest = setTimeout(() => this.#update(), restMs);
    else this.#update();
  }

  #update(): void {
    const beganAt = performance.now();
    const before = process.cpuUsage();
    this.#catchUp(this.#readers);
    // Not the clock alone, which also runs while a busy machine has given the core to others.
    const { user, system } = process.cpuUsage(before);
    const costMs = Math.min(performance.now() - beganAt, (user + system) / 1000);
    const from = Math.max(this.#restUntil, beganAt - SAVED_REST_MS);
    this.#restUntil = Math.min(beganAt + MAX_REST_MS, from + costMs / this.#coreShare);
  }

  #viewFrom(second: number): string {
    const view = this.#feed.view(second);
    const cores = (view.summary.generator.cpu.mean ?? 0) / 100;
    this.#coreShare = Math.max(SHARE.least, Math.min(SHARE.most, SHARE.ofGenerator * cores));
    return JSON.stringify(view);
  }

  /** Pages that are in step with each other share one view. */
  #catchUp(readers: Iterable<Reader>): void {
    const views = new Map<number, string>();
    for (const reader of readers) {
      const { staleFrom } = reader;
      if (reader.busy || staleFrom === undefined) continue;
      const json = views.get(staleFrom) ?? this.#viewFrom(staleFrom);
      views.set(staleFrom, json);
      reader.busy = true;
      reader.staleFrom = undefined;
      reader.socket.emit('view', json, () => {
        reader.busy = false;
        if (reader.staleFrom !== undefined) this.#updateWhenRested();
      });
    }
  }

  #stopWatching(): void {
    clearTimeout(this.#rest);
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }
}

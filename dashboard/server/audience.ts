// Keeps the open pages up to date, each at the pace at which it reads.
import type { Socket } from 'socket.io';
import type { RunFeed } from '../../runner/model/view.ts';
import type { ServerEvents } from '../protocol.ts';

export type PageSocket = Socket<Record<string, never>, ServerEvents>;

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
  #lastChange = 0;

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

  /** Sends every page the run as it stands, and waits until each has it or the time is up. */
  async dismiss(timeoutMs: number): Promise<void> {
    this.#stopWatching();
    const readers = [...this.#readers];
    this.#readers.clear();
    const jsonFrom = this.#encoder();
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise((resolve) => (timer = setTimeout(resolve, timeoutMs)));
    const deliveries = readers.map((reader) => {
      // The feed may have moved on since it last called back.
      const fromSecond = Math.min(reader.staleFrom ?? Infinity, this.#lastChange);
      const json = jsonFrom(fromSecond);
      reader.staleFrom = undefined;
      return new Promise<void>((resolve) => {
        reader.socket.once('disconnect', () => resolve()).emit('view', json, fromSecond, resolve);
      });
    });
    await Promise.race([Promise.all(deliveries), deadline]);
    clearTimeout(timer);
  }

  #changed(fromSecond: number): void {
    this.#lastChange = fromSecond;
    for (const reader of this.#readers) reader.staleFrom = Math.min(reader.staleFrom ?? Infinity, fromSecond);
    this.#catchUp(this.#readers);
  }

  #catchUp(readers: Iterable<Reader>): void {
    const jsonFrom = this.#encoder();
    for (const reader of readers) {
      const { staleFrom } = reader;
      if (reader.busy || staleFrom === undefined) continue;
      reader.busy = true;
      reader.staleFrom = undefined;
      reader.socket.emit('view', jsonFrom(staleFrom), staleFrom, () => {
        reader.busy = false;
        this.#catchUp([reader]);
      });
    }
  }

  /** Pages that are in step with each other share one view. */
  #encoder(): (fromSecond: number) => string {
    const views = new Map<number, string>();
    return (fromSecond) => {
      const json = views.get(fromSecond) ?? JSON.stringify(this.#feed.view(fromSecond));
      views.set(fromSecond, json);
      return json;
    };
  }

  #stopWatching(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }
}

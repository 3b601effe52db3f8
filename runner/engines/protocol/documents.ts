import { isDeepStrictEqual } from 'node:util';
import { fromEjson } from '../../ddp/ejson.ts';
import type { Message } from '../../ddp/framing.ts';
import { textOf } from '../../ddp/tracker.ts';
import { now } from '../../journey/clock.ts';
import type { Collection, Document, Selector } from '../../journey/ddp.ts';
import { never } from '../../journey/scope.ts';
import { formatDuration } from '../../outputs/format.ts';
import type { Duration } from '../../schedule/duration.ts';
import type { Visitor } from './visitor.ts';
import { checkOptions, rethrowInJourney, timeoutOf } from './waits.ts';

type Test = (document: Document) => unknown;

function isSame(a: unknown, b: unknown): boolean {
  return typeof b === 'object' ? isDeepStrictEqual(a, b) : Object.is(a, b);
}

function testOf(selector: Selector<Document> = {}): Test {
  if (typeof selector === 'function') return selector;
  const wanted = Object.entries(typeof selector === 'string' ? { _id: selector } : selector);
  return (document) => wanted.every(([field, value]) => isSame(document[field], value));
}

interface Waiter {
  offer(document: Document): void;
  cancel(): void;
}

/** One collection of a visit. A change makes a new object, so a document that the journey holds stays as it was. */
export class Documents implements Collection {
  readonly #documents = new Map<string, Document>();
  #waiters: Set<Waiter> | undefined;
  /** Those of a lost session, until the new one has sent its own. */
  #stale: Set<string> | undefined;

  constructor(
    private readonly name: string,
    private readonly visitor: Visitor,
  ) {}

  find(selector?: Selector<Document>): Document[] {
    return [...this.#documents.values()].filter(testOf(selector));
  }

  findOne(selector?: Selector<Document>): Document | undefined {
    if (typeof selector === 'string') return this.#documents.get(selector);
    const test = testOf(selector);
    for (const document of this.#documents.values()) if (test(document)) return document;
    return undefined;
  }

  async waitFor(selector?: Selector<Document>, options: { timeout?: Duration } = {}): Promise<Document> {
    const { host, setup } = this.visitor;
    if (host.isOver) return never();
    checkOptions('waitFor()', options, ['timeout']);
    const timeoutMs = timeoutOf(options.timeout, setup.timeoutMs);
    return this.findOne(selector) ?? (await this.next(testOf(selector), timeoutMs).catch(rethrowInJourney));
  }

  apply({ msg, id, fields, cleared }: Message, text: string): void {
    const _id = textOf(id);
    this.#stale?.delete(_id);
    if (msg === 'removed') return void this.#documents.delete(_id);
    const changes = (text.includes('"$') ? fromEjson(fields) : fields) as object | undefined;
    const document: Document =
      msg === 'added' ? { _id, ...changes } : { _id, ...this.#documents.get(_id), ...changes };
    if (Array.isArray(cleared)) for (const field of cleared) delete document[textOf(field)];
    this.#documents.set(_id, document);
    if (this.#waiters) for (const waiter of this.#waiters) waiter.offer(document);
  }

  markStale(): void {
    this.#stale = new Set(this.#documents.keys());
  }

  dropStale(): void {
    for (const id of this.#stale ?? []) this.#documents.delete(id);
    this.#stale = undefined;
  }

  /** A wait that is still open never ends: it may be a race's loser. */
  clear(): void {
    this.#documents.clear();
    if (this.#waiters) for (const waiter of this.#waiters) waiter.cancel();
  }

  private next(test: Test, timeoutMs: number): Promise<Document> {
    const wait = this.visitor.host.meter.awaitServer(now());
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        waiter.cancel();
        reject(new Error(`No matching document came to "${this.name}" within ${formatDuration(timeoutMs)}`));
      }, timeoutMs);
      const waiter: Waiter = {
        offer(document) {
          try {
            if (!test(document)) return;
            resolve(document);
          } catch (thrown) {
            reject(thrown instanceof Error ? thrown : new Error(String(thrown)));
          }
          waiter.cancel();
        },
        cancel: () => {
          clearTimeout(timer);
          wait.to = now();
          this.#waiters?.delete(waiter);
        },
      };
      (this.#waiters ??= new Set()).add(waiter);
    });
  }
}

/** The collections that a visit keeps. */
export class Store {
  private readonly collections = new Map<string, Documents>();

  constructor(private readonly visitor: Visitor) {}

  /** Undefined if the journey's options say not to keep it. */
  get(name: string): Documents | undefined {
    let documents = this.collections.get(name);
    if (documents) return documents;
    const { documents: kept = true } = this.visitor.setup.options;
    if (Array.isArray(kept) ? !kept.includes(name) : !kept) return undefined;
    this.collections.set(name, (documents = new Documents(name, this.visitor)));
    return documents;
  }

  each(action: 'markStale' | 'dropStale' | 'clear'): void {
    for (const documents of this.collections.values()) documents[action]();
  }
}

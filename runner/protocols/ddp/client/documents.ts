// The documents that the server has published to one visit.
import { isDeepStrictEqual } from 'node:util';
import { fromEjson } from '../ejson.ts';
import { textOf, type DdpMessage } from '../messages.ts';
import { parseId, spellId, type DocumentId } from '../ids.ts';
import { now } from '../../../core/clock.ts';
import type { Collection, Document, Selector } from '../../../api/ddp.ts';
import { haltJourney, noteArrival } from '../../../api/scope.ts';
import { formatDuration } from '../../../core/format.ts';
import type { Duration } from '../../../core/duration.ts';
import type { ClientHost } from '../../common/client.ts';
import { checkOptions, rethrowInJourney, timeoutOf } from '../../common/client-helpers.ts';

type DocumentTest = (document: Document) => unknown;

function isSame(a: unknown, b: unknown): boolean {
  return typeof b === 'object' ? isDeepStrictEqual(a, b) : Object.is(a, b);
}

function isId(selector: Selector<Document> | undefined): selector is Exclude<DocumentId, boolean | null> {
  return typeof selector === 'object'
    ? selector.$type === 'oid'
    : typeof selector === 'string' || typeof selector === 'number';
}

/** An ObjectID is also found by its hex digits. */
function isSameId(own: DocumentId, wanted: DocumentId): boolean {
  return isSame(own, wanted) || (typeof own === 'object' && own?.$value === wanted);
}

function testOf(selector: Selector<Document> = {}): DocumentTest {
  if (typeof selector === 'function') return selector;
  const wanted = Object.entries(isId(selector) ? { _id: selector } : selector);
  return (document) =>
    wanted.every(([field, value]) =>
      field === '_id' ? isSameId(document._id, value as DocumentId) : isSame(document[field], value),
    );
}

/** A document, when it last changed, and for how long before that it had not. */
interface Version {
  document: Document;
  at: number;
  quietMs: number;
}

interface Waiter {
  offer(document: Document): void;
  cancel(): void;
}

/** One collection of a visit. A change makes a new object, so a document that the journey holds stays as it was. */
export class DocumentCollection implements Collection {
  readonly #documents = new Map<string, Version>();
  #waiters: Set<Waiter> | undefined;
  /** The ids of a lost session's documents that the new session has not sent again. */
  #stale: Set<string> | undefined;

  constructor(
    private readonly name: string,
    private readonly host: ClientHost,
  ) {}

  find(selector?: Selector<Document>): Document[] {
    return [...this.#documents.values()].map(({ document }) => document).filter(testOf(selector));
  }

  findOne(selector?: Selector<Document>): Document | undefined {
    return this.versionOf(selector)?.document;
  }

  async waitFor(selector?: Selector<Document>, options: { timeout?: Duration } = {}): Promise<Document> {
    const { host } = this;
    if (host.isOver) return haltJourney();
    checkOptions('waitFor()', options, ['timeout']);
    const timeoutMs = timeoutOf(options.timeout, host.settings.timeoutMs);
    const known = this.versionOf(selector);
    const document =
      known?.document ?? (await this.nextMatch(testOf(selector), timeoutMs).catch(rethrowInJourney));
    noteArrival(known?.at ?? now(), known?.quietMs);
    return document;
  }

  apply({ msg, id, fields, cleared }: DdpMessage, text: string): void {
    const key = textOf(id);
    const isStale = this.#stale?.delete(key);
    if (msg === 'removed') {
      this.#documents.delete(key);
      return;
    }
    const changes = (text.includes('"$') ? fromEjson(fields) : fields) as object | undefined;
    // A server with no merge box adds a document once for each publication, and Meteor's client merges the fields.
    const known = isStale && msg === 'added' ? undefined : this.#documents.get(key);
    const document = { _id: parseId(key), ...known?.document, ...changes } as Document;
    if (Array.isArray(cleared)) for (const field of cleared) delete document[textOf(field)];
    const at = now();
    const before = known ?? (isStale ? this.#documents.get(key) : undefined);
    this.#documents.set(key, { document, at, quietMs: before ? at - before.at : Infinity });
    if (this.#waiters) for (const waiter of this.#waiters) waiter.offer(document);
  }

  markStale(): void {
    this.#stale = new Set(this.#documents.keys());
  }

  dropStale(): void {
    for (const id of this.#stale ?? []) this.#documents.delete(id);
    this.#stale = undefined;
  }

  /** The promise of an open `waitFor` never settles: the journey may have raced it against another. */
  clear(): void {
    this.#documents.clear();
    if (this.#waiters) for (const waiter of this.#waiters) waiter.cancel();
  }

  private versionOf(selector: Selector<Document> | undefined): Version | undefined {
    const known = isId(selector) ? this.#documents.get(spellId(selector)) : undefined;
    if (known) return known;
    const test = testOf(selector);
    for (const version of this.#documents.values()) if (test(version.document)) return version;
    return undefined;
  }

  private nextMatch(test: DocumentTest, timeoutMs: number): Promise<Document> {
    const wait = this.host.meter.awaitServer(now());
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
export class DocumentStore {
  private readonly collections = new Map<string, DocumentCollection>();

  constructor(private readonly host: ClientHost) {}

  /** Undefined if the journey's options say not to keep it. */
  get(name: string): DocumentCollection | undefined {
    let documents = this.collections.get(name);
    if (documents) return documents;
    const { documents: kept = true } = this.host.settings.options;
    if (Array.isArray(kept) ? !kept.includes(name) : !kept) return undefined;
    documents = new DocumentCollection(name, this.host);
    this.collections.set(name, documents);
    return documents;
  }

  /** All documents, as JSON. */
  text(): string {
    return JSON.stringify([...this.collections.values()].map((documents) => documents.find()));
  }

  each(action: 'markStale' | 'dropStale' | 'clear'): void {
    for (const documents of this.collections.values()) documents[action]();
  }
}

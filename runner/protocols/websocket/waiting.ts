import { getOrCreate } from '../../core/maps.ts';
import type { Request } from './pairing.ts';

const MAX_WAITING = 10_000;
/** Among more messages with one id than this, only the oldest can be answered. */
const MAX_ALIKE = 30;

function first<Item>(items: Iterable<Item>, count: number): Item[] {
  const taken: Item[] = [];
  for (const item of items) if (taken.push(item) === count) break;
  return taken;
}

/** The sent messages of one connection that may still get a reply, oldest first. */
export class Waiting {
  private readonly all = new Set<Request>();
  private readonly byId = new Map<string, Set<Request>>();

  get size(): number {
    return this.all.size;
  }

  [Symbol.iterator](): Iterator<Request> {
    return this.all.values();
  }

  /** Returns the oldest if there are now too many. The caller must delete it. */
  add(request: Request): Request | undefined {
    this.all.add(request);
    if (request.id !== undefined) getOrCreate(this.byId, request.id, () => new Set()).add(request);
    return this.all.size > MAX_WAITING ? first(this.all, 1)[0] : undefined;
  }

  delete(request: Request): void {
    this.all.delete(request);
    const alike = this.byId.get(request.id ?? '');
    if (alike?.delete(request) && alike.size === 0) this.byId.delete(request.id ?? '');
  }

  withId(id: string): Request[] {
    return first(this.byId.get(id) ?? [], MAX_ALIKE);
  }

  window(count: number): Request[] {
    return first(this.all, count);
  }
}

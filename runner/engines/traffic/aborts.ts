// Chromium reports a write that its page aborts just as one that a navigation cuts off. This tells them apart.
import { sleep } from '../../core/clock.ts';
import { ABORTED } from '../../core/calls.ts';
import type { PageRequest } from './page-request.ts';

/** A document's end is reported this soon after the requests that it cut off. */
const LEAVING_MS = 200;

/** The writes that were cancelled, while it is not yet known whether their document has gone too. */
export class Aborts {
  private readonly undecided = new Map<string, { request: PageRequest; at: number }>();

  get requests(): PageRequest[] {
    return [...this.undecided.values()].map(({ request }) => request);
  }

  add(id: string, request: PageRequest, at: number): void {
    this.undecided.set(id, { request, at });
    void sleep(LEAVING_MS).then(() => {
      if (this.undecided.delete(id)) request.fail(at, ABORTED);
    });
  }

  /** A navigation cuts nothing off before it has its response, so what ended earlier was the page's doing. */
  navigationAnswered(page: object | undefined, answeredAt: number): void {
    for (const [id, { request, at }] of this.undecided)
      if (request.start.page === page && at < answeredAt && this.undecided.delete(id))
        request.fail(at, ABORTED);
  }

  /** Removes the requests whose document has gone, and returns them with their ids. */
  take(isGone: (request: PageRequest) => boolean): [string, PageRequest][] {
    const gone = [...this.undecided].filter(([, { request }]) => isGone(request));
    for (const [id] of gone) this.undecided.delete(id);
    return gone.map(([id, { request }]) => [id, request]);
  }
}

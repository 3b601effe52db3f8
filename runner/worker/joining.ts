// When a visit began to be sent the app's updates. What was sent before, it has at most fetched, and cannot have missed.
// No protocol says that, so it goes by the last thing that the user asked of the app.

/** A page's call that begins this long after all that the user has set off is the page's own, as is a repeat. */
const FOLLOW_UP_MS = 3000;
/** Messages have no name to know a repeat by, so only the first few count. */
const FOLLOW_UP_MESSAGES = 5;
/** A server may take a subscriber on a moment after it has been asked to. */
const SETTLE_MS = 500;

export interface Presence {
  /** The visit is taken to have joined then. */
  since: number;
  /** By then it had joined for certain. */
  ready: number;
}

export class Joining {
  /** When the journey last loaded a page, connected or subscribed. */
  private joinedAt = 0;
  private askedAt = 0;
  private actedAt = 0;
  private messages = 0;
  /** When it last met others, who then count on its being there. */
  private metAt: number | undefined;
  /** The calls that the page has made since the user's last action. Protocol users have none: all theirs are the journey's. */
  private readonly called: Set<string> | undefined;

  constructor(hasPage: boolean) {
    this.called = hasPage ? new Set() : undefined;
  }

  acted(at: number): void {
    this.actedAt = at;
    this.messages = 0;
    this.called?.clear();
  }

  joined(at: number): void {
    this.joinedAt = at;
    this.askedAt = Math.max(this.askedAt, at);
  }

  met(at: number): void {
    this.metAt = at;
  }

  /** A call has ended, or a message was sent, which has no name. */
  asked(from: number, to: number, name?: string): void {
    const { called } = this;
    if (called) {
      if (from > Math.max(this.askedAt, this.actedAt) + FOLLOW_UP_MS) return;
      const isRepeat = name === undefined ? ++this.messages > FOLLOW_UP_MESSAGES : called.has(name);
      if (isRepeat) return;
      if (name !== undefined) called.add(name);
    }
    this.askedAt = Math.max(this.askedAt, to);
  }

  /** Call it when the visit first uses a delivery's name, at `at`. The function gives its presence from then on. */
  mark(at: number): () => Presence {
    const { metAt = Infinity } = this;
    const first = Math.min(this.askedAt || at, metAt);
    return () => {
      const since = Math.max(first, this.joinedAt);
      const hasMetSince = metAt < Infinity && metAt >= this.joinedAt;
      // A page may still have been subscribing at that time.
      const askedAt = this.called ? Math.max(since, this.askedAt) : since;
      return { since, ready: hasMetSince ? metAt : askedAt + SETTLE_MS };
    };
  }
}

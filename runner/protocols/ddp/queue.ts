// A Meteor server runs a session's methods and subscriptions one at a time, in order, unless one calls
// `this.unblock()`. The order and the times of their answers therefore show who waited for whom.

export interface QueuedCall {
  kind: 'method' | 'subscription';
  name: string;
  sentAt: number;
  /** Its place among the calls of its connection. */
  order?: number;
}

export interface QueueObserver {
  /** `call` could not begin for `heldMs`, since `holder` ran. After that it took `ownMs`. */
  heldUp?(call: QueuedCall, holder: QueuedCall, heldMs: number, ownMs: number): void;
  /** A later call was answered before this one, so it did not hold the queue. */
  overtaken?(call: QueuedCall): void;
}

/** Shorter waits are how any two calls that are sent together look. */
const MIN_HELD_MS = 5;

export class SessionQueue {
  private lastOrder = 0;
  private lastAnswerAt = 0;
  /** Of the calls that ran one after another without a break, the one that took longest, and when it ran. */
  private longest: { call: QueuedCall; from: number; to: number } | undefined;

  /** Call it as a method gets its `result`, or a subscription its `ready`. */
  answered(call: QueuedCall, at: number, observers: readonly QueueObserver[]): void {
    const { order = 0, sentAt } = call;
    if (order < this.lastOrder) {
      for (const observer of observers) observer.overtaken?.(call);
      return;
    }
    const from = Math.max(sentAt, this.lastAnswerAt);
    const { longest } = this;
    const heldMs = longest ? longest.to - Math.max(sentAt, longest.from) : 0;
    if (longest && heldMs >= MIN_HELD_MS)
      for (const observer of observers) observer.heldUp?.(call, longest.call, heldMs, at - from);
    if (at - from > heldMs) this.longest = { call, from, to: at };
    this.lastOrder = order;
    this.lastAnswerAt = at;
  }
}

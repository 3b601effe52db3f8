// A Meteor 3.5 client asks to resume its session, and repeats its subscriptions without waiting for the answer.
// A resumed session ignores those that it has, and a new one runs them. Only `connected` tells which were calls.
import type { DdpMessage } from './messages.ts';
import type { DdpCall } from './observer.ts';

/** What is undecided from a client's first attempt to resume until one of its attempts gets `connected`. */
export class ResumeRequest {
  /** By id: the subscriptions that the lost session has, ready or not. */
  readonly subscriptions = new Map<string, DdpCall>();
  /** By id: the ready ones that were sent again, as the calls that they will be on a new session. */
  readonly repeats = new Map<string, { call: DdpCall; message: DdpMessage }>();

  constructor(readonly session: string) {}

  /** Returns the call for a subscription that was sent again. It is timed from the first attempt that sent it. */
  repeat(call: DdpCall, message: DdpMessage): DdpCall {
    const first = this.repeats.get(call.id) ?? { call, message };
    this.repeats.set(call.id, first);
    return first.call;
  }
}

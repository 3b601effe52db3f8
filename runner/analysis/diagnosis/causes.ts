// The everyday causes of a slow app, each of which names a line to change.
import type { RunHistory } from './run-history.ts';
import type { Server } from './servers.ts';
import { blockingCall } from './blocking-call.ts';
import { hotFunction } from './hot-function.ts';
import { largeSubscription } from './large-subscription.ts';
import { missingIndex } from './missing-index.ts';
import { costlyObservers } from './observers.ts';
import type { Cause, Strain } from './strain.ts';

/** The likeliest first. An app that is behind makes observers pile up and calls queue, so those count only by themselves. */
export function causesOf(history: RunHistory, servers: Server[], strain: Strain | undefined): Cause[] {
  const index = strain && missingIndex(history, servers, strain);
  const hot = strain && hotFunction(history, strain);
  const large = strain && !hot ? largeSubscription(history, strain) : undefined;
  const observers = strain && !hot ? costlyObservers(history, strain) : undefined;
  const causes = [index, hot, large, observers].flatMap((cause) => cause ?? []);
  const blocking = causes.length === 0 ? blockingCall(history) : undefined;
  return blocking ? [{ finding: blocking }] : causes;
}

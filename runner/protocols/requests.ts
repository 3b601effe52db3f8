// Finds the calls that an HTTP request carries, such as GraphQL's operations.
import type { CarriedCalls, RequestInfo } from './common/tracker.ts';
import { PROTOCOLS } from './index.ts';

const READERS = PROTOCOLS.flatMap(({ readRequest }) => readRequest ?? []);

export function callsCarriedBy(request: RequestInfo): CarriedCalls | undefined {
  for (const read of READERS) {
    const calls = read(request);
    if (calls) return calls;
  }
  return undefined;
}

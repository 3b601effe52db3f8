import * as listed from './list.ts';
import type { Protocol } from './common/protocol.ts';

/** In the order in which they are shown, and in which a connection is offered to them. */
export const PROTOCOLS: readonly Protocol[] = Object.values(listed).sort(
  (a, b) => Number(a.acceptsAny ?? false) - Number(b.acceptsAny ?? false) || (a.name < b.name ? -1 : 1),
);

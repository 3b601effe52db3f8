// The protocols that busload measures. CONTRIBUTING.md says how to add one.
import { ddp } from './ddp/index.ts';
import { http } from './http/index.ts';
import type { Protocol } from './protocol.ts';
import { websocket } from './websocket/index.ts';

/** A connection is offered to each in this order, so `websocket`, which takes any, comes last. */
export const PROTOCOLS: readonly Protocol[] = [ddp, http, websocket];

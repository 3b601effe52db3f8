import type { BrowserDefinition } from './api.ts';
import type { ProtocolDefinition } from './protocol.ts';

/** A journey as the loader gives it. */
export type Definition = BrowserDefinition | ProtocolDefinition;

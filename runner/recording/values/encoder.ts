import type { JsonObject } from '../capture/types.ts';
import { call, quote, type Code } from '../code/code.ts';
import { FRESH } from '../code/helpers.ts';
import type { Slot } from './origins.ts';
import type { ReplayScope } from './scope.ts';
import type { ValueWriter } from './value-writer.ts';

/** Writes the values that only a protocol's client can make or read. */
export interface ValueEncoder {
  /** The expression for an object that the client encodes, such as a date. Undefined for any other object. */
  writeEncoded(slot: Slot<JsonObject>, scope: ReplayScope, values: ValueWriter): Code | undefined;
  /** The expression for a new random id of letters and digits. */
  writeFreshId(length: number): Code;
  /** Whether the text has the alphabet of the ids that `writeFreshId` gives, and no plainer one. */
  looksLikeOwnId(text: string): boolean;
  /** The expression for the published documents of that name. */
  writeCollection(name: string): Code;
}

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** For a recording whose protocols carry plain JSON, and publish no documents. */
export const PLAIN_ENCODER: ValueEncoder = {
  writeEncoded: () => undefined,
  writeFreshId: (length) => call(FRESH, String(length), quote(LETTERS)),
  looksLikeOwnId: () => false,
  writeCollection: () => '',
};

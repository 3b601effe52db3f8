// Looks up the protocols' message formats, for a visit's trail and for the redaction of its values.
import { PROTOCOLS } from './index.ts';
import type { MessageFormat } from './common/protocol.ts';

const FORMATS = new Map<string, MessageFormat>();
for (const { name, messageFormat } of PROTOCOLS) if (messageFormat) FORMATS.set(name, messageFormat);

export function formatOf(protocol: string): MessageFormat | undefined {
  return FORMATS.get(protocol);
}

/** The app's values in a parsed message of any protocol. Undefined if it is no protocol's message. */
export function payloadOf(message: object): unknown[] | undefined {
  for (const format of FORMATS.values()) {
    const payload = format.payloadOf(message);
    if (payload) return payload;
  }
  return undefined;
}

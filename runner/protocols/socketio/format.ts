// Tells Socket.IO's own fields from the app's values, so that the results can keep the one without the other.
import type { Scrub } from '../../redaction/scrub.ts';
import { parseJson, PLAIN_WORDS, shapeOf } from '../../redaction/shapes.ts';
import type { MessageFormat } from '../common/protocol.ts';
import { foldType } from '../websocket/names.ts';
import { foldNamespace } from './names.ts';

/** A packet's type with its number of binary parts, its namespace, and its id. */
const HEAD = /^(\d(?:\d{1,5}-)?)(\/[^,]*,?)?(\d{0,16})/;
/** An event's head, and its name. */
const EVENT_START = /^[25](?:\d+-)?(?:\/[^,]*,)?\d*\[(?:"(?:[^"\\]|\\.)*"|\d+),?/;
const MAX_START = 1000;

/**
 * The JSON of a packet's arguments. An event's name is left out, since it is not one of the app's values, and so is
 * a refusal in plain words. The values that those words quote are still known from elsewhere.
 */
export function valuesOfPacket(text: string, refusal: string | undefined): string {
  const start = text.slice(0, MAX_START);
  const event = EVENT_START.exec(start)?.[0];
  const json = event ? `[${text.slice(event.length)}` : text.slice(HEAD.exec(start)?.[0].length);
  return refusal !== undefined && PLAIN_WORDS.test(refusal) ? json.replaceAll(`"${refusal}"`, '""') : json;
}

function outline(text: string): string {
  const start = text.slice(0, MAX_START);
  const event = EVENT_START.exec(start)?.[0].replace(/,?$/, ',');
  return `${event ?? `${HEAD.exec(start)?.[0] ?? ''}[`}{"omitted":${text.length}}]`;
}

function shownEvent(event: unknown, scrubKey: Scrub): unknown {
  if (typeof event === 'string') return scrubKey(foldType(event));
  return typeof event === 'number' ? event : shapeOf(event, scrubKey);
}

function shapeOfPacket(text: string, scrubKey: Scrub): string {
  const [head = '', type = '', namespace = '', id = ''] = HEAD.exec(text) ?? [];
  const shownHead = type + scrubKey(foldNamespace(namespace.replace(/\?[^,]*/, ''))) + id;
  if (head === text) return shownHead;
  const omitted = /[[,]\{"omitted":(\d+)\}\]$/.exec(text)?.[1];
  const data = parseJson(text.slice(head.length));
  if (!head || data === undefined) return `(${text.length} characters that are not a packet)`;
  if (!Array.isArray(data)) return shownHead + JSON.stringify(shapeOf(data, scrubKey));
  const name = /^[25]/.test(type) ? data.splice(0, 1).map((one) => shownEvent(one, scrubKey)) : [];
  const args = omitted ? [`<${omitted} characters>`] : (shapeOf(data, scrubKey) as unknown[]);
  return shownHead + JSON.stringify([...name, ...args]);
}

export const SOCKET_IO_FORMAT: MessageFormat = {
  // Heartbeats are Engine.IO's, and are not noted.
  isHeartbeat: () => false,
  outline,
  shapeOf: shapeOfPacket,
  // The tracker reports values without the protocol's fields.
  payloadOf: () => undefined,
};

// What the usual words in a message say of its part in an exchange.
import { isObject } from '../../redaction/shapes.ts';
import { wordsOf } from '../common/words.ts';
import type { Message } from './messages.ts';

const SUBSCRIBES = /^(sub|subscribe|subscription|watch|listen|observe|follow)$/;
const NEWS = /^(change|changed|update|updated|event|notification|patch|added|removed)$/;
const UNDER_WAY =
  /^(queued|pending|progress|started|processing|saving|storing|submitting|loading|working|running)$/;
const RECEIVED = /^(ack|acked|acknowledged|receipt|received|accepted)$/;

export function subscribes(name: string | undefined): boolean {
  return wordsOf(name).some((word) => SUBSCRIBES.test(word));
}

/** Whether it tells a subscriber of a change. That comes when the thing changes, if ever, so it is no reply. */
export function isNewsFor(request: string | undefined, reply: string | undefined): boolean {
  return NEWS.test(wordsOf(reply).at(-1) ?? '') && subscribes(request);
}

/** Whether it says only that the server has a message. Without an id, an `ack` is most often the whole reply. */
export function isReceipt({ name, id, value, refusal }: Message): boolean {
  if (refusal !== undefined) return false;
  const status = isObject(value) && typeof value.status === 'string' ? value.status : undefined;
  return [name, status]
    .map((text) => wordsOf(text).at(-1) ?? '')
    .some((word) => UNDER_WAY.test(word) || (id !== undefined && RECEIVED.test(word)));
}

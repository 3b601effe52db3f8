// Names an event, so that those of all visits are counted together.
import type { Meter } from '../../core/meter.ts';
import { foldIds } from '../http/routes.ts';

/** Stands for the joining of a namespace. Socket.IO reserves it, so no event has this name. */
export const CONNECT = 'connect';
/** As in `SAVE_ANSWER`. An app's messages may repeat such a name, so it must not be taken for one of their values. */
const CONSTANT = /(^[A-Z]+\b|\b[A-Z]+(?:_(?:[A-Z]+\d?|\d\d?))+\b)/;
const NUMBER = /(?<=[:/#.=-])\d+(?![a-z\d])/gi;
/** Letters and digits, mixed as in a room's code. */
const CODE = /(?<![a-z\d])(?=[a-z\d]*\d[a-z])[a-z\d]{6,}/gi;
const MAX_LENGTH = 300;

export function foldNamespace(namespace: string): string {
  return foldEvent(namespace).replace(CODE, ':id');
}

export function foldEvent(event: string): string {
  return foldIds(event.slice(0, MAX_LENGTH)).replace(NUMBER, ':id');
}

/** Such as `answer:save`, or `/stars rate` outside the main namespace. It holds no id, and none of the visit's values. */
export function nameOfEvent(meter: Pick<Meter, 'name'>, namespace: string, event: string): string {
  const scrub = (text: string): string => text && meter.name('event names', text);
  // `split` puts what the pattern has captured at the odd places.
  const parts = foldEvent(event)
    .split(CONSTANT)
    .map((part, index) => (index % 2 === 1 ? part : scrub(part)));
  return namespace === '/' ? parts.join('') : `${scrub(foldNamespace(namespace))} ${parts.join('')}`;
}

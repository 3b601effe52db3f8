// Names an event, so that those of all visits are counted together.
import type { Meter } from '../../core/meter.ts';
import { foldType, nameOfType, scrubPart } from '../websocket/names.ts';

/** Stands for the joining of a namespace. Socket.IO reserves it, so no event has this name. */
export const CONNECT = 'connect';
/** Letters and digits, mixed as in a room's code. */
const CODE = /(?<![a-z\d])(?=[a-z\d]*\d[a-z])[a-z\d]{6,}/gi;

export function foldNamespace(namespace: string): string {
  return foldType(namespace).replace(CODE, ':id');
}

/** Such as `answer:save`, or `/stars rate` outside the main namespace. It holds no id, and none of the visit's values. */
export function nameOfEvent(meter: Pick<Meter, 'name'>, namespace: string, event: string): string {
  const name = nameOfType(meter, event);
  return namespace === '/' ? name : `${scrubPart(meter, foldNamespace(namespace))} ${name}`;
}

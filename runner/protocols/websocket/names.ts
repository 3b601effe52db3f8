// Names a message by its type, so that those of all visits are counted together.
import type { Meter } from '../../core/meter.ts';
import { foldIds } from '../http/routes.ts';

/** As in `SAVE_ANSWER`. An app's messages may repeat such a name, so it must not be taken for one of their values. */
const CONSTANT = /(^[A-Z]+\b|\b[A-Z]+(?:_(?:[A-Z]+\d?|\d\d?))+\b)/;
const NUMBER = /(?<=[:/#.=-])\d+(?![a-z\d])/gi;
const MAX_LENGTH = 300;

export function foldType(type: string): string {
  return foldIds(type.slice(0, MAX_LENGTH)).replace(NUMBER, ':id');
}

/** Takes the visit's values out of a part of a name. */
export function scrubPart(meter: Pick<Meter, 'name'>, part: string): string {
  return part && meter.name('message types', part);
}

/** The type without ids and the visit's values. */
export function nameOfType(meter: Pick<Meter, 'name'>, type: string): string {
  // `split` puts what the pattern has captured at the odd places.
  const parts = foldType(type).split(CONSTANT);
  return parts.map((part, index) => (index % 2 === 1 ? part : scrubPart(meter, part))).join('');
}

/** A call's name in the results: its message's type, or else its socket's route. */
export function nameOfCall(meter: Pick<Meter, 'name'>, type: string | undefined, route: string): string {
  return type === undefined ? meter.name('sockets', route) : nameOfType(meter, type);
}

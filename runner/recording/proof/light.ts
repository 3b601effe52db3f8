// What is compared for light users, beyond what is for a replay. They send whatever their page does, also calls that no
// recording can hold, and a page that lacks layout or an API may leave something out. No I/O.
import { plural } from '../../core/format.ts';
import type { Note } from '../../core/notes.ts';
import { fieldsSentBy } from '../capture/fields.ts';
import { ofKind } from '../capture/notes.ts';
import type { CapturedVisit } from '../capture/types.ts';
import { writes } from '../../protocols/http/routes.ts';
import { effectsOf, type Sides } from './effects.ts';

/** Whether a step waits for a shorter call may be chance: a browser takes about that long to draw. */
const LONG_CALL_MS = 100;

/** How often a visit made each call to the app, but for HTTP's reads. */
function callsIn(notes: Note[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { noun, name, isOwn } of ofKind(notes, 'call')) {
    if (!isOwn || (noun === 'http' && !writes(name.split(' ', 1)[0] ?? ''))) continue;
    const title = noun === 'http' ? name : `the ${noun} ${name}`;
    counts.set(title, (counts.get(title) ?? 0) + 1);
  }
  return counts;
}

/** For visits that went to their ends. */
export function differingCalls(browsers: Note[][], light: Note[][]): string[] {
  if (browsers.length === 0 || light.length === 0) return [];
  const real = browsers.map(callsIn);
  const copied = light.map(callsIn);
  const names = new Set([...real, ...copied].flatMap((counts) => [...counts.keys()]));
  return [...names].flatMap((name) => {
    const sent = real.map((counts) => counts.get(name) ?? 0);
    const resent = copied.map((counts) => counts.get(name) ?? 0);
    const least = Math.min(...sent);
    const most = Math.max(...sent);
    if (most === 0) return resent.includes(0) ? [] : `every light user sent ${name}, and no browser did`;
    if (least > 0 && resent.includes(0)) return `every browser sent ${name}, and a light user did not`;
    const other = least === most ? resent.find((count) => count !== most) : undefined;
    return other === undefined
      ? []
      : `every browser sent ${name} ${plural(most, 'time')}, and a light user ${other}`;
  });
}

/** The calls that took long, and that began and ended within a step. */
function awaitedIn(notes: Note[]): Set<string> {
  const calls = ofKind(notes, 'call').filter(({ isOwn, from, to }) => isOwn && to - from > LONG_CALL_MS);
  const awaited = ofKind(notes, 'step').flatMap((step) =>
    calls.flatMap(({ name, from, to }) =>
      from >= step.from && to <= step.to ? `${name} in the step "${step.name}"` : [],
    ),
  );
  return new Set(awaited);
}

/** A light user may take an element for hidden, or for shown, and so go on while a browser waits for the server. */
export function skippedWaits(browsers: Note[][], light: Note[][]): string[] {
  const [first = [], ...others] = browsers.map(awaitedIn);
  const outlasts = (notes: Note[], wait: string): boolean =>
    ofKind(notes, 'step').some((step) =>
      ofKind(notes, 'call').some(
        ({ name, from, to }) =>
          `${name} in the step "${step.name}"` === wait &&
          from >= step.from &&
          from <= step.to &&
          to > step.to + LONG_CALL_MS / 2,
      ),
    );
  return [...first]
    .filter(
      (wait) => others.every((waits) => waits.has(wait)) && light.every((notes) => outlasts(notes, wait)),
    )
    .map((wait) => `every browser waited for ${wait}, and no light user did`);
}

/** The fields of a visit's writes that have a value. */
function filledIn(visit: CapturedVisit): Set<string> {
  const fields = effectsOf(visit).flatMap(({ name, writes: isWrite, event }) =>
    (isWrite ? fieldsSentBy(event) : []).flatMap(({ where, value }) =>
      value === '' || value === null || where.startsWith('headers') ? [] : `${where} in ${name}`,
    ),
  );
  return new Set(fields);
}

/** For visits that went to their ends. Only what every light user lacks counts, since one may have taken a rare branch. */
export function missingFields({ browsers, replays: light }: Sides): string[] {
  const [first = [], ...others] = browsers.map(filledIn);
  const copied = light.map(filledIn);
  const isMissing = (field: string): boolean =>
    copied.length > 0 &&
    others.every((fields) => fields.has(field)) &&
    copied.every((fields) => !fields.has(field));
  return [...first]
    .filter(isMissing)
    .map((field) => `every browser sent a value for ${field}, and no light user did`);
}

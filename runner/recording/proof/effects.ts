// What a visit asked of the app, in a form that is the same for a browser and a replay.
import { getOrCreate } from '../../core/maps.ts';
import { writes } from '../../protocols/http/routes.ts';
import { eventsOf, type CapturedEvent, type CapturedVisit } from '../capture/types.ts';

export interface Effect {
  /** Such as `POST /p/:id/save` or `method answers.save`. */
  name: string;
  /** It may change what the app stores. */
  writes: boolean;
  event: Extract<CapturedEvent, { name: string }>;
  visit: CapturedVisit;
}

export interface Sides {
  browsers: CapturedVisit[];
  replays: CapturedVisit[];
}

/** In their order. Files are left out, since which of them a page fetches depends on its cache. */
export function effectsOf(visit: CapturedVisit): Effect[] {
  return eventsOf(visit).flatMap((event): Effect[] => {
    if (event.kind === 'request' || event.kind === 'page') {
      const name = event.operation === undefined ? event.name : `${event.name} (${event.operation})`;
      return [{ name, writes: writes(event.method), event, visit }];
    }
    if (event.kind === 'open')
      return [{ name: `a connection to ${event.name}`, writes: false, event, visit }];
    if (event.kind === 'send') return [{ name: `the message ${event.name}`, writes: true, event, visit }];
    if (event.kind !== 'method' && event.kind !== 'subscription') return [];
    return [{ name: `${event.kind} ${event.name}`, writes: event.kind === 'method', event, visit }];
  });
}

export function byName(visit: CapturedVisit): Map<string, Effect[]> {
  const named = new Map<string, Effect[]>();
  for (const effect of effectsOf(visit)) getOrCreate(named, effect.name, () => []).push(effect);
  return named;
}

export function hasLeft(visit: CapturedVisit): boolean {
  return eventsOf(visit).some(({ kind }) => kind === 'leave');
}

/**
 * Each effect of a replay, with those of the browsers that it stands for. Where all browsers did a thing equally often,
 * the nth stands for their nth. Otherwise it stands for all of that name.
 */
export function counterparts({ browsers, replays }: Sides): { copy: Effect; originals: Effect[] }[] {
  const real = browsers.map(byName);
  return replays.flatMap((replay) =>
    [...byName(replay)].flatMap(([name, copies]) => {
      const lists = real.map((named) => named.get(name) ?? []).filter(({ length }) => length > 0);
      const isRegular = lists.every(({ length }) => length === lists[0]?.length && length >= copies.length);
      return copies.map((copy, nth) => ({
        copy,
        originals: isRegular ? lists.flatMap((list) => list[nth] ?? []) : lists.flat(),
      }));
    }),
  );
}

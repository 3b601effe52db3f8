// Finds the per-person codes in paths that do not look like ids, which make one route read as another in each visit.
import { getOrCreate } from '../../core/maps.ts';
import { eventsOf, type CapturedEvent, type CapturedVisit } from './types.ts';

const MIN_VISITS = 3;
const ID = ':id';
/** Unlike a page's name such as `Round2`, it has a letter after a digit. */
const CODE = /^(?=.*\d[a-z])[\w-]{5,}$/i;

type Addressed = Extract<CapturedEvent, { path: string[] }>;

function addressedIn(visit: CapturedVisit): Addressed[] {
  return eventsOf(visit).filter((event) => 'path' in event);
}

/** The segments of each route that the visit went to, or was sent to. Files are left out. */
function routesOf(visit: CapturedVisit): string[][] {
  return addressedIn(visit)
    .flatMap((event) =>
      event.kind === 'asset' ? [] : [event.name, ('landing' in event && event.landing) || ''],
    )
    .map((route) => route.split('/').slice(1));
}

/**
 * A code stands where other visits have another one, in a route that is otherwise the same. It is one visit's own, or
 * else looks like a code, as a group's may.
 */
function findCodes(visits: CapturedVisit[]): Set<string> {
  const routes = visits.map(routesOf);
  const owners = new Map<string, number>();
  for (const segment of routes.flatMap((own) => [...new Set(own.flat())]))
    owners.set(segment, (owners.get(segment) ?? 0) + 1);
  const isCandidate = (segment: string): boolean => {
    const count = owners.get(segment) ?? 0;
    return segment !== ID && count < visits.length && (count === 1 || CODE.test(segment));
  };
  const patternOf = (route: string[]): string[] =>
    route.map((segment) => (isCandidate(segment) ? ID : segment));
  const users = new Map<string, Set<number>>();
  routes.forEach((own, visit) => {
    for (const route of own) getOrCreate(users, patternOf(route).join('/'), () => new Set()).add(visit);
  });
  const patterns = [...users]
    .filter(([, { size }]) => size >= Math.min(MIN_VISITS, visits.length))
    .map(([pattern]) => pattern.split('/'));
  // Where the others have a code, a word that not everybody has is one too.
  const fits = (route: string[], pattern: string[]): boolean =>
    route.length === pattern.length &&
    route.every(
      (segment, at) =>
        segment === pattern[at] || (pattern[at] === ID && (owners.get(segment) ?? 0) <= visits.length / 2),
    );
  const codes = routes.flat().flatMap((route) => {
    const pattern = patterns.find((one) => one.includes(ID) && fits(route, one));
    return route.filter((_, at) => pattern?.[at] === ID);
  });
  return new Set(codes);
}

/** Renames the visits' requests and sockets, so that the same route has the same name in all. */
export function foldCodes(visits: CapturedVisit[]): void {
  const codes = visits.length > 1 ? findCodes(visits) : new Set<string>();
  const fold = (route: string): string =>
    route.replace(/(?<=\/)[^/ ,]+/g, (segment) => (codes.has(segment) ? ID : segment));
  for (const visit of visits) {
    visit.omissions = visit.omissions.map(fold);
    visit.flaws = visit.flaws.map(fold);
  }
  for (const event of visits.flatMap(addressedIn)) {
    event.name = fold(event.name);
    event.key = fold(event.key);
    if ('landing' in event && event.landing) event.landing = fold(event.landing);
  }
}

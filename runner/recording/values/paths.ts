// Finds per-person codes in paths that do not look like ids. They make one request read as another route in each visit.
import { writes } from '../../protocols/http/routes.ts';
import { getOrCreate } from '../../core/maps.ts';
import { allEvents, type CapturedVisit } from '../capture/types.ts';

const MIN_VISITS = 3;

/** One segment of a route, over the requests that differ only there. */
interface Segment {
  names: Set<string>;
  /** By the segment's text: the visits that had it. */
  visits: Map<string, Set<CapturedVisit>>;
}

/** The writes that no two visits sent to the same path, as routes with a `*` where they differed. */
export function personalPaths(visits: CapturedVisit[]): string[] {
  const segments = new Map<string, Segment>();
  for (const visit of visits) {
    for (const event of allEvents([...visit.login, ...visit.events])) {
      if (!('path' in event) || !writes(event.method)) continue;
      const parts = event.name.split('/');
      for (const [at, segment] of event.path.entries()) {
        const route = parts.map((part, index) => (index === at ? '*' : part)).join('/');
        const seen = getOrCreate(segments, route, (): Segment => ({ names: new Set(), visits: new Map() }));
        seen.names.add(event.name);
        getOrCreate(seen.visits, segment, () => new Set()).add(visit);
      }
    }
  }
  return [...segments].flatMap(([route, seen]) => {
    const owners = [...seen.visits.values()];
    const count = new Set(owners.flatMap((some) => [...some])).size;
    const isPersonal = count >= MIN_VISITS && owners.every(({ size }) => size === 1);
    return isPersonal && seen.names.size > 1 ? route : [];
  });
}

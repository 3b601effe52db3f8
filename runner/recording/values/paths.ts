// Codes in a path that do not look like ids. They make one request read as another route in each visit.
import { writes } from '../../protocols/http/routes.ts';
import { entry } from '../../core/maps.ts';
import { allEvents, type Capture } from '../capture/types.ts';

const LEAST_VISITS = 3;

interface Place {
  names: Set<string>;
  /** By what stood there: the visits that had it. */
  visits: Map<string, Set<Capture>>;
}

/** The writes that no two visits sent to the same path, as routes with a `*` where they differed. */
export function personalPaths(visits: Capture[]): string[] {
  const places = new Map<string, Place>();
  for (const visit of visits) {
    for (const event of allEvents([...visit.login, ...visit.events])) {
      if (!('path' in event) || !writes(event.method)) continue;
      const parts = event.name.split('/');
      for (const [at, segment] of event.path.entries()) {
        const route = parts.map((part, index) => (index === at ? '*' : part)).join('/');
        const place = entry(places, route, (): Place => ({ names: new Set(), visits: new Map() }));
        place.names.add(event.name);
        entry(place.visits, segment, () => new Set()).add(visit);
      }
    }
  }
  return [...places].flatMap(([route, place]) => {
    const owners = [...place.visits.values()];
    const count = new Set(owners.flatMap((some) => [...some])).size;
    const isPersonal = count >= LEAST_VISITS && owners.every(({ size }) => size === 1);
    return isPersonal && place.names.size > 1 ? route : [];
  });
}

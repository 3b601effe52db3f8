// Finds where the app chose the visits' ways. A replay chooses its branches by chance, and so would take the wrong one.
import { allNodes, is, type AlignedNode } from './capture/align.ts';
import { eventsOf, type CapturedRequest, type CapturedVisit } from './capture/types.ts';
import type { BranchConditions } from './values/conditions.ts';

/** The page that the visit asked for next. */
function nextPage(visit: CapturedVisit, request: CapturedRequest): string | undefined {
  const events = eventsOf(visit);
  const pages = events
    .slice(events.indexOf(request) + 1)
    .filter((event) => 'isDocument' in event && event.isDocument);
  return (pages[0] as CapturedRequest | undefined)?.name;
}

function forkAt(
  { first, seen }: AlignedNode<CapturedRequest>,
  conditions: BranchConditions,
): string | undefined {
  const ways = [...seen].map(([visit, request]) => ({
    visit,
    landing: (request.landing ?? request.name).replace(/^\w+ /, ''),
    next: nextPage(visit, request),
  }));
  for (const { landing } of ways) {
    const some = ways.filter((way) => way.landing === landing);
    const others = ways.filter((way) => way.landing !== landing);
    const goOnAlike = others.some((other) => some.some(({ next }) => next === other.next));
    if (others.length === 0 || goOnAlike) continue;
    if (conditions.of(new Set(some.map(({ visit }) => visit)), new Set(seen.keys())).isExact) continue;
    return `${first.name} led ${some.length} of ${ways.length} browsers to ${landing} and others to ${others[0]?.landing}, as a lobby or a random assignment does, and a replay cannot choose its way by that`;
  }
  return undefined;
}

/** A clause for the first request after which the visits went different ways. The later ones follow from it. */
export function forksIn(nodes: AlignedNode[], conditions: BranchConditions): string[] {
  const pages = allNodes(nodes)
    .filter((node) => is(node, 'request', 'page'))
    .filter(({ first }) => first.isDocument);
  return pages.flatMap((node) => forkAt(node, conditions) ?? []).slice(0, 1);
}

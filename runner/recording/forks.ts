// Finds where the app chose the visits' ways. A replay chooses its branches by chance, and so would take the wrong one.
import { writes } from '../protocols/http/routes.ts';
import { allNodes, is, visitsOf, type AlignedNode, type Visits } from './capture/align.ts';
import { eventsOf, type CapturedRequest, type CapturedVisit } from './capture/types.ts';
import { hasLeft } from './proof/effects.ts';
import type { BranchConditions } from './values/conditions.ts';
import type { ReplayScope } from './values/scope.ts';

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

/** The calls that only some visits made, where something that the app had given them tells those from the rest. */
function assignedCalls(nodes: AlignedNode[], among: Visits, scope: ReplayScope): string[] {
  return nodes.flatMap((node) => {
    if (is(node, 'step')) return assignedCalls(node.children, among, scope);
    const mayStore = is(node, 'method', 'send') || (is(node, 'request', 'page') && writes(node.first.method));
    const stayed = [...among].filter((visit) => node.seen.has(visit) || !hasLeft(visit));
    if (!mayStore || node.seen.size === stayed.length) return [];
    if (scope.conditions.of(visitsOf(node), new Set(stayed)).isExact) return [];
    const { name } = node.first;
    const times = stayed.map((visit) => ({ visit, at: node.seen.get(visit)?.at ?? Infinity }));
    if (!scope.assignments.decided(visitsOf(node), times, name.split(' ').at(-1))) return [];
    return `the app had ${node.seen.size} of ${stayed.length} browsers send ${name}, as a random assignment does, and a replay cannot choose its way by that`;
  });
}

/** A clause for the first place at which the visits went different ways. The later ones follow from it. */
export function forksIn(nodes: AlignedNode[], scope: ReplayScope): string[] {
  const pages = allNodes(nodes)
    .filter((node) => is(node, 'request', 'page'))
    .filter(({ first }) => first.isDocument);
  const redirects = pages.flatMap((node) => forkAt(node, scope.conditions) ?? []);
  return (redirects.length > 0 ? redirects : assignedCalls(nodes, new Set(scope.visits), scope)).slice(0, 1);
}

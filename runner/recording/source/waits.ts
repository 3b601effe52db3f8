// Which calls waited for which. A call counts as awaited before the first thing that no visit began until it was done.
import { is, isInstant, type AlignedNode } from '../capture/align.ts';
import { SKEW_MS } from '../capture/types.ts';

/** Where a node begins, or where a step ends. */
export interface WaitPoint {
  node: AlignedNode;
  edge: 'at' | 'doneAt';
}

/** Calls that go out together and end this close together are written as one wait. */
const TOGETHER_MS = 100;

function pointsOf(nodes: AlignedNode[]): WaitPoint[] {
  return nodes.flatMap((node): WaitPoint[] => [
    { node, edge: 'at' },
    ...(is(node, 'step') ? [...pointsOf(node.children), { node, edge: 'doneAt' as const }] : []),
  ]);
}

function wasDone(action: AlignedNode, { node, edge }: WaitPoint): boolean {
  const slackMs = is(node, 'step', 'think') ? SKEW_MS : 0;
  return [...action.seen].every(
    ([visit, { doneAt }]) => doneAt <= (node.seen.get(visit)?.[edge] ?? Infinity) + slackMs,
  );
}

/** For each call or request, the point after which it is awaited. It has none if the user went on without it. */
export function findWaits(nodes: AlignedNode[]): Map<AlignedNode, WaitPoint> {
  const points = pointsOf(nodes);
  const waits = new Map<AlignedNode, WaitPoint>();
  points.forEach(({ node: action }, index) => {
    if (is(action, 'step', 'think') || isInstant(action)) return;
    if ([...action.seen.values()].some(({ doneAt }) => doneAt === Infinity)) return;
    // What a document asks for may start before it has ended, but never without it. Nor is a socket used before it is open.
    const isFirst =
      is(action, 'leave', 'open', 'receive') || ('isDocument' in action.first && action.first.isDocument);
    for (let last = index; last < points.length; last++) {
      const next = points[last + 1];
      // A call must be awaited before a disconnect, which would cut it off and fail the visit.
      if (!next || isFirst || is(next.node, 'disconnect', 'close') || wasDone(action, next)) {
        waits.set(action, points[last] as WaitPoint);
        return;
      }
      if (is(next.node, 'think')) return;
    }
  });
  joinBursts(points, waits);
  return waits;
}

/** Whether the action ended soon after one of the others, or before, in at least half of the visits. */
function endsWith(action: AlignedNode, others: AlignedNode[]): boolean {
  const close = [...action.seen].filter(([visit, { doneAt }]) =>
    others.some((other) => doneAt <= (other.seen.get(visit)?.doneAt ?? -Infinity) + TOGETHER_MS),
  );
  return close.length >= action.seen.size / 2;
}

/** A page opens with a burst of subscriptions. They are awaited together, even if one ended a moment after the others. */
function joinBursts(points: WaitPoint[], waits: Map<AlignedNode, WaitPoint>): void {
  let burst: AlignedNode[] = [];
  for (const point of points) {
    const { node } = point;
    burst = is(node, 'method', 'subscription') ? [...burst, node] : [];
    const awaited = burst.filter((one) => waits.get(one) === point);
    if (awaited.length === 0) continue;
    for (const one of burst) if (endsWith(one, awaited)) waits.set(one, point);
    burst = [];
  }
}

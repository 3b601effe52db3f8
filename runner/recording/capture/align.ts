// Lays several visits side by side, so that each thing they did is one node.
import type { CapturedVisit, CapturedEvent, CapturedSend, CapturedStep } from './types.ts';

export interface AlignedNode<Kind extends CapturedEvent = CapturedEvent> {
  /** One visit's event. The others have the same key, kind and name. */
  first: Kind;
  /** The visits that did this, each with its own event. */
  seen: Map<CapturedVisit, Kind>;
  children: AlignedNode[];
}

export type Visits = ReadonlySet<CapturedVisit>;

export function visitsOf({ seen }: AlignedNode): Visits {
  return new Set(seen.keys());
}

export function isSubset(some: Visits, all: Visits): boolean {
  return [...some].every((visit) => all.has(visit));
}

export function areSame(a: Visits, b: Visits): boolean {
  return a.size === b.size && isSubset(a, b);
}

export function is<Kind extends CapturedEvent['kind']>(
  node: AlignedNode,
  ...kinds: Kind[]
): node is AlignedNode<CapturedEvent & { kind: Kind }> {
  return (kinds as string[]).includes(node.first.kind);
}

/** Whether every visit got a reply to the message, so that a replay sends it as a call. */
export function isAnswered({ seen }: AlignedNode<CapturedSend>): boolean {
  return [...seen.values()].every(({ resultAt }) => resultAt !== undefined);
}

/** Whether a replay does it at once, with nothing to await. */
export function isInstant(node: AlignedNode): boolean {
  return is(node, 'stop', 'close') || (is(node, 'send') && !isAnswered(node));
}

export function allNodes(nodes: AlignedNode[]): AlignedNode[] {
  return nodes.flatMap((node) => [node, ...allNodes(node.children)]);
}

/** Adds a visit's events to the nodes, by the longest common subsequence. Matches come as early as they can, so a longer loop differs only at its end. */
function merge(nodes: AlignedNode[], visit: CapturedVisit, events: CapturedEvent[]): AlignedNode[] {
  const width = events.length + 1;
  const lengths = new Uint16Array((nodes.length + 1) * width);
  const common = (node: number, event: number): number => lengths[node * width + event] ?? 0;
  // A visit leaves where its own events end, not where another left.
  const matches = (node: number, event: number): boolean =>
    nodes[node]?.first.key === events[event]?.key && events[event]?.kind !== 'leave';
  for (let node = nodes.length - 1; node >= 0; node--) {
    for (let event = events.length - 1; event >= 0; event--) {
      lengths[node * width + event] = matches(node, event)
        ? common(node + 1, event + 1) + 1
        : Math.max(common(node + 1, event), common(node, event + 1));
    }
  }
  const merged: AlignedNode[] = [];
  let at = 0;
  let next = 0;
  while (at < nodes.length || next < events.length) {
    const node = nodes[at];
    const event = events[next];
    if (node && event && node.first.key === event.key) {
      node.seen.set(visit, event);
      merged.push(node);
      at++;
      next++;
    } else if (node && (!event || (event.kind !== 'leave' && common(at + 1, next) >= common(at, next + 1)))) {
      merged.push(node);
      at++;
    } else if (event) {
      merged.push({ first: event, seen: new Map([[visit, event]]), children: [] });
      next++;
    }
  }
  return merged;
}

function alignLevel(lists: [CapturedVisit, CapturedEvent[]][]): AlignedNode[] {
  const longestFirst = lists.toSorted(([, a], [, b]) => b.length - a.length);
  const nodes = longestFirst.reduce<AlignedNode[]>(
    (sofar, [visit, events]) => merge(sofar, visit, events),
    [],
  );
  for (const node of nodes) {
    if (is(node, 'step'))
      node.children = alignLevel(
        [...node.seen].map(([visit, step]: [CapturedVisit, CapturedStep]) => [visit, step.events]),
      );
  }
  return nodes;
}

/**
 * A request that races with its neighbour, or with the end of a step, lands in two places, each of which some visits
 * lack. That is no branch: the two become one, where most visits had it.
 */
function settleRaces(top: AlignedNode[], visits: number): void {
  const positions: { node: AlignedNode; siblings: AlignedNode[]; outOf: number; pauses: number }[] = [];
  let pauses = 0;
  const walk = (siblings: AlignedNode[], outOf: number): void => {
    for (const node of siblings) {
      if (is(node, 'think')) pauses++;
      else if (is(node, 'step')) walk(node.children, node.seen.size);
      else if (!is(node, 'leave')) positions.push({ node, siblings, outOf, pauses });
    }
  };
  walk(top, visits);
  const isPartial = ({ node, outOf }: (typeof positions)[number]): boolean =>
    node.seen.size > 0 && node.seen.size < outOf;
  positions.forEach((one, index) => {
    for (const other of isPartial(one) ? positions.slice(index + 1) : []) {
      if (other.pauses > one.pauses + 1 || !isPartial(one)) break;
      if (other.node.first.key !== one.node.first.key || !isPartial(other)) continue;
      if ([...other.node.seen.keys()].some((visit) => one.node.seen.has(visit))) continue;
      const kept = other.node.seen.size > one.node.seen.size ? other : one;
      const moved = kept === one ? other : one;
      for (const [visit, event] of moved.node.seen) kept.node.seen.set(visit, event);
      moved.node.seen.clear();
      moved.siblings.splice(moved.siblings.indexOf(moved.node), 1);
    }
  });
}

/** A call connects by itself, so `connect` is written only where none follows. */
function dropConnects(nodes: AlignedNode[]): AlignedNode[] {
  const flat = allNodes(nodes);
  const isNeeded = (connect: AlignedNode): boolean => {
    const next = flat.slice(flat.indexOf(connect) + 1).find((node) => !is(node, 'asset', 'request', 'step'));
    return !(next && is(next, 'method', 'subscription') && isSubset(visitsOf(connect), visitsOf(next)));
  };
  const prune = (some: AlignedNode[]): AlignedNode[] =>
    some
      .filter((node) => !is(node, 'connect') || isNeeded(node))
      .map((node) => Object.assign(node, { children: prune(node.children) }));
  return prune(nodes);
}

/** A push that only some of the visits got there depends on chance or on other people, so no replay may wait for it. */
function dropStrayPushes(nodes: AlignedNode[], visits: number): AlignedNode[] {
  const kept: AlignedNode[] = [];
  for (const node of nodes) {
    const cause = kept.findLast((one) => !is(one, 'asset', 'think', 'close'));
    const followsCause = cause?.seen.size === node.seen.size && isSubset(visitsOf(node), visitsOf(cause));
    if (is(node, 'receive') && node.seen.size < visits && !followsCause) continue;
    node.children = dropStrayPushes(node.children, node.seen.size);
    kept.push(node);
  }
  return kept;
}

export function align(visits: CapturedVisit[], part: 'login' | 'events'): AlignedNode[] {
  const nodes = alignLevel(visits.map((visit) => [visit, visit[part]]));
  settleRaces(nodes, visits.length);
  return dropConnects(dropStrayPushes(nodes, visits.length));
}

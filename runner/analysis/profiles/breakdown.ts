// Turns a `.cpuprofile` into times by owner and by function, and a tree small enough for a report.
import type { ProfileFrame, FunctionTime, Owner, OwnerTime, Profile } from '../../core/probes.ts';
import type { CpuProfile, ProfileNode } from './cpu-profile.ts';
import { jsonShares, type SourceLines } from './json.ts';
import { locationOf, ownerOf, OWNERS } from './owners.ts';

export type Breakdown = Pick<Profile, 'durationMs' | 'busyMs' | 'owners' | 'functions' | 'tree'>;

/** Enough that a function which is left out, and so counts as zero in a difference, took next to no time. */
const KEPT_FUNCTIONS = 300;
const KEPT_FRAMES = 600;
const MAX_NAME = 120;

const round = (ms: number): number => Math.round(ms * 10) / 10;
const largestFirst = (a: { ms: number }, b: { ms: number }): number => b.ms - a.ms;

/** Each sample stands for the time until the next. V8 may deliver them out of order. */
function ownTimes({ samples, timeDeltas, startTime, endTime }: CpuProfile): {
  byNode: Map<number, number>;
  durationMs: number;
} {
  let at = startTime;
  const timed = samples
    .map((node, index) => {
      at += timeDeltas[index] ?? 0;
      return { node, at };
    })
    .sort((a, b) => a.at - b.at);
  const byNode = new Map<number, number>();
  let durationMs = 0;
  // The first sample is the profiler's own start, and the wait for the second is what starting cost.
  for (const [index, { node, at }] of timed.entries()) {
    if (index === 0) continue;
    const ms = Math.max(0, (timed[index + 1]?.at ?? endTime) - at) / 1000;
    byNode.set(node, (byNode.get(node) ?? 0) + ms);
    durationMs += ms;
  }
  return { byNode, durationMs };
}

function addTo<Timed extends { ms: number }>(rows: Map<string, Timed>, row: Timed): void {
  const key = JSON.stringify({ ...row, ms: 0 });
  rows.set(key, { ...row, ms: row.ms + (rows.get(key)?.ms ?? 0) });
}

function ranked<Timed extends { ms: number }>(rows: Map<string, Timed>): Timed[] {
  return [...rows.values()]
    .map((row) => ({ ...row, ms: round(row.ms) }))
    .filter(({ ms }) => ms > 0)
    .sort(largestFirst);
}

function pruned(root: ProfileFrame): ProfileFrame {
  const times: number[] = [];
  const collect = ({ ms, children }: ProfileFrame): void => {
    times.push(ms);
    children.forEach(collect);
  };
  collect(root);
  const tooSmallMs = times.sort((a, b) => b - a)[KEPT_FRAMES] ?? 0;
  const prune = (frame: ProfileFrame): ProfileFrame => ({
    ...frame,
    ms: round(frame.ms),
    children: frame.children
      .filter(({ ms }) => ms > tooSmallMs)
      .sort(largestFirst)
      .map(prune),
  });
  return prune(root);
}

export function breakDown(profile: CpuProfile, sources: SourceLines = {}): Breakdown {
  const { byNode, durationMs } = ownTimes(profile);
  const nodes = new Map(profile.nodes.map((node) => [node.id, node]));
  const owners = new Map<string, OwnerTime>();
  const functions = new Map<string, FunctionTime>();
  const charge = (time: FunctionTime): void => {
    addTo(owners, { ...time.owner, ms: time.ms });
    addTo(functions, time);
  };
  const callees = ({ children = [] }: ProfileNode, caller: Owner): ProfileFrame[] =>
    children
      .flatMap((id) => nodes.get(id) ?? [])
      .filter(({ callFrame }) => callFrame.functionName !== '(idle)')
      .map((node) => frameOf(node, caller));
  const total = (frames: ProfileFrame[]): number => frames.reduce((sum, { ms }) => sum + ms, 0);

  function frameOf(node: ProfileNode, caller: Owner): ProfileFrame {
    const name = node.callFrame.functionName.slice(0, MAX_NAME) || '(anonymous)';
    const owner = ownerOf(node.callFrame, caller);
    const location = locationOf(node.callFrame);
    const ownMs = byNode.get(node.id) ?? 0;
    const json = [...jsonShares(node, sources)].map(([call, share]): FunctionTime => ({
      name: `${call} in ${name}`,
      location,
      owner: OWNERS.json,
      ms: ownMs * share,
    }));
    const jsonFrames = json.map((time) => ({ ...time, children: [] }));
    json.forEach(charge);
    charge({ name, location, owner, ms: ownMs - total(jsonFrames) });
    const called = callees(node, owner);
    return { name, location, owner, ms: ownMs + total(called), children: [...called, ...jsonFrames] };
  }

  const children = profile.nodes[0] ? callees(profile.nodes[0], OWNERS.unknown) : [];
  const busyMs = total(children);
  return {
    durationMs: round(durationMs),
    busyMs: round(busyMs),
    owners: ranked(owners),
    functions: ranked(functions).slice(0, KEPT_FUNCTIONS),
    tree: pruned({ name: 'all', location: '', owner: OWNERS.node, ms: busyMs, children }),
  };
}

import { getOrCreate } from '../../core/maps.ts';
import type { ProcessInfo, ProcessTable } from './processes.ts';

function total({ cpuMs, childrenCpuMs }: ProcessInfo): number {
  return cpuMs + childrenCpuMs;
}

/** Follows the CPU time of some processes and all their descendants, including those that have come and gone. */
export class ProcessTree {
  members: ProcessTable = new Map();
  /** What each member used itself, in the last update. */
  readonly ownMs = new Map<number, number>();
  private readonly parentsOfExcluded = new Set<number>();
  /** By ancestor's pid: time of exited children that was already counted, but is not yet in the ancestor's own entry. */
  private overdue = new Map<number, number>();

  /**
   * The CPU time used since the last call. A process counts from when it is first seen, or from its birth if it was
   * born into the tree. Nothing under `excluded` counts.
   */
  update(table: ProcessTable, roots: number[], excluded: number[] = []): number {
    const before = this.members;
    const earlier = (process: ProcessInfo): ProcessInfo | undefined => {
      const known = before.get(process.pid);
      return known?.startedAt === process.startedAt ? known : undefined;
    };
    const children = new Map<number, ProcessInfo[]>();
    for (const process of table.values()) getOrCreate(children, process.parent, () => []).push(process);

    const members: ProcessTable = new Map();
    const newborn = new Set<number>();
    const admit = (process: ProcessInfo, parentWasKnown: boolean): void => {
      if (members.has(process.pid) || excluded.includes(process.pid)) return;
      members.set(process.pid, process);
      if (parentWasKnown && !earlier(process)) newborn.add(process.pid);
      for (const child of children.get(process.pid) ?? [])
        admit(child, parentWasKnown || earlier(process) !== undefined);
    };
    // Those seen before stay members, even when their parent has gone and init has taken them.
    for (const process of table.values()) if (earlier(process)) admit(process, false);
    for (const process of roots.flatMap((root) => table.get(root) ?? [])) admit(process, false);

    // The time of a child that has gone turns up again in an ancestor's; what was counted of it must not count twice.
    const counted = new Map<number, number>();
    const survives = (process: ProcessInfo): boolean =>
      members.get(process.pid)?.startedAt === process.startedAt;
    for (const gone of [...before.values()].filter((process) => !survives(process))) {
      let ancestor = before.get(gone.parent);
      while (ancestor && !survives(ancestor)) ancestor = before.get(ancestor.parent);
      if (ancestor) counted.set(ancestor.pid, (counted.get(ancestor.pid) ?? 0) + total(gone));
    }

    let usedMs = 0;
    const overdue = new Map<number, number>();
    this.ownMs.clear();
    for (const process of members.values()) {
      const known = earlier(process);
      if (known || newborn.has(process.pid)) this.ownMs.set(process.pid, process.cpuMs - (known?.cpuMs ?? 0));
      if (newborn.has(process.pid)) usedMs += total(process);
      if (!known) continue;
      // A table is not read in one instant, so that time may come one update late. A parent that does not wait gets none.
      const late = this.overdue.get(process.pid) ?? 0;
      const inherited = Math.max(0, process.childrenCpuMs - known.childrenCpuMs - late);
      const reaped = inherited - (counted.get(process.pid) ?? 0);
      if (reaped < 0) overdue.set(process.pid, -reaped);
      // A parent of excluded processes inherits their time when they exit.
      const reapsOthers = this.parentsOfExcluded.has(process.pid);
      usedMs += process.cpuMs - known.cpuMs + (reapsOthers ? 0 : Math.max(0, reaped));
    }
    for (const pid of excluded) this.parentsOfExcluded.add(table.get(pid)?.parent ?? 0);
    this.members = members;
    this.overdue = overdue;
    return usedMs;
  }
}

// Reads processes' CPU time and memory: from /proc on Linux, through pidusage elsewhere.
import { readdirSync, readFileSync } from 'node:fs';
import type { Status } from 'pidusage';

export interface ProcessInfo {
  pid: number;
  parent: number;
  /** Tells a process from a later one with the same pid. */
  startedAt: number;
  cpuMs: number;
  /** Of the children that have exited and that it has waited for. Only Linux tells. */
  childrenCpuMs: number;
  memory: number;
}

export type ProcessTable = Map<number, ProcessInfo>;

/** Linux reports CPU in hundredths of a second on every architecture that Node runs on. */
const TICK_MS = 10;

export function readText(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

export function allPids(): number[] {
  return readdirSync('/proc').map(Number).filter(Boolean);
}

let pageBytes: number | undefined;

function pageSize(): number {
  pageBytes ??= 1024 * Number(/KernelPageSize:\s*(\d+)/.exec(readText('/proc/self/smaps') ?? '')?.[1] ?? 4);
  return pageBytes;
}

function readStat(pid: number): ProcessInfo | undefined {
  const stat = readText(`/proc/${pid}/stat`);
  if (!stat) return undefined;
  // The name before the fields may hold spaces and brackets. Numbers below are those of proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 22);
  const field = (number: number): number => Number(fields[number - 3]);
  return {
    pid,
    parent: field(4),
    startedAt: field(22),
    cpuMs: (field(14) + field(15)) * TICK_MS,
    childrenCpuMs: (field(16) + field(17)) * TICK_MS,
    memory: field(24) * pageSize(),
  };
}

/** Reads process tables. A process found to belong to nothing of interest is not read again while it lives. */
export class ProcessReader {
  private strangers = new Set<number>();

  /** At least the trees under `roots`, less the strangers. */
  read(roots: number[]): Promise<ProcessTable> {
    if (process.platform !== 'linux') return readElsewhere(roots);
    const pids = allPids();
    const isNewRoot = roots.some((root) => this.strangers.has(root));
    this.strangers = new Set(isNewRoot ? [] : pids.filter((pid) => this.strangers.has(pid)));
    const known = pids.filter((pid) => !this.strangers.has(pid)).flatMap((pid) => readStat(pid) ?? []);
    return Promise.resolve(new Map(known.map((info) => [info.pid, info])));
  }

  ignore(pids: number[]): void {
    for (const pid of pids) this.strangers.add(pid);
  }
}

async function readElsewhere(roots: number[]): Promise<ProcessTable> {
  const [{ default: pidtree }, { default: pidusage }] = await Promise.all([
    import('pidtree'),
    import('pidusage'),
  ]);
  const trees = await Promise.all(roots.map((root) => pidtree(root, { root: true }).catch(() => [])));
  const pids = trees.flat();
  const usages: Record<string, Status> = pids.length > 0 ? await pidusage(pids).catch(() => ({})) : {};
  pidusage.clear();
  return new Map(
    Object.values(usages)
      .filter(Boolean)
      .map(({ pid, ppid, ctime, memory }) => [
        pid,
        { pid, parent: ppid, startedAt: 0, cpuMs: ctime, childrenCpuMs: 0, memory },
      ]),
  );
}

/** What a process holds alone. A browser's processes share most of what is resident, which a sum would repeat. */
export function privateMemory({ pid, memory }: ProcessInfo): number {
  const [, resident, shared] = readText(`/proc/${pid}/statm`)?.split(' ') ?? [];
  return shared === undefined ? memory : (Number(resident) - Number(shared)) * pageSize();
}

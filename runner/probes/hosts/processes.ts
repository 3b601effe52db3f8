// Reads processes' CPU time and memory: from /proc on Linux, from PowerShell on Windows, through pidusage elsewhere.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import type { Status } from 'pidusage';
import type { Host, Texts } from './host.ts';
import { WindowsProcesses } from './windows.ts';

export interface ProcessInfo {
  pid: number;
  parent: number;
  /** Tells a process from a later one with the same pid. */
  startedAt: number;
  cpuMs: number;
  /** The CPU time of the children that have exited and that it has waited for. Only Linux reports it. */
  childrenCpuMs: number;
  memory: number;
  /** Its title, and how many threads it has. macOS reports neither. */
  title?: string;
  threads?: number;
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

export function readLink(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

export function allPids(): number[] {
  return readdirSync('/proc').map(Number).filter(Boolean);
}

let pageBytes: number | undefined;

export function pageSize(): number {
  pageBytes ??= 1024 * Number(/KernelPageSize:\s*(\d+)/.exec(readText('/proc/self/smaps') ?? '')?.[1] ?? 4);
  return pageBytes;
}

/** Reads the `stat` file of a process or a thread. */
export function parseStat(stat: string | undefined, pageBytes: number): ProcessInfo | undefined {
  if (!stat) return undefined;
  // The name before the fields may hold spaces and brackets. Numbers below are those of proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 22);
  const field = (number: number): number => Number(fields[number - 3]);
  return {
    pid: parseInt(stat),
    title: stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')')),
    threads: field(20),
    parent: field(4),
    startedAt: field(22),
    cpuMs: (field(14) + field(15)) * TICK_MS,
    childrenCpuMs: (field(16) + field(17)) * TICK_MS,
    memory: field(24) * pageBytes,
  };
}

export interface Snapshot {
  table: ProcessTable;
  texts: Texts;
  atMs: number;
}

const windowsProcesses = new WindowsProcesses();

/** Reads process tables. A process found to belong to nothing of interest is not read again while it lives. */
export class ProcessReader {
  private ignoredPids = new Set<number>();

  constructor(private readonly host: Host) {}

  /** Reads the trees under `roots` and any other process that is not ignored, and the files at `paths`, at one moment. */
  async read(roots: number[], paths: string[] = []): Promise<Snapshot> {
    const { host } = this;
    if (host.local && process.platform === 'win32')
      return { texts: new Map(), ...(await windowsProcesses.list()) };
    if (host.local && process.platform !== 'linux')
      return { table: await readElsewhere(roots), ...(await host.read(paths)) };
    const pids = await host.pids();
    const isNewRoot = roots.some((root) => this.ignoredPids.has(root));
    this.ignoredPids = new Set(isNewRoot ? [] : pids.filter((pid) => this.ignoredPids.has(pid)));
    const stats = pids.filter((pid) => !this.ignoredPids.has(pid)).map((pid) => `/proc/${pid}/stat`);
    const { texts, atMs } = await host.read([...paths, ...stats]);
    const known = stats.flatMap((path) => parseStat(texts.get(path), host.pageBytes) ?? []);
    return { table: new Map(known.map((info) => [info.pid, info])), texts, atMs };
  }

  ignore(pids: number[]): void {
    for (const pid of pids) this.ignoredPids.add(pid);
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

/** The memory that a process shares with no other. A browser's processes share most of what is resident, which a sum would repeat. */
export function privateMemory({ pid, memory }: ProcessInfo): number {
  const [, resident, shared] = readText(`/proc/${pid}/statm`)?.split(' ') ?? [];
  return shared === undefined ? memory : (Number(resident) - Number(shared)) * pageSize();
}

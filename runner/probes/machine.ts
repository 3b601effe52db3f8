// How much CPU and memory the generator may use, and how much of that is taken.
import { availableParallelism, cpus, freemem } from 'node:os';
import { cgroupAt, cgroupOf, limitFiles, quotaOf, usageFiles, usedMs } from './hosts/cgroups.ts';
import type { Texts } from './hosts/host.ts';
import { readText } from './hosts/processes.ts';

interface Quota {
  cores: number;
  usedMs(): number;
}

/** The tightest CPU limit on this process's cgroup and those above it. */
function cgroupQuota(): Quota | undefined {
  const own = cgroupOf(readText('/proc/self/cgroup') ?? '');
  const read = (paths: string[]): Texts =>
    new Map(
      paths.map((path) => [path, readText(path)]).filter((file): file is [string, string] => !!file[1]),
    );
  const quota = quotaOf(own, read(limitFiles(own)));
  if (!quota) return undefined;
  const limited = cgroupAt(quota.path);
  return { cores: quota.cores, usedMs: () => usedMs(limited, read(usageFiles(limited))) };
}

/** The numbers of the cores that this process may run on. */
function affinity(): Set<number> | undefined {
  const list = /^Cpus_allowed_list:\s*(.+)$/m.exec(readText('/proc/self/status') ?? '')?.[1];
  if (!list) return undefined;
  return new Set(
    list.split(',').flatMap((range) => {
      const [from = 0, to = from] = range.split('-').map(Number);
      return Array.from({ length: to - from + 1 }, (_, offset) => from + offset);
    }),
  );
}

/** Time that the cores have spent idle, and in all. What a hypervisor steals is not idle. */
function coreTimes(allowed: Set<number> | undefined): { idle: number; all: number; cores: number } {
  const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  const rows = allowed
    ? [...(readText('/proc/stat') ?? '').matchAll(/^cpu(\d+) (.+)$/gm)]
        .filter(([, core]) => allowed.has(Number(core)))
        .map(([, , ticks = '']) => ticks.split(' ', 8).map(Number))
        .map((ticks) => ({ idle: sum(ticks.slice(3, 5)), all: sum(ticks) }))
    : cpus().map(({ times }) => ({ idle: times.idle, all: sum(Object.values(times)) }));
  return {
    idle: sum(rows.map(({ idle }) => idle)),
    all: sum(rows.map(({ all }) => all)),
    cores: rows.length,
  };
}

export class Machine {
  private readonly allowed = affinity();
  private readonly quota = cgroupQuota();
  private times = coreTimes(this.allowed);
  private quotaUsedMs = this.quota?.usedMs() ?? 0;
  readonly cores = Math.min(this.times.cores || availableParallelism(), this.quota?.cores ?? Infinity);

  /** The share of the allowed CPU that was taken in the last `overMs`, of which the generator took `ownMs`. */
  busy(ownMs: number, overMs: number): number {
    const before = this.times;
    const times = coreTimes(this.allowed);
    const usedBefore = this.quotaUsedMs;
    const usedMs = this.quota?.usedMs() ?? 0;
    this.times = times;
    this.quotaUsedMs = usedMs;
    const ofCores = 1 - (times.idle - before.idle) / (times.all - before.all);
    const ofQuota = Math.max(ownMs, usedMs - usedBefore || 0) / (overMs * this.cores);
    return Math.round(100 * Math.min(1, Math.max(ofCores || 0, ofQuota))) / 100;
  }

  freeMemory(): number {
    // On macOS "free" leaves out caches that the system would give up at once, and says nothing.
    if (process.platform === 'darwin') return Number.MAX_SAFE_INTEGER;
    const limit = process.constrainedMemory() ?? 0;
    const path = /^0::(.*)$/m.exec(readText('/proc/self/cgroup') ?? '')?.[1] ?? '';
    const stat =
      readText(`/sys/fs/cgroup${path}/memory.stat`) ??
      readText(
        `/sys/fs/cgroup/memory${/:memory:(.*)$/m.exec(readText('/proc/self/cgroup') ?? '')?.[1]}/memory.stat`,
      ) ??
      readText('/sys/fs/cgroup/memory/memory.stat');
    // A cgroup's own usage counts its file cache, which is not a shortage either.
    const held = [...(stat ?? '').matchAll(/^(?:anon|shmem|rss) (\d+)$/gm)].reduce(
      (sum, [, bytes]) => sum + Number(bytes),
      0,
    );
    return Math.min(freemem(), limit > 0 ? limit - held : Infinity);
  }
}

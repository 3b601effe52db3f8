// How much CPU and memory the generator may use, and how much of that is taken.
import { availableParallelism, cpus, freemem } from 'node:os';
import { dirname } from 'node:path';
import { readText } from './processes.ts';

interface Quota {
  cores: number;
  usedMs(): number;
}

function ancestry(root: string, path: string): string[] {
  const folders = [root];
  for (let at = path; at !== '/' && at !== '.'; at = dirname(at)) folders.push(root + at);
  return folders;
}

/** The tightest CPU limit on this process's cgroup and those above it, in version 2 or 1. */
function cgroupQuota(): Quota | undefined {
  const own = readText('/proc/self/cgroup') ?? '';
  const pathIn = (controller: string): string =>
    new RegExp(`^\\d+:${controller}:(.*)$`, 'm').exec(own)?.[1] ?? '/';
  const number = (path: string): number => Number(readText(path));
  const second = ancestry('/sys/fs/cgroup', pathIn('')).map((folder): Quota => {
    const [quota, period] = readText(`${folder}/cpu.max`)?.split(' ') ?? [];
    const usedMs = (): number =>
      Number(/usage_usec (\d+)/.exec(readText(`${folder}/cpu.stat`) ?? '')?.[1]) / 1000;
    return { cores: Number(quota) / Number(period), usedMs };
  });
  const first = ancestry('/sys/fs/cgroup/cpu', pathIn('(?:\\w+,)*cpu(?:,\\w+)*')).map((folder): Quota => ({
    cores: number(`${folder}/cpu.cfs_quota_us`) / number(`${folder}/cpu.cfs_period_us`),
    usedMs: () => number(`${folder.replace('/cgroup/cpu', '/cgroup/cpuacct')}/cpuacct.usage`) / 1e6,
  }));
  return [...second, ...first].filter(({ cores }) => cores > 0).sort((a, b) => a.cores - b.cores)[0];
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
    const [before, times] = [this.times, coreTimes(this.allowed)];
    const [usedBefore, usedMs] = [this.quotaUsedMs, this.quota?.usedMs() ?? 0];
    [this.times, this.quotaUsedMs] = [times, usedMs];
    const ofCores = 1 - (times.idle - before.idle) / (times.all - before.all);
    const ofQuota = Math.max(ownMs, usedMs - usedBefore || 0) / (overMs * this.cores);
    return Math.round(100 * Math.min(1, Math.max(ofCores || 0, ofQuota))) / 100;
  }

  freeMemory(): number {
    // Elsewhere "free" leaves out caches that the system would give up at once, and says nothing.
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

// Reads control groups, of version 2 or 1, from their files.
import type { ProbeSample } from '../../core/probes.ts';
import type { Texts } from './host.ts';
import { counterDelta, omitUnmeasured } from './figures.ts';

const ROOT = '/sys/fs/cgroup';

/** A cgroup's path in each hierarchy. Version 2 has only the first. */
export interface Cgroup {
  unified: string;
  cpu: string;
  cpuacct: string;
}

export function cgroupAt(path: string): Cgroup {
  return { unified: path, cpu: path, cpuacct: path };
}

/** Reads a process's cgroup from the text of /proc/PID/cgroup. */
export function cgroupOf(text: string): Cgroup {
  const pathIn = (controllers: string): string =>
    new RegExp(`^\\d+:${controllers}:(.*)$`, 'm').exec(text)?.[1] ?? '/';
  const among = (controller: string): string => pathIn(`(?:\\w+,)*${controller}(?:,\\w+)*`);
  return { unified: pathIn(''), cpu: among('cpu'), cpuacct: among('cpuacct') };
}

export function isWithin(inner: Cgroup, outer: Cgroup): boolean {
  return (['unified', 'cpuacct'] as const).some(
    (key) => outer[key] !== '/' && `${inner[key]}/`.startsWith(`${outer[key]}/`),
  );
}

function folder(hierarchy: string, path: string): string {
  return `${ROOT}${hierarchy}${path}`.replace(/\/$/, '');
}

/** A cgroup and those above it: their paths, and the folders that they are at. */
function ancestry(hierarchy: string, own: string): { path: string; at: string }[] {
  return own
    .replace(/\/$/, '')
    .split('/')
    .map((_, depth, parts) => parts.slice(0, depth + 1).join('/'))
    .map((path) => ({ path, at: folder(hierarchy, path) }));
}

export function memberFiles({ unified, cpuacct }: Cgroup): string[] {
  return [folder('', unified), folder('/cpuacct', cpuacct)].map((at) => `${at}/cgroup.procs`);
}

export function usageFiles({ unified, cpuacct }: Cgroup): [string, string] {
  return [`${folder('', unified)}/cpu.stat`, `${folder('/cpuacct', cpuacct)}/cpuacct.usage`];
}

function counter(stat: string | undefined, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)`, 'm').exec(stat ?? '')?.[1]);
}

/** The CPU time that the cgroup has used; NaN if it does not count that. */
export function usedMs(cgroup: Cgroup, texts: Texts): number {
  const [stat, usage] = usageFiles(cgroup).map((path) => texts.get(path));
  return stat ? counter(stat, 'usage_usec') / 1000 : Number(usage) / 1e6;
}

/** A limit may be set on the cgroup or on any above it. */
export function limitFiles({ unified, cpu }: Cgroup): string[] {
  return [
    ...ancestry('', unified).flatMap(({ at }) => [`${at}/cpu.max`, `${at}/cpu.stat`]),
    ...ancestry('/cpu', cpu).flatMap(({ at }) =>
      ['cpu.cfs_quota_us', 'cpu.cfs_period_us', 'cpu.stat'].map((file) => `${at}/${file}`),
    ),
  ];
}

/** The tightest CPU limit, and the cgroup that has it. */
export function quotaOf(
  { unified, cpu }: Cgroup,
  texts: Texts,
): { cores: number; path: string; at: string } | undefined {
  const ratio = (quota?: string, period?: string): number => Number(quota) / Number(period);
  return [
    ...ancestry('', unified).map(({ path, at }) => ({
      path,
      at,
      cores: ratio(...(texts.get(`${at}/cpu.max`)?.split(' ') ?? [])),
    })),
    ...ancestry('/cpu', cpu).map(({ path, at }) => ({
      path,
      at,
      cores: ratio(texts.get(`${at}/cpu.cfs_quota_us`), texts.get(`${at}/cpu.cfs_period_us`)),
    })),
  ]
    .filter(({ cores }) => cores > 0)
    .sort((a, b) => a.cores - b.cores)[0];
}

export function limitSample(cgroup: Cgroup, before: Texts, after: Texts): ProbeSample['limit'] {
  const quota = quotaOf(cgroup, after);
  if (!quota) return undefined;
  const path = `${quota.at}/cpu.stat`;
  const [periods, throttled] = ['nr_periods', 'nr_throttled'].map((name) =>
    counterDelta(counter(before.get(path), name), counter(after.get(path), name)),
  );
  // An idle cgroup has no periods at all.
  return omitUnmeasured({ cores: quota.cores, throttled: throttled && throttled / (periods ?? NaN) });
}

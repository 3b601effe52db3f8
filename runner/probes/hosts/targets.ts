// Finds the processes that a probe names.
import { UsageError } from '../../core/errors.ts';
import type { ProbeTarget } from '../../core/probes.ts';
import { cgroupAt, cgroupOf, isWithin, memberFiles, usageFiles, usedMs, type Cgroup } from './cgroups.ts';
import type { Host, Texts } from './host.ts';

export interface LocatedTarget {
  roots: number[];
  /** The cgroup of the first root. */
  cgroup: Cgroup;
  /** The target is that cgroup as a whole, which counts its own CPU time. */
  isWhole: boolean;
}

async function cgroupsOf(host: Host, pids: number[]): Promise<Cgroup[]> {
  const paths = pids.map((pid) => `/proc/${pid}/cgroup`);
  const { texts } = await host.read(paths);
  return paths.map((path) => cgroupOf(texts.get(path) ?? ''));
}

export function listedMembers(cgroup: Cgroup, texts: Texts): number[] {
  return memberFiles(cgroup).flatMap(
    (path) => texts.get(path)?.split('\n').map(Number).filter(Boolean) ?? [],
  );
}

async function trees(host: Host, roots: number[]): Promise<LocatedTarget> {
  const [cgroup = cgroupAt('/')] = await cgroupsOf(host, roots.slice(0, 1));
  return { roots, cgroup, isWhole: false };
}

async function whole(host: Host, cgroup: Cgroup): Promise<LocatedTarget | undefined> {
  const { texts } = await host.read([...usageFiles(cgroup), ...memberFiles(cgroup)]);
  if (Number.isNaN(usedMs(cgroup, texts))) return undefined;
  // A cgroup's list of processes leaves out the cgroups below it.
  const pids = await host.pids();
  const cgroups = await cgroupsOf(host, pids);
  const below = pids.filter((_, index) => cgroups[index] && isWithin(cgroups[index], cgroup));
  return { roots: [...listedMembers(cgroup, texts), ...below], cgroup, isWhole: true };
}

export function notFound(target: ProbeTarget): UsageError {
  switch (target.kind) {
    case 'pid':
      return new UsageError(`there is no process ${target.pid}`, 'correct the pid, or name the port instead');
    case 'port':
      return new UsageError(
        `no process of yours listens on port ${target.port}`,
        "start the server first; for another user's process, name its pid or its cgroup",
      );
    case 'cgroup':
      return new UsageError(
        `no process runs in a cgroup ${target.path} that counts CPU time`,
        "the server's cgroup stands in /proc/PID/cgroup",
      );
    case 'container':
      return new UsageError(
        `neither docker nor podman shows a running container "${target.container}" on that machine`,
        'see "docker ps"; for a container in a virtual machine, use a Prometheus or inspector probe',
      );
  }
}

export async function locate(host: Host, target: ProbeTarget): Promise<LocatedTarget | undefined> {
  switch (target.kind) {
    case 'pid':
      return trees(host, [target.pid]);
    case 'port':
      return trees(host, await host.listeners(target.port));
    case 'cgroup':
      return whole(host, cgroupAt(target.path));
    case 'container': {
      const pid = await host.containerPid(target.container);
      if (!pid) return undefined;
      const { cgroup } = await trees(host, [pid]);
      // If the daemon runs on another machine, the pid is that of an unrelated process here, whose cgroup bears no container's id.
      const isContainer = /[\da-f]{64}/.test(cgroup.unified + cgroup.cpuacct);
      return isContainer ? whole(host, cgroup) : undefined;
    }
  }
}

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { listenersOn } from './listeners.ts';
import { allPids, pageSize, readLink, readText } from './processes.ts';
import { descriptorsOf } from './descriptors.ts';
import { programOf, type Descriptors, type Host } from './host.ts';

async function output(program: string, args: string[]): Promise<string> {
  const result = await promisify(execFile)(program, args, { timeout: 10_000 }).catch(() => undefined);
  return result?.stdout ?? '';
}

function present<Key, Value>(entries: (readonly [Key, Value | undefined])[]): Map<Key, Value> {
  return new Map(entries.flatMap(([key, value]) => (value ? [[key, value] as const] : [])));
}

/** This machine. macOS and Windows have no /proc, so probes there lack the figures that come from it. */
export const localHost: Host = {
  local: true,
  get pageBytes() {
    return pageSize();
  },
  pids: () => Promise.resolve(allPids()),
  read: (paths) =>
    Promise.resolve({
      texts: present(process.platform === 'linux' ? paths.map((path) => [path, readText(path)]) : []),
      atMs: performance.now(),
    }),
  async descriptors(pids) {
    const found = new Map<number, Descriptors | undefined>();
    if (process.platform === 'linux') for (const pid of pids) found.set(pid, await descriptorsOf(pid));
    return present([...found]);
  },
  async programs(pids) {
    if (process.platform === 'linux')
      return present(pids.map((pid) => [pid, programOf(readLink(`/proc/${pid}/exe`) ?? '')]));
    if (process.platform === 'win32' || pids.length === 0) return new Map();
    const rows = await output('ps', ['-o', 'pid=', '-o', 'ucomm=', '-p', pids.join()]);
    return present([...rows.matchAll(/^\s*(\d+) +(.+?) *$/gm)].map(([, pid, name]) => [Number(pid), name]));
  },
  listeners: (port) => Promise.resolve(listenersOn(port)),
  async containerPid(container) {
    for (const program of ['docker', 'podman']) {
      const pid = Number(await output(program, ['container', 'inspect', '-f', '{{.State.Pid}}', container]));
      if (pid > 0) return pid;
    }
    return undefined;
  },
};

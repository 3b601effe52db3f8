// Runs a command and measures its whole process tree. Linux only.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, rmdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { localHost } from '../../runner/probes/hosts/local.ts';
import { ProcessReader, readText } from '../../runner/probes/hosts/processes.ts';
import { ProcessTree } from '../../runner/probes/hosts/tree.ts';

export interface Command {
  argv: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Measurement {
  exitCode: number | null;
  stdout: string;
  /** Until the server saw the first visit. */
  startupMs: number;
  /** From then on. */
  cpuMs: number;
  peakPss: number;
}

const LIMIT_MS = 20 * 60_000;
let cgroups = 0;

/** The kernel's own count, which misses no process however short its life. It takes the right to make a cgroup. */
function createCgroup(): string | undefined {
  const root = ['/sys/fs/cgroup', '/sys/fs/cgroup/unified'].find((folder) =>
    existsSync(`${folder}/cgroup.controllers`),
  );
  const own = /^0::(.*)$/m.exec(readText('/proc/self/cgroup') ?? '')?.[1];
  const folder = `${root}${own}/busload-bench-${process.pid}-${cgroups++}`;
  try {
    if (root) mkdirSync(folder);
    return root && folder;
  } catch {
    return undefined;
  }
}

export async function measure(
  { argv, env, cwd }: Command,
  hasVisitor: () => Promise<boolean>,
  withMemory = false,
): Promise<Measurement> {
  const cgroup = createCgroup();
  const enter = cgroup ? 'echo $$ > "$0/cgroup.procs" && ' : '';
  const startedAt = performance.now();
  const child = spawn('sh', ['-c', `${enter}exec "$@"`, cgroup ?? 'sh', ...argv], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: LIMIT_MS,
  });
  const result: Measurement = { exitCode: null, stdout: '', startupMs: NaN, cpuMs: 0, peakPss: 0 };
  let stderr = '';
  child.stdout.on('data', (data) => (result.stdout += data));
  child.stderr.on('data', (data) => (stderr = (stderr + data).slice(-3000)));
  const closed = once(child, 'close');

  const tree = new ProcessTree();
  let sampledMs = 0;
  const follow = async () =>
    (sampledMs += tree.update((await new ProcessReader(localHost).read([])).table, [child.pid!]));
  const cpuMs = async () =>
    cgroup ? Number(/usage_usec (\d+)/.exec(readText(`${cgroup}/cpu.stat`)!)![1]) / 1000 : follow();
  const isRunning = () => child.exitCode === null && child.signalCode === null;

  while (isRunning() && !(await hasVisitor())) await sleep(25);
  result.startupMs = performance.now() - startedAt;
  const startupCpuMs = await cpuMs();
  while (isRunning()) {
    if (withMemory || !cgroup) await follow();
    if (withMemory) {
      const pss = [...tree.members.keys()].map((pid) =>
        Number(/^Pss: +(\d+)/m.exec(readText(`/proc/${pid}/smaps_rollup`) ?? '')?.[1] ?? 0),
      );
      result.peakPss = Math.max(result.peakPss, 1024 * pss.reduce((a, b) => a + b, 0));
    }
    await Promise.race([closed, sleep(withMemory ? 1500 : 200)]);
  }
  await closed;
  result.cpuMs = (await cpuMs()) - startupCpuMs;
  result.exitCode = child.exitCode;
  if (child.exitCode !== 0)
    console.error(
      `${argv.slice(0, 3).join(' ')} exited with ${child.exitCode ?? child.signalCode}:\n${stderr.slice(-600)}`,
    );
  for (let tries = 0; cgroup && existsSync(cgroup) && tries < 50; tries++) {
    try {
      rmdirSync(cgroup);
    } catch {
      await sleep(100);
    }
  }
  return result;
}

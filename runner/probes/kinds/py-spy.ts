// Profiles a Python process of this machine with py-spy, which reads its memory and never pauses it.
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { CpuProfile } from '../../analysis/profiles/cpu-profile.ts';
import { fromFolded } from '../../analysis/profiles/folded.ts';
import type { Profiler } from './source.ts';

const INTERVAL_MS = 10;
/** A recording ends by itself after this long, in case busload was killed. */
const MAX_SECONDS = 90;

const run = promisify(execFile);
const REMEDY =
  process.platform === 'darwin'
    ? 'On macOS only root may'
    : 'Give it the right: sudo setcap cap_sys_ptrace+ep $(which py-spy)';

function failureOf(error: unknown): Error {
  const { stderr = '' } = error as { stderr?: string };
  if (/permission/i.test(stderr)) return new Error(`py-spy may not read the app. ${REMEDY}`);
  return new Error(`py-spy failed: ${stderr.trim().split('\n')[0] || 'it gave no reason'}`);
}

interface Recording {
  stop(): void;
  /** Undefined if it was stopped before it had begun. */
  profile: Promise<CpuProfile | undefined>;
}

async function record(pid: number, signal: AbortSignal): Promise<Recording> {
  const folder = await mkdtemp(join(tmpdir(), 'busload-py-spy-'));
  const file = join(folder, 'stacks');
  const flags = `record --nonblocking --function --full-filenames --format raw --rate ${1000 / INTERVAL_MS} --duration ${MAX_SECONDS} --pid ${pid}`;
  const running = run('py-spy', [...flags.split(' '), '--output', file], { signal });
  let startedAt: number | undefined;
  running.child.stdout?.once('data', () => (startedAt = performance.now()));
  const profile = running
    .then(async () => {
      const durationMs = performance.now() - (startedAt ?? Infinity);
      return fromFolded(await readFile(file, 'utf8'), INTERVAL_MS, durationMs);
    })
    .catch((error) => (running.child.killed ? undefined : Promise.reject(failureOf(error))))
    .finally(() => rm(folder, { recursive: true, force: true }));
  // Its failure is reported when the profile is asked for.
  profile.catch(() => undefined);
  return { stop: () => void running.child.kill('SIGINT'), profile };
}

/** Undefined if py-spy is not installed, and on Windows. `busiest` gives the process to profile next. */
export async function pySpy(busiest: () => number, signal: AbortSignal): Promise<Profiler | undefined> {
  // py-spy writes its profile on SIGINT, which Windows cannot send to one process.
  if (process.platform === 'win32') return undefined;
  if (!(await run('py-spy', ['--version']).catch(() => undefined))) return undefined;
  let recording: Recording | undefined;
  return {
    async start() {
      await run('py-spy', ['dump', '--nonblocking', '--pid', String(busiest())], { signal }).catch(
        (error) => {
          // Reading a process that runs fails now and then, so only a refusal is final.
          if (/permission/i.test(String(error))) throw failureOf(error);
        },
      );
      recording = await record(busiest(), signal);
    },
    async take(isLast) {
      const ended = recording;
      ended?.stop();
      recording = isLast ? undefined : await record(busiest(), signal);
      return (await ended?.profile) ?? fromFolded('', INTERVAL_MS, 0);
    },
  };
}

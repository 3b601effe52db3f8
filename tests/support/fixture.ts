import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { ProcessInfo } from '../../fixtures/survey/server/control.ts';
import type { PlantSettings } from '../../fixtures/survey/server/plants.ts';
import type { Counts, Log } from '../../fixtures/survey/server/stats.ts';

const SERVER = new URL('../../dist/fixtures/survey/server/', import.meta.url);

export interface Fixture {
  /** Such as `http://127.0.0.1:41234`, with no slash at the end. */
  url: string;
  pid: number;
  /** With `--db-cpu`: the database process, which is not a child of the app. */
  database?: { pid: number; port: number };
  /** The processes that hold sessions: the app itself, or its workers. */
  processes(): Promise<ProcessInfo[]>;
  stats(): Promise<Counts>;
  log(): Promise<Log>;
  /** Replaces every plant; `{}` removes them. */
  plant(plants: PlantSettings): Promise<void>;
  /** Resolves when the process has gone. Safe to call twice. */
  stop(): Promise<void>;
}

export interface FixtureOptions {
  /** Lowers the limit on open files of each of the app's processes. Not on Windows. */
  maxFiles?: number;
}

type Started = Pick<Fixture, 'url' | 'pid' | 'stop'>;

async function startProcess(file: string, args: string[], maxFiles?: number): Promise<Started> {
  const node = [process.execPath, fileURLToPath(new URL(file, SERVER)), '--port', '0', ...args];
  const limit = maxFiles === undefined ? [] : ['sh', '-c', 'ulimit -n "$0" && exec "$@"', String(maxFiles)];
  const [command, ...rest] = [...limit, ...node];
  const child = spawn(command!, rest, { stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  const exited = new Promise((resolve) => child.once('exit', resolve));
  let stderr = '';
  const collect = (chunk: Buffer): void => void (stderr += chunk.toString());
  child.stderr!.on('data', collect);

  const url = await new Promise<string>((resolve, reject) => {
    createInterface(child.stdout!).once('line', (line) => resolve(line.replace('listening on ', '')));
    child.once('error', reject);
    child.once('close', (code) => reject(new Error(`The survey app exited with code ${code}:\n${stderr}`)));
  });
  child.stderr!.off('data', collect).on('data', (chunk: Buffer) => process.stderr.write(chunk));

  async function stop(): Promise<void> {
    // A frozen server cannot run its handler for SIGTERM.
    const force = setTimeout(() => child.kill('SIGKILL'), 1000);
    child.kill('SIGTERM');
    await exited;
    clearTimeout(force);
  }
  return { url, pid: child.pid!, stop };
}

/** Starts the built survey app on a free port. It exits with this process, even if that is killed. */
export async function startFixture(args: string[] = [], { maxFiles }: FixtureOptions = {}): Promise<Fixture> {
  const needsDatabase = args.includes('--db-cpu') && !args.includes('--database');
  const started = needsDatabase ? await startProcess('database.js', []) : undefined;
  const database = started && { pid: started.pid, port: Number(new URL(started.url).port) };
  const flags = database ? [...args, '--database', String(database.port)] : args;
  const app = await startProcess('main.js', flags, maxFiles).catch(async (error: unknown) => {
    await started?.stop();
    throw error;
  });

  async function request<T>(path: string, init?: RequestInit): Promise<T> {
    // A pooled connection could be timed out by the server just as it is used again.
    const response = await fetch(app.url + path, {
      ...init,
      headers: { Connection: 'close', 'Content-Type': 'application/json' },
    });
    if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  return {
    url: app.url,
    pid: app.pid,
    database,
    processes: () => request('/processes'),
    stats: () => request('/stats'),
    log: () => request('/log'),
    async plant(plants) {
      await request('/plant', { method: 'POST', body: JSON.stringify(plants) });
    },
    async stop() {
      await Promise.all([app.stop(), started?.stop()]);
    },
  };
}

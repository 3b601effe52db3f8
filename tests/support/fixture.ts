import { fork } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { PlantSettings } from '../../fixtures/survey/server/plants.ts';
import type { Counts, Log } from '../../fixtures/survey/server/stats.ts';

const ENTRY = fileURLToPath(new URL('../../dist/fixtures/survey/server/main.js', import.meta.url));

export interface Fixture {
  /** Such as `http://127.0.0.1:41234`, with no slash at the end. */
  url: string;
  pid: number;
  stats(): Promise<Counts>;
  log(): Promise<Log>;
  /** Replaces every plant; `{}` removes them. */
  plant(plants: PlantSettings): Promise<void>;
  /** Resolves when the process has gone. Safe to call twice. */
  stop(): Promise<void>;
}

/** Starts the built survey app on a free port. It exits with this process, even if that is killed. */
export async function startFixture(args: string[] = []): Promise<Fixture> {
  // The test runner's own Node flags are not for the app.
  const child = fork(ENTRY, ['--port', '0', ...args], {
    execArgv: [],
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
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

  async function request<T>(path: string, init?: RequestInit): Promise<T> {
    // A pooled connection could be timed out by the server just as it is used again.
    const response = await fetch(url + path, {
      ...init,
      headers: { Connection: 'close', 'Content-Type': 'application/json' },
    });
    if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  return {
    url,
    pid: child.pid!,
    stats: () => request('/stats'),
    log: () => request('/log'),
    async plant(plants) {
      await request('/plant', { method: 'POST', body: JSON.stringify(plants) });
    },
    async stop() {
      // A frozen server cannot run its handler for SIGTERM.
      const force = setTimeout(() => child.kill('SIGKILL'), 1000);
      child.kill('SIGTERM');
      await exited;
      clearTimeout(force);
    },
  };
}

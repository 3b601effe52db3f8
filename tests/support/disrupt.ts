// A run that a test disrupts from its dashboard, once the app has seen what the test waits for.
import { expect } from 'vitest';
import type { Project } from './cli.ts';

export function until(condition: () => unknown): Promise<void> {
  return expect.poll(condition, { timeout: 120_000, interval: 20 }).toBeTruthy();
}

export async function steerable(folder: Project, ...args: string[]) {
  const run = folder.start(['run', ...args, '--allow-saturation', '--dashboard', '0', '--out', 'out']);
  const [, address] = await run.printed(/Dashboard: (\S+)/);
  const url = new URL(address!);
  url.pathname = '/control';
  return {
    async disrupt(kind: string, more = {}) {
      const body = JSON.stringify({ kind, share: 1, forMs: 0, isConfirmed: true, ...more });
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      });
      expect(response.ok, await response.text()).toBe(true);
    },
    ended: async () => ({ ...(await run.ended), summary: folder.summary('out') }),
  };
}

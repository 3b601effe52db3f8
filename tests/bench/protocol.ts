// What a protocol visit costs: beside a bare `ws` script, and beside a browser. Each side has its own server.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';
import { measure } from './measure.ts';
import { busload, runTool } from './tools.ts';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

interface Side {
  isBare?: boolean;
  withPage?: boolean;
  users: number;
  visits: number;
  flags?: string[];
}

async function cpuMsPerVisit({ isBare, withPage, users, visits, flags = [] }: Side): Promise<number> {
  const app = await startFixture(['--observe', 'oplog', ...flags]);
  const cwd = mkdtempSync(join(tmpdir(), 'busload-bench-'));
  const load = ['--url', app.url, '--users', `${users}`, '--visits', `${visits}`, '--allow-saturation'];
  const args = isBare
    ? [here('peers/bare-ws.js')]
    : [here('../../bin/busload.js'), 'run', here('peers/survey-ddp.js'), ...load];
  const env = {
    BENCH_URL: app.url,
    BENCH_USERS: `${users}`,
    BENCH_VISITS: `${visits}`,
    BENCH_THINK_MS: '100',
    BENCH_PAGE: withPage ? '1' : '',
  };
  try {
    const hasVisitor = async () => (await app.stats()).totalSessions > 0;
    const { cpuMs, exitCode } = await measure({ argv: [process.execPath, ...args], cwd, env }, hasVisitor);
    const { completed } = await app.stats();
    if (exitCode !== 0 || completed !== visits)
      throw new Error(`${completed} of ${visits} surveys were completed`);
    return cpuMs / completed;
  } finally {
    await app.stop();
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** `--tool ws`, `compressed` or `browser` runs one pair. */
export async function main({ users = '150', visits = '10000', tool }: Options): Promise<void> {
  const crowd = { users: Number(users), visits: Number(visits) };
  const compressed = { users: crowd.users / 2, visits: crowd.visits / 2, flags: ['--compress', 'all'] };
  const pairs = {
    ws: () => [cpuMsPerVisit(crowd), cpuMsPerVisit({ ...crowd, isBare: true })],
    compressed: () => [cpuMsPerVisit(compressed), cpuMsPerVisit({ ...compressed, isBare: true })],
    browser: () => [
      cpuMsPerVisit({ ...crowd, withPage: true }),
      runTool(busload(), { users: 4, visits: 20, thinkMs: 300 }).then(({ cpuMsPerVisit }) => cpuMsPerVisit),
    ],
  };
  const rows = [];
  for (const [beside, pair] of Object.entries(pairs).filter(([name]) => name === (tool ?? name))) {
    const [own = NaN, other = NaN] = await Promise.all(pair());
    rows.push({
      beside,
      'CPU ms a visit': Number(own.toFixed(2)),
      "the other's": Number(other.toFixed(2)),
      ratio: own > other / 10 ? (own / other).toFixed(2) : `1/${Math.round(other / own)}`,
    });
  }
  console.table(rows);
}

// The tools that are compared, and one measured run of each.
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findBrowser } from '../../runner/chromium/find.ts';
import { atOnePriority } from '../../runner/coordinator/priority.ts';
import { startFixture } from '../support/fixture.ts';
import { measure, type Command, type Measurement } from './measure.ts';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const onPath = (name: string) =>
  process.env.PATH?.split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));

export interface Setup {
  users: number;
  visits?: number;
  thinkMs: number;
  delayMs?: number;
  rampMs?: number;
  durationMs?: number;
  /** A real Meteor server to use in the fixture's place. */
  meteorUrl?: string;
  withMemory?: boolean;
  env?: Record<string, string>;
}

export interface Tool {
  name: string;
  command(setup: Setup, url: string, folder: string): Pick<Command, 'argv'> & { env?: Command['env'] };
  /** Its own reading of the step that presses Next. */
  median(stdout: string, folder: string): number;
}

export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((percent * values.length) / 100) - 1] ?? NaN;
}

export function busload(...flags: string[]): Tool {
  return {
    name: ['busload', ...flags].join(' '),
    command: ({ users, visits, rampMs, durationMs }, url) => ({
      argv: [
        ...[
          process.execPath,
          here('../../bin/busload.js'),
          'run',
          here('peers/busload.js'),
          '--json',
          '--url',
          url,
          '--users',
          `${users}`,
        ],
        ...(visits
          ? ['--visits', `${visits}`, '--allow-saturation']
          : ['--ramp', `${rampMs}ms`, '--duration', `${durationMs}ms`]),
        ...flags,
      ],
    }),
    median: (stdout) => JSON.parse(stdout).steps.Next.response.p50,
  };
}

/** The fast path with no measuring. It needs `BENCH_AGENT`. */
export const unmeasured: Tool = {
  name: 'unmeasured',
  command: () => ({ argv: [process.execPath, here('peers/unmeasured.js')] }),
  median: () => NaN,
};

export const playwright: Tool = {
  name: 'Playwright',
  command: () => ({ argv: [process.execPath, here('peers/playwright.js')] }),
  median: (stdout) => percentile(JSON.parse(stdout).wall, 50),
};

const k6Path = process.env.BENCH_K6 ?? onPath('k6');
const k6: Tool = {
  name: 'k6',
  command: () => ({
    argv: [k6Path!, 'run', '--quiet', '--address', '', here('peers/k6.js')],
    env: {
      K6_NO_USAGE_REPORT: 'true',
      K6_BROWSER_EXECUTABLE_PATH: findBrowser()!,
      K6_BROWSER_ARGS: `${process.getuid?.() === 0 ? 'no-sandbox,' : ''}disable-background-networking,disable-component-update,disable-sync,disable-quic`,
    },
  }),
  median: (stdout) => JSON.parse(stdout).median,
};

const artilleryPath = process.env.BENCH_ARTILLERY ?? onPath('artillery');
const artillery: Tool = {
  name: 'Artillery',
  command(_setup, _url, folder) {
    // Its script must find Artillery's own Playwright, and it writes beside the script.
    for (const file of ['artillery.ts', 'flows.js']) cpSync(here(`peers/${file}`), join(folder, file));
    const home = dirname(dirname(realpathSync(artilleryPath!)));
    symlinkSync(
      existsSync(join(home, 'node_modules/@playwright')) ? join(home, 'node_modules') : dirname(home),
      join(folder, 'node_modules'),
    );
    return {
      argv: [
        process.env.BENCH_ARTILLERY_NODE ?? process.execPath,
        realpathSync(artilleryPath!),
        'run',
        '--quiet',
        '--output',
        'report.json',
        'artillery.ts',
      ],
      env: { ARTILLERY_DISABLE_TELEMETRY: 'true' },
    };
  },
  median: (_stdout, folder) =>
    JSON.parse(readFileSync(join(folder, 'report.json'), 'utf8')).aggregate.summaries['browser.step.Next']
      .median,
};

export const rivals: Tool[] = [...(artilleryPath ? [artillery] : []), ...(k6Path ? [k6] : [])];

export interface Outcome extends Measurement {
  /** By the server's own count. */
  completed: number;
  cpuMsPerVisit: number;
  medianMs: number;
}

async function meteorApp(url: string) {
  const read = async () => (await fetch(new URL('/stats', url))).json();
  const before = await read();
  const stats = async () => {
    const { completed, sessions } = await read();
    return { completed: completed - before.completed, pageLoads: sessions };
  };
  return { url, stats, stop: async () => undefined };
}

/** Each run has a server of its own, so that several can go at once and still be counted apart. */
export async function runTool(tool: Tool, setup: Setup): Promise<Outcome> {
  const app = setup.meteorUrl
    ? await meteorApp(setup.meteorUrl)
    : await startFixture(['--delay', `answers.save=${setup.delayMs ?? 100}`]);
  const cwd = mkdtempSync(join(tmpdir(), 'busload-bench-'));
  try {
    const { argv, env } = tool.command(setup, app.url, cwd);
    const shared = {
      BENCH_URL: app.url,
      BENCH_BROWSER: findBrowser()!,
      BENCH_FLOW: setup.meteorUrl ? 'meteor' : 'survey',
      BENCH_USERS: `${setup.users}`,
      BENCH_VISITS: `${setup.visits ?? Infinity}`,
      BENCH_THINK_MS: `${setup.thinkMs}`,
      BENCH_RAMP_MS: `${setup.rampMs ?? 0}`,
      BENCH_DURATION_MS: `${setup.durationMs ?? Infinity}`,
    };
    const hasVisitor = async () => (await app.stats()).pageLoads > 0;
    // Root would distort a rival's times, as it would busload's if its workers did not give that up.
    const fair = tool.name.startsWith('busload') ? argv : atOnePriority(argv[0]!, argv.slice(1)).flat();
    const result = await measure(
      { argv: fair, cwd, env: { ...shared, ...env, ...setup.env } },
      hasVisitor,
      setup.withMemory,
    );
    const { completed } = await app.stats();
    if (setup.visits && completed !== setup.visits)
      throw new Error(`${tool.name} completed ${completed} of ${setup.visits} surveys`);
    return {
      ...result,
      completed,
      cpuMsPerVisit: result.cpuMs / completed,
      medianMs: tool.median(result.stdout, cwd),
    };
  } finally {
    await app.stop();
    rmSync(cwd, { recursive: true, force: true });
  }
}

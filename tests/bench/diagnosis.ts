// Plants each cause in the survey app, runs a load against it, and prints what the diagnosis named.
// --set runs=4, seed=a, only=cpu,gc; folder=DIR keeps the runs, and reads again those that it already holds.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import alea from 'alea';
import { summarize } from '../../runner/gate/verdict.ts';
import { openRun } from '../../runner/storage/open.ts';
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

/** Runs go side by side while they need no more cores than this together. */
const CORES = 1.4;

/** The survey, after BURN ms of work in the generator. Each user saves a page about once a second. */
const JOURNEY = `import { ddpJourney } from 'busload';
export default ddpJourney('survey', async ({ ddp, step, think }) => {
  const id = await step('open', async () => {
    await ddp.subscribe('questions');
    const id = await ddp.call('responses.start');
    await ddp.subscribe('response', id);
    return id;
  });
  for (const page of [1, 2, 3]) {
    await think('500ms', '1500ms');
    for (const until = performance.now() + Number(process.env.BURN); performance.now() < until; );
    await step('save', () => ddp.call('answers.save', id, page, { ['q' + 4 * page]: 'Agree' }));
  }
  await step('submit', () => ddp.call('responses.submit', id));
});`;

/** Each comes to about `users` at once on an app that keeps up. Only visits that fail at once reach `--visits`. */
const LOADS = {
  ramp: (users: number) => `--users ${users} --ramp 12s --duration 16s --visits 300`,
  constant: (users: number) => `--users ${users} --duration 12s --visits 300`,
  rate: (users: number) => `--rate ${(users / 3.5).toFixed(1)}/s --duration 10s`,
  burst: (users: number) => `--burst ${Math.round(2.5 * users)} --duration 14s`,
  soak: (users: number) => `--users ${users} --ramp 3s --duration 28s`,
};
type Load = keyof typeof LOADS;
const ANY: Load[] = ['ramp', 'constant', 'rate', 'burst'];

interface Cause {
  /** The first finding, with its probe, and the bottlenecks that agree with it. */
  finding: string;
  bottlenecks: string[];
  cores: number;
  loads: Load[];
  /** `between` draws a dose. `fullMs` of work for each saved page would just fill a core. */
  plant(
    between: (low: number, high: number) => number,
    fullMs: number,
  ): { flags?: string; maxFiles?: number; burnMs?: number };
}

const cause = (
  finding: string,
  bottlenecks: string,
  cores: number,
  loads: Load[],
  plant: Cause['plant'],
): Cause => ({
  finding,
  bottlenecks: bottlenecks.split(' '),
  cores,
  loads,
  plant,
});

const CAUSES: Record<string, Cause> = {
  cpu: cause('hot-function app', 'app', 1.15, ANY, (between, ms) => ({
    flags: `--cpu answers.save=${between(1.4 * ms, 2 * ms)}`,
  })),
  database: cause('cpu db', 'db', 1.15, ANY, (between, ms) => ({
    flags: `--db-cpu answers.save=${between(1.4 * ms, 2 * ms)}`,
  })),
  'hot process': cause('hot-process app', 'app', 1.15, ANY, (between, ms) => ({
    flags: `--workers ${between(2, 3)} --sticky address --cpu answers.save=${between(1.4 * ms, 2 * ms)}`,
  })),
  generator: cause('generator', 'generator', 1.15, ANY, (between, ms) => ({
    burnMs: between(1.4 * ms, 2 * ms),
  })),
  gc: cause('gc app', 'app', 1.15, ['ramp', 'constant'], (between, ms) => ({
    flags: `--garbage answers.save=${between(15 * ms, 25 * ms)}`,
  })),
  'response drift': cause('response-drift app', 'app', 0.7, ['soak'], (between) => ({
    flags: `--drift answers.save=${between(50, 90)}`,
  })),
  'fan-out': cause('fan-out', 'none app', 0.25, ['ramp'], () => ({ flags: '--fan-out' })),
  waiting: cause('waiting', 'waiting', 0.2, ANY, (between, ms) => {
    const slots = between(1, 4);
    return { flags: `--slots ${slots} --service answers.save=${between(1.4 * ms * slots, 2 * ms * slots)}` };
  }),
  nagle: cause('nagle', 'waiting', 0.2, ANY, () => ({ flags: '--nagle' })),
  files: cause('files app', 'app', 0.2, ['ramp', 'constant'], (between) => ({
    flags: `--leak-files answers.save=${between(2, 4)}`,
    maxFiles: between(200, 300),
  })),
  'memory drift': cause('memory-drift app', 'none', 0.2, ['soak'], (between) => ({
    flags: `--leak answers.save=${between(200, 500)}`,
  })),
  'kept sessions': cause('kept-sessions app', 'none app', 0.25, ['soak', 'ramp'], () => ({
    flags: '--keep-sessions',
  })),
  healthy: cause('nothing', 'none', 0.2, ANY, () => ({})),
  'healthy, soaked': cause('nothing', 'none', 0.2, ['soak'], () => ({})),
};

/** Every run has the same four probes, so that they give nothing away. */
async function send(project: Project, cause: Cause, round: number, seed: string, out: string): Promise<void> {
  const random = alea(seed);
  const between = (low: number, high: number): number => Math.round(low + random() * (high - low));
  const users = between(20, 32);
  const { flags = '', maxFiles, burnMs = 0 } = cause.plant(between, 1000 / users);
  const app = await startFixture(`--inspect 0 --db-cpu test.echo=1 ${flags}`.trim().split(' '), { maxFiles });
  try {
    const [first] = await app.processes();
    const probes = [
      `app=pid:${app.pid}`,
      `db=pid:${app.database!.pid}`,
      `node=inspect://127.0.0.1:${first!.inspectPort}`,
      `metrics=${app.url}/metrics#ddp_sessions`,
    ];
    const load =
      LOADS[cause.loads[(round + Object.values(CAUSES).indexOf(cause)) % cause.loads.length]!](users);
    const { output } = await project.start(
      [
        'run',
        'survey.ts',
        '--url',
        app.url,
        '--seed',
        seed,
        '--workers',
        '1',
        '--timeout',
        '15s',
        '--out',
        out,
        ...load.split(' '),
        ...probes.flatMap((probe) => ['--probe', probe]),
      ],
      { env: { BURN: String(burnMs) } },
    ).ended;
    if (!existsSync(join(out, 'summary.json'))) throw new Error(output);
  } finally {
    await app.stop();
  }
}

async function sideBySide(jobs: { cores: number; work(): Promise<void> }[]): Promise<void> {
  const running = new Map<Promise<unknown>, number>();
  const waiting = [...jobs].sort((a, b) => b.cores - a.cores);
  while (waiting.length + running.size > 0) {
    const free = CORES - [...running.values()].reduce((a, b) => a + b, 0);
    const at = waiting.findIndex(({ cores }) => cores <= free + 1e-9);
    if (at < 0) await Promise.race(running.keys());
    else {
      const [job] = waiting.splice(at, 1);
      const done: Promise<unknown> = job!.work().finally(() => running.delete(done));
      running.set(done, job!.cores);
      // Starting takes more CPU than running does.
      await new Promise((resolve) => setTimeout(resolve, 2500));
    }
  }
}

export async function main({ set = [] }: Options): Promise<void> {
  const { runs = '4', seed = 'a', only, folder } = Object.fromEntries(set.map((pair) => pair.split('=')));
  const project = new Project({ 'survey.ts': JOURNEY });
  const trials = Object.entries(CAUSES)
    .filter(([name]) => only?.split(',').includes(name) ?? true)
    .flatMap(([name, cause]) =>
      Array.from({ length: Number(runs) }, (_, round) => {
        const id = `${name.replace(/\W+/g, '-')}-${seed}${round}`;
        return { name, cause, round, id, out: resolve(folder ?? project.folder, id) };
      }),
    );
  try {
    await sideBySide(
      trials
        .filter(({ out }) => !existsSync(out))
        .map(({ cause, round, id, out }) => ({
          cores: cause.cores,
          work: () => send(project, cause, round, id, out),
        })),
    );
    const rows = new Map<string, { right: number; named: string[]; also: string[] }>();
    for (const { name, cause, id, out } of trials) {
      const { bottleneck, findings, text } = summarize(await openRun(out)).diagnosis;
      const [named = 'nothing', ...also] = findings.map(({ kind, probe }) =>
        probe ? `${kind} ${probe}` : kind,
      );
      const isRight = named === cause.finding && cause.bottlenecks.includes(bottleneck);
      const row = rows.get(name) ?? { right: 0, named: [], also: [] };
      rows.set(name, {
        right: row.right + Number(isRight),
        named: [...row.named, `${named} (${bottleneck})`],
        also: [...row.also, ...also],
      });
      if (!isRight) console.log(`${id}: ${text}`);
    }
    const tally = (all: string[]): string =>
      [...new Set(all)].map((one) => `${all.filter((other) => other === one).length} × ${one}`).join(', ');
    console.table(
      [...rows].map(([planted, { right, named, also }]) => ({
        planted,
        right,
        'first finding (bottleneck)': tally(named),
        'further findings': tally(also),
      })),
    );
    for (const isHealthy of [false, true]) {
      const some = [...rows].filter(([name]) => name.startsWith('healthy') === isHealthy);
      const right = some.reduce((sum, [, row]) => sum + row.right, 0);
      console.log(
        `${isHealthy ? 'healthy, with no finding' : 'planted, and named rightly'}: ${right} of ${some.length * Number(runs)}`,
      );
    }
  } finally {
    project.remove();
  }
}

// Long runs against an unchanged app: does memory stay flat, and does the measured response stay the same?
import { fileURLToPath } from 'node:url';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'csv-parse/sync';
import { localHost } from '../../runner/probes/hosts/local.ts';
import { ProcessReader, readText } from '../../runner/probes/hosts/processes.ts';
import { ProcessTree } from '../../runner/probes/hosts/tree.ts';
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';
import { percentile } from './tools.ts';

const CROWDS = [
  { kind: 'browser', journey: 'busload.js', step: 'Next', users: 8, flags: [] },
  { kind: 'light', journey: 'busload.js', step: 'Next', users: 16, flags: ['--engine', 'light'] },
  { kind: 'protocol', journey: 'survey-ddp.js', step: 'next', users: 100, flags: [] },
  // A run at a terminal has the dashboard, whose thread keeps a second copy of the results.
  {
    kind: 'protocol, dashboard',
    journey: 'survey-ddp.js',
    step: 'next',
    users: 100,
    flags: ['--dashboard', '0'],
  },
];
/** As shares of the run: a sixth of it is warm-up, and the sixth after that is held against the last. */
const EARLY = [1 / 6, 2 / 6];
const LATE = [5 / 6, 1];

type Sample = { second: number; value: number };

/** By process, in kB. The kernel may take back pages of idle code, which would hide growth, so these never fall. */
const fileBacked = new Map<number, number>();

function kBOf(pid: number, field: string): number {
  return Number(
    new RegExp(`^${field}: +(\\d+)`, 'm').exec(readText(`/proc/${pid}/smaps_rollup`) ?? '')?.[1] ?? 0,
  );
}

function residentKb(pid: number): number {
  const anonymous = kBOf(pid, 'Anonymous');
  fileBacked.set(pid, Math.max(fileBacked.get(pid) ?? 0, kBOf(pid, 'Rss') - anonymous));
  return anonymous + kBOf(pid, 'Swap') + fileBacked.get(pid)!;
}

/** In MB. A browser's processes share much, so theirs is proportional; for Node that would depend on what else runs. */
async function memoryOf(coordinator: number): Promise<Record<string, number>> {
  const tree = new ProcessTree();
  tree.update((await new ProcessReader(localHost).read([])).table, [coordinator]);
  const sums: Record<string, number> = {};
  for (const { pid } of tree.members.values()) {
    const command = readText(`/proc/${pid}/cmdline`) ?? '';
    const part =
      pid === coordinator
        ? 'coordinator'
        : command.includes('worker/main.js')
          ? 'workers'
          : /chrom|lightpanda/i.test(command) && 'engines';
    if (!part) continue;
    const kB = part === 'engines' ? kBOf(pid, 'Pss') : residentKb(pid);
    sums[part] = (sums[part] ?? 0) + kB / 1000;
  }
  return sums;
}

async function soak({ kind, journey, step, users, flags }: (typeof CROWDS)[number], seconds: number) {
  const app = await startFixture(['--delay', 'answers.save=300']);
  const project = new Project();
  try {
    const run = project.start(
      [
        ...['run', fileURLToPath(new URL(`peers/${journey}`, import.meta.url)), '--url', app.url],
        ...['--users', `${users}`, '--ramp', '30s', '--duration', `${seconds}s`, '--out', 'run'],
        ...flags,
      ],
      { env: { BENCH_URL: app.url, BENCH_THINK_MS: '3000' } },
    );
    const series = new Map<string, Sample[]>();
    const startedAt = performance.now();
    while (run.child.exitCode === null) {
      const second = (performance.now() - startedAt) / 1000;
      for (const [part, value] of Object.entries(await memoryOf(run.child.pid!)))
        series.set(`${part}, MB`, [...(series.get(`${part}, MB`) ?? []), { second, value }]);
      await Promise.race([run.ended, sleep(5000)]);
    }
    await project.cli('report', 'run', '--format', 'csv', '--output', 'run.csv');
    const rows = parse<Record<string, string>>(project.read('run.csv'), { columns: true, bom: true });
    series.set(
      'response, ms',
      rows
        .filter(({ metric, name }) => metric === 'step' && name === step)
        .map(({ second, p50 }) => ({ second: Number(second), value: Number(p50) })),
    );
    const { status, visits } = project.summary('run');
    const { completed } = await app.stats();
    console.log(
      `${kind}: ${status}; ${visits.passed} of ${visits.started} visits passed, and the server counted ${completed}`,
    );
    return [...series].map(([figure, samples]) => {
      const median = ([from, to]: number[]) =>
        percentile(
          samples
            .filter(({ second }) => second >= from! * seconds && second < to! * seconds)
            .map(({ value }) => value),
          50,
        );
      const sixths = [0, 1, 2, 3, 4, 5].map((n) => Math.round(median([n / 6, (n + 1) / 6])));
      const change = `${(100 * (median(LATE) / median(EARLY) - 1)).toFixed(1)}%`;
      return { kind, figure, 'median of each sixth': sixths.join(' '), change };
    });
  } finally {
    project.remove();
    await app.stop();
  }
}

/** All kinds side by side, each with a server of its own. `--set minutes=30`. */
export async function main({ set = [] }: Options): Promise<void> {
  const { minutes = '30' } = Object.fromEntries(set.map((pair) => pair.split('=')));
  console.table((await Promise.all(CROWDS.map((crowd) => soak(crowd, 60 * Number(minutes))))).flat());
}

// What busload's proxy adds to a visit's CPU and to a call's time. A run with a dashboard has it, and one without does
// not. The two take turns, on the survey app or with `--meteor URL`.
import { join } from 'node:path';
import { Project, ROOT } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

const ROUNDS = 3;
const JOURNEY = join(ROOT, 'tests/bench/peers/busload.js');

export async function main({ meteor, visits = '40' }: Options): Promise<void> {
  const app = await startFixture();
  const url = meteor?.[0] ?? app.url;
  const project = new Project();
  const env = { BENCH_URL: url, BENCH_THINK_MS: '0', BENCH_FLOW: meteor ? 'meteor' : 'survey' };
  let runs = 0;
  async function run(engine: string, dashboard: string[]) {
    const out = `run-${++runs}`;
    const args = ['run', JOURNEY, '--url', url, '--engine', engine, '--users', '1', '--visits', visits];
    const { code, output } = await project.start(
      [...args, ...dashboard, '--out', out, '--allow-saturation'],
      { env },
    ).ended;
    if (code !== 0) throw new Error(output);
    const { generator, ddp, http } = project.summary(out);
    return [
      generator.cpuMsPerVisit!,
      ddp!.methods['answers.save']!.duration.p50!,
      http['GET /']!.duration.p50!,
    ];
  }
  try {
    const rows = [];
    for (const engine of ['browser', 'light']) {
      const [direct, proxied] = [
        [0, 0, 0],
        [0, 0, 0],
      ];
      for (let round = 0; round < ROUNDS; round++) {
        (await run(engine, ['--no-dashboard'])).forEach((value, at) => (direct[at]! += value / ROUNDS));
        (await run(engine, ['--dashboard', '0'])).forEach((value, at) => (proxied[at]! += value / ROUNDS));
      }
      for (const [at, figure] of ['CPU a visit', 'a method', 'the page'].entries())
        rows.push({
          engine,
          figure,
          'direct, ms': +direct[at]!.toFixed(1),
          'proxied, ms': +proxied[at]!.toFixed(1),
          ratio: +(proxied[at]! / direct[at]!).toFixed(2),
        });
    }
    console.table(rows);
  } finally {
    project.remove();
    await app.stop();
  }
}

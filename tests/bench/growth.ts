// Ten times the visits: time and memory must grow no faster than the job.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Project, ROOT } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';
import { measure } from './measure.ts';

async function run(visits: number) {
  const app = await startFixture();
  const project = new Project();
  const busload = (...args: string[]) =>
    measure(
      {
        argv: [process.execPath, join(ROOT, 'bin/busload.js'), ...args],
        cwd: project.folder,
        env: { BENCH_THINK_MS: '0' },
      },
      async () => true,
      true,
    );
  try {
    const { cpuMs, peakPss } = await busload(
      ...['run', join(ROOT, 'tests/bench/peers/survey-ddp.js'), '--url', app.url, '--out', 'run'],
      ...['--users', '50', '--visits', `${visits}`, '--workers', '1', '--allow-saturation'],
    );
    const { completed } = await app.stats();
    if (completed !== visits) throw new Error(`The server counted ${completed} of ${visits} surveys`);
    return {
      visits,
      'CPU s': cpuMs / 1000,
      'peak MB': peakPss / 1e6,
      'log KB': statSync(join(project.folder, 'run/events.jsonl')).size / 1000,
      'report, CPU s': (await busload('report', 'run')).cpuMs / 1000,
    };
  } finally {
    project.remove();
    await app.stop();
  }
}

export async function main({ visits = '5000' }: Options): Promise<void> {
  const usual = await run(Number(visits));
  const large = await run(10 * Number(visits));
  const names = Object.keys(usual) as (keyof typeof usual)[];
  console.table(
    names.map((figure) => ({
      figure,
      usual: Number(usual[figure].toFixed(1)),
      large: Number(large[figure].toFixed(1)),
      ratio: Number((large[figure] / usual[figure]).toFixed(1)),
    })),
  );
}

// One worker carries `--users` protocol users, who each make a call a second for `--set hold=S` seconds.
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

// Each user keeps its own beat, so that a slow answer does not lower the load.
const JOURNEY = `import { ddpJourney } from 'busload';
export default ddpJourney('calls', async ({ ddp, step, think, random }) => {
  await ddp.connect();
  for (let due = performance.now() + 1000 * random.float(); ; due += 1000) {
    await think(Math.max(0, due - performance.now()));
    await step('echo', () => ddp.call('test.echo', 'hello'));
  }
});`;

export async function main({ users = '10000', set = [] }: Options): Promise<void> {
  const { ramp = '15', hold = '30' } = Object.fromEntries(set.map((one) => one.split('=')));
  const app = await startFixture();
  const project = new Project({ 'calls.ts': JOURNEY });
  try {
    const { ended } = project.start([
      ...['run', 'calls.ts', '--url', app.url, '--out', 'run', '--workers', '1', '--users', users],
      ...['--ramp', `${ramp}s`, '--duration', `${Number(ramp) + Number(hold)}s`, '--grace', '0'],
    ]);
    const counts: { at: number; calls: number }[] = [];
    const timer = setInterval(async () => {
      const { sessions, methods } = await app.stats();
      if (sessions === Number(users))
        counts.push({ at: performance.now(), calls: methods['test.echo'] ?? 0 });
    }, 2000);
    const { output } = await ended;
    clearInterval(timer);
    if (!project.has('run/summary.json') || counts.length < 3) throw new Error(output);
    const { ddp, visits, generator } = project.summary('run');
    const [first, last] = [counts[1]!, counts.at(-1)!];
    const { calls, duration } = ddp!.methods['test.echo']!;
    console.table({
      'calls a second, by the server': Math.round((1000 * (last.calls - first.calls)) / (last.at - first.at)),
      'calls, by the server': (await app.stats()).methods['test.echo'],
      'calls, by busload': calls,
      'failed visits': visits.failed,
      'p50 ms': duration.p50,
      'p95 ms': duration.p95,
      'p99 ms': duration.p99,
      'generator, most CPU %': generator.cpu.max,
      'generator, MB': Math.round(generator.memory.max! / 1e6),
      'saturated seconds': generator.saturatedSeconds,
      saturated: generator.saturated,
    });
  } finally {
    project.remove();
    await app.stop();
  }
}

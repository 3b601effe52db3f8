// Capacity searches against queues of fixed slots and service time, whose capacity follows from a formula.
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';

const THINK_MS = 1000;
const SERVICE_MS = 100;

const JOURNEY = `import { ddpJourney } from 'busload';
export default ddpJourney('queue', async ({ ddp, step, think }) => {
  await step('echo', () => ddp.call('test.echo', 1));
  await think(${THINK_MS});
});`;

async function search(slots: number, flags: string[]) {
  const app = await startFixture(['--service', `test.echo=${SERVICE_MS}`, '--slots', String(slots)]);
  const project = new Project({ 'queue.ts': JOURNEY });
  try {
    const startedAt = performance.now();
    const { stdout, stderr } = await project.cli(
      'capacity',
      'queue.ts',
      '--url',
      app.url,
      '--duration',
      '6s',
      '--json',
      ...flags,
    );
    if (!stdout) throw new Error(stderr);
    const { users: found, failsAt, bottleneck, levels } = JSON.parse(stdout);
    // The slots are full when each is handed a call the moment it is free.
    const truth = (slots * (THINK_MS + SERVICE_MS)) / SERVICE_MS;

    const seconds = Math.round((performance.now() - startedAt) / 1000);
    return {
      slots,

      truth,
      found,
      failsAt,
      'with twice the calm time': (slots * (THINK_MS + 2 * SERVICE_MS)) / SERVICE_MS,
      'off by': `${(100 * (found / truth - 1)).toFixed(1)}%`,
      bottleneck,
      levels: levels.length,
      seconds,
    };
  } finally {
    project.remove();
    await app.stop();
  }
}

/** The queues use no CPU, so the searches run side by side. */
export async function main(): Promise<void> {
  console.table(await Promise.all([2, 3, 5].map((slots) => search(slots, ['--users', '16']))));
}

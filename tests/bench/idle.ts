// Holds `--users` idle DDP connections to the fixture's cluster, and weighs all of the generator's processes. Linux only.
// `--set compress=all` has the server compress; `--set ramp=S` and `--set hold=S` are seconds.
import { setTimeout as sleep } from 'node:timers/promises';
import { readText } from '../../runner/probes/hosts/processes.ts';
import { Project, ROOT } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

/** Linux hands out a quarter of an address's ports quickly, and searches for each of the rest. */
const USERS_PER_ADDRESS = 6500;
const USERS_PER_SERVER = 17_000;
/** On two cores, much more than this starves the fixture's front, whose queue then overflows for good. */
const USERS_PER_SECOND = 400;

/** The proportional set size of a process and all under it. */
function memoryOf(pid: number): number {
  const children = (readText(`/proc/${pid}/task/${pid}/children`) ?? '').split(' ').filter(Boolean);
  const own = 1024 * Number(/^Pss: +(\d+)/m.exec(readText(`/proc/${pid}/smaps_rollup`) ?? '')?.[1] ?? 0);
  return children.reduce((sum, child) => sum + memoryOf(Number(child)), own);
}

export async function main({ users: given = '100000', set = [] }: Options): Promise<void> {
  const users = Number(given);
  const {
    compress,
    ramp = `${users / USERS_PER_SECOND}`,
    hold = '45',
  } = Object.fromEntries(set.map((one) => one.split('=')));
  const app = await startFixture([
    ...(users > USERS_PER_SERVER ? ['--workers', `${Math.ceil(users / USERS_PER_SERVER)}`] : []),
    ...(compress ? ['--compress', compress] : []),
  ]);
  const project = new Project();
  try {
    const addresses = Array.from(
      { length: Math.ceil(users / USERS_PER_ADDRESS) },
      (_, at) => `127.0.0.${at + 2}`,
    );
    const seconds = Number(ramp) + Number(hold);
    const { child, ended } = project.start(
      [
        ...['run', `${ROOT}journeys/idle.ts`, '--url', app.url, '--out', 'run', '--allow-saturation'],
        ...['--users', `${users}`, '--ramp', `${ramp}s`, '--duration', `${seconds}s`, '--grace', '0'],
        ...addresses.flatMap((address) => ['--local-address', address]),
      ],
      { env: { HOLD: `${2 * seconds}s` } },
    );
    let [peakBytes, heldBytes, heldSince, heldMs] = [0, 0, NaN, 0];
    while (child.exitCode === null && child.signalCode === null) {
      await Promise.race([ended, sleep(3000)]);
      const bytes = memoryOf(child.pid!);
      peakBytes = Math.max(peakBytes, bytes);
      const { sessions } = await app.stats();
      console.log(`${sessions} sessions, ${Math.round(bytes / 1e6)} MB`);
      if (sessions < users) continue;
      heldMs = performance.now() - (heldSince ||= performance.now());
      heldBytes = Math.max(heldBytes, bytes);
    }
    const { output } = await ended;
    if (!project.has('run/summary.json')) throw new Error(output);
    const { ddp, visits, generator, probes, errors } = project.summary('run');
    const { peakSessions, totalSessions } = await app.stats();
    console.table({
      'sessions at once, by the server': peakSessions,
      'sessions in all, by the server': totalSessions,
      'all held for s': Math.round(heldMs / 1000),
      'failed visits': visits.failed,
      disconnects: ddp?.sessions.disconnects,
      'messages received': ddp?.traffic.received.messages,
      workers: JSON.parse(project.read('run/run.json')).plan.workers,
      'generator, MB at most': Math.round(peakBytes / 1e6),
      'generator, KB a connection at most while all were held': Number((heldBytes / users / 1000).toFixed(1)),
      'generator, KB a connection at most, leaving included': Number((peakBytes / users / 1000).toFixed(1)),
      'generator, mean CPU %': generator.cpu.mean,
      'server, KB a connection': Number(((probes.app?.memory as any)?.perSession / 1000).toFixed(1)),
    });
    for (const { count, message } of errors) console.log(`${count}× ${message}`);
  } finally {
    project.remove();
    await app.stop();
  }
}

// Capacity searches. By default, of queues of fixed slots and service time, whose capacity follows from a formula.
// --set simulate=N makes N searches of each simulated app, and counts the intervals that hold its edge.
// With that, apps=PATTERN picks some of them by name.
// --set start=COMMAND --set url=URL --set journey=FILE makes searches of a real app, each after a new start.
// With that, --set searches=N is their number (5), flags='…' is passed to `busload capacity`, and folder=DIR keeps them.
// hog=SECONDS has another process fill a core for so long in every minute.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { upperMedian } from '../../runner/core/numbers.ts';
import { formatPercent } from '../../runner/core/format.ts';
import type { Capacity } from '../../runner/core/study.ts';
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import { listening } from '../support/servers.ts';
import { APPS, simulateSearch } from '../support/simulated-app.ts';
import type { Options } from './main.ts';

const THINK_MS = 1000;
const SERVICE_MS = 100;

const JOURNEY = `import { ddpJourney } from 'busload';
export default ddpJourney('queue', async ({ ddp, step, think }) => {
  await step('echo', () => ddp.call('test.echo', 1));
  await think(${THINK_MS});
});`;

async function search(
  journey: string,
  url: string,
  flags: string[],
): Promise<Capacity & { minutes: number }> {
  const project = new Project({ 'queue.ts': JOURNEY });
  try {
    const startedAt = performance.now();
    const { stdout, stderr } = await project.cli('capacity', journey, '--url', url, '--json', ...flags);
    if (!stdout) throw new Error(stderr);
    return { ...JSON.parse(stdout), minutes: Math.round((performance.now() - startedAt) / 6000) / 10 };
  } finally {
    project.remove();
  }
}

function rowOf({
  users,
  failsAt,
  interval,
  failed,
  endedBy,
  levels,
  minutes,
}: Awaited<ReturnType<typeof search>>) {
  return {
    holds: users,
    failsAt,
    interval: interval?.join('–'),
    failed: failed?.criterion,
    endedBy,
    levels: levels.length,
    'set aside': levels.filter(({ verdict }) => verdict === 'noise').length,
    minutes,
  };
}

async function searchQueue(slots: number) {
  const app = await startFixture(['--service', `test.echo=${SERVICE_MS}`, '--slots', String(slots)]);
  try {
    return {
      slots,
      // The slots are full when each is handed a call the moment it is free.
      'full at': (slots * (THINK_MS + SERVICE_MS)) / SERVICE_MS,
      'twice the calm time at': (slots * (THINK_MS + 2 * SERVICE_MS)) / SERVICE_MS,
      ...rowOf(await search('queue.ts', app.url, ['--duration', '6s', '--users', '16'])),
    };
  } finally {
    await app.stop();
  }
}

/** How far the highest is above the lowest. */
const spreadOf = (loads: number[]): number => Math.max(...loads) / Math.min(...loads) - 1;

function simulate(count: number, pattern = ''): void {
  const share = (part: number): string => `${(100 * part).toFixed(1)}%`;
  const apps = Object.entries(APPS).filter(([name]) => new RegExp(pattern).test(name));
  const rows = apps.map(([name, app]) => {
    const searches = Array.from({ length: count }, (_, index) => simulateSearch(app, `${name} ${index}`));
    const fives = Array.from({ length: Math.floor(count / 5) }, (_, index) =>
      searches.slice(5 * index, 5 * index + 5).map(({ users, edge }) => users / edge),
    );
    return {
      app: name,
      'holds the edge': share(searches.filter(({ isCovered }) => isCovered).length / count),
      'median width': `±${share(upperMedian(searches.map(({ width }) => width)))}`,
      'median levels': upperMedian(searches.map(({ levels }) => levels.length)),
      'five within 10%': share(fives.filter((five) => spreadOf(five) <= 0.1).length / fives.length),
    };
  });
  console.table(rows);
}

/** `command` must serve `url` from a fresh state, and stop all that it started on SIGTERM. */
async function withApp<Result>(command: string, url: string, work: () => Promise<Result>): Promise<Result> {
  const child = spawn('sh', ['-c', `exec ${command}`]);
  try {
    await listening(Number(new URL(url).port), child);
    return await work();
  } finally {
    if (child.kill('SIGTERM')) await once(child, 'exit');
  }
}

/** It works in the first `seconds` of each minute, and ends by itself after half an hour. */
function startHog(seconds: number): ChildProcess {
  const code = `for (let ms; (ms = performance.now()) < 1.8e6; )
    if (ms % 60000 >= ${1000 * seconds}) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);`;
  return spawn(process.execPath, ['-e', code], { stdio: 'ignore' });
}

async function searchRealApp(given: Record<string, string | undefined>): Promise<void> {
  const { start, url, journey, flags = '', searches = '5', folder, hog } = given;
  if (!start || !url || !journey) throw new Error('This needs start=, url= and journey= in --set.');
  const found = [];
  for (let number = 1; number <= Number(searches); number++) {
    const out = folder ? ['--out', resolve(folder, `search-${number}`)] : [];
    const all = [...flags.split(' ').filter(Boolean), ...out];
    const neighbour = hog ? startHog(Number(hog)) : undefined;
    const one = await withApp(start, url, () => search(resolve(journey), url, all)).finally(() =>
      neighbour?.kill(),
    );
    console.log(`${number}: ${one.answer} (${one.levels.length} levels, ${one.minutes} minutes)`);
    found.push(one);
  }
  console.table(found.map(rowOf));
  const answered = found.filter(({ interval }) => interval);
  if (answered.length < 2) return;
  const held = answered.map(({ users, rate }) => rate ?? users);
  const middle = upperMedian(held);
  const covering = answered.filter(({ interval }) => interval![0] <= middle && middle <= interval![1]);
  console.log(
    `${answered.length} of ${found.length} searches found the edge. The highest answer is ${formatPercent(100 * spreadOf(held))} above the lowest. ` +
      `${covering.length} of their intervals hold the median answer, ${middle}.`,
  );
}

export async function main({ set = [] }: Options): Promise<void> {
  const given = Object.fromEntries(set.map((pair) => pair.split(/=(.*)/s)));
  if (given.simulate) simulate(Number(given.simulate), given.apps);
  else if (set.length > 0) await searchRealApp(given);
  // The queues use no CPU, so the searches run side by side.
  else console.table(await Promise.all([2, 3, 5].map(searchQueue)));
}

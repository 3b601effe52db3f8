// What all probes together add to a Meteor app's CPU. Two copies of the app take the same load at the same time, one with
// the probes and one with none, and swap in each round. --set start=COMMAND as for causes; --set rounds=6. Linux only.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sumOf } from '../../runner/core/numbers.ts';
import { Project } from '../support/cli.ts';
import type { Options } from './main.ts';
import { startMeteor } from './meteor/app.ts';
import { STUDY } from './meteor/study.ts';

/** The kernel's count in nanoseconds, by thread. The profiler has a thread of its own. */
function cpuMs(pid: number): number {
  const of = (thread: string) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'));
  return sumOf(readdirSync(`/proc/${pid}/task`), of) / 1e6;
}

export async function main({ users = '40', set = [] }: Options): Promise<void> {
  const {
    start,
    rounds = '6',
    profile = 'true',
  } = Object.fromEntries(set.map((pair) => pair.split(/=(.*)/s)));
  if (!start) throw new Error('This needs --set start=COMMAND.');
  const project = new Project({ 'server/main.js': STUDY.server(false), 'study.ts': STUDY.journey(false) });
  const file = join(project.folder, 'server/main.js');
  const apps = [await startMeteor(start, file), await startMeteor(start, file)];
  const measure = async (app: (typeof apps)[number], isProbed: boolean, seed: string) => {
    // With no probe at all, busload would add one for the app.
    const probes = isProbed
      ? { ...app.probes, node: `${app.probes.node}?profile=${profile}` }
      : { other: `pid:${process.pid}` };
    const running = project.run(
      ...[
        'study.ts',
        '--url',
        app.url,
        '--users',
        users,
        '--ramp',
        '4s',
        '--duration',
        '42s',
        '--seed',
        seed,
      ],
      ...[
        '--workers',
        '1',
        ...Object.entries(probes).flatMap(([name, spec]) => ['--probe', `${name}=${spec}`]),
      ],
    );
    await sleep(10_000);
    const before = cpuMs(app.pid);
    await sleep(30_000);
    const percent = (cpuMs(app.pid) - before) / 300;
    const { visits, steps } = (await running).summary;
    return { percent, visits: visits.passed, longestMs: steps.save!.response.max };
  };
  try {
    await Promise.all(apps.map((app) => measure(app, false, 'warm')));
    const rows = [];
    for (let round = 0; round < Number(rounds); round++) {
      const order = round % 2 ? apps.toReversed() : apps;
      const [probed, plain] = await Promise.all(order.map((app, at) => measure(app, at === 0, `r${round}`)));
      rows.push({
        probed: probed!.percent,
        plain: plain!.percent,
        visits: `${probed!.visits}, ${plain!.visits}`,
        'longest save, ms': `${probed!.longestMs}, ${plain!.longestMs}`,
      });
    }
    console.table(rows);
    const ratio = sumOf(rows, ({ probed }) => probed) / sumOf(rows, ({ plain }) => plain);
    console.log(
      `With all probes the app used ${(100 * (ratio - 1)).toFixed(1)}% more CPU. The target is under 3%.`,
    );
  } finally {
    await Promise.all(apps.map((app) => app.stop()));
    project.remove();
  }
}

// What a coordinator costs with 200 machines that each report 50 series a second. The machines are simulated in this
// process, and speak through a real broker to a real `busload run`. `--set machines=N`, `--set seconds=N`.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '@nats-io/transport-node';
import { Uplink } from '../../runner/cluster/uplink.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { ownVersion } from '../../runner/storage/record.ts';
import { Project } from '../support/cli.ts';
import { startBroker } from '../support/nats.ts';
import type { Options } from './main.ts';

const TIMINGS = 25;
const SAMPLES = 20;

async function simulate(connection, reservation, seconds: number) {
  const never = new AbortController().signal;
  const uplink = new Uplink(connection, reservation, { released: never, signal: never }, console.log);
  await uplink.open();
  await uplink.next('prepare');
  uplink.send({ type: 'ready', declaredCounts: [], versions: {} });
  const { epochMs } = await uplink.next('start');
  for (let second = 0; second < seconds; second++) {
    const recorder = new Recorder(1, () => second * 1000);
    for (let series = 0; series < TIMINGS; series++) {
      const labels = { name: `step ${series}`, scenario: 'none' };
      for (let sample = 0; sample < SAMPLES; sample++)
        recorder.time({ metric: 'step', ...labels }, 50 * Math.exp(2 * Math.random()));
      if (series >= 2) recorder.count({ metric: 'step.passed', ...labels }, SAMPLES);
      else recorder.count({ metric: series ? 'visit.started' : 'visit.passed', scenario: 'none' }, SAMPLES);
    }
    await sleep(epochMs + (second + 1) * 1000 - Date.now());
    const sample = {
      cpuMs: 500,
      overMs: 1000,
      memory: 1e9,
      cores: 2,
      busy: 0.3,
      freeMemory: 1e10,
      saturated: false,
    };
    uplink.send({ type: 'events', events: [...recorder.flush(), { type: 'generator', second, ...sample }] });
  }
  uplink.send({ type: 'finished', atMs: seconds * 1000 });
  await uplink.close();
}

export async function main({ set = [] }: Options): Promise<void> {
  const { machines = 200, seconds = 40 } = Object.fromEntries(
    set.map((pair) => [pair.split('=')[0], Number(pair.split('=')[1])]),
  );
  const broker = await startBroker();
  const connection = await connect({ servers: broker.address });
  const project = new Project({
    'none.ts': "import { ddpJourney } from 'busload'; export default ddpJourney('none', () => {});",
  });
  try {
    for (let machine = 0; machine < machines; machine++) {
      const offer = {
        id: `m${machine}`,
        name: `m${machine}`,
        labels: { region: `r${machine % 4}` },
        capacity: 2,
        version: ownVersion(),
      };
      const answer = (subject: string, reply) =>
        connection.subscribe(subject, {
          callback: (_, message) => void message.respond(JSON.stringify(reply(message))),
        });
      answer('busload.call', () => offer);
      answer(`busload.machine.${offer.id}.clock`, () => Date.now());
      answer(`busload.machine.${offer.id}.reserve`, (message) =>
        Boolean(simulate(connection, message.json(), seconds)),
      );
    }
    const flags = `--broker nats://${broker.address} --machines ${machines} --url http://app.invalid --users ${machines} --duration ${seconds}s`;
    const run = project.start(['run', 'none.ts', '--out', 'run', ...flags.split(' ')]);
    await run.printed(/seed/);
    const cpuMs = () =>
      readFileSync(`/proc/${run.child.pid}/stat`, 'utf8')
        .split(' ')
        .slice(13, 15)
        .reduce((sum, ticks) => sum + 10 * Number(ticks), 0);
    await sleep(5000);
    const [from, fromMs] = [cpuMs(), performance.now()];
    await sleep((seconds - 6) * 1000);
    const cores = (cpuMs() - from) / (performance.now() - fromMs);
    const { output } = await run.ended;
    if (!project.has('run/summary.json')) throw new Error(output);
    const summary = project.summary('run');
    console.table([
      {
        machines,
        status: summary.status,
        'visits sent': machines * seconds * SAMPLES,
        counted: summary.visits.passed,
        'ever silent': Object.values(summary.machines).filter(({ silentSeconds }) => silentSeconds > 0)
          .length,
        'coordinator, cores': Number(cores.toFixed(2)),
        'ms a batch': Number(((1000 * cores) / machines).toFixed(2)),
        'KB a batch': Number(
          (statSync(join(project.folder, 'run/events.jsonl')).size / machines / seconds / 1000).toFixed(1),
        ),
      },
    ]);
  } finally {
    project.remove();
    await connection.close();
    await broker.stop();
  }
}

// One writer and 2,000 subscribers on the real Meteor survey, beside bare WebSocket clients that time the same writes.
// --meteor URL; --users N. A second --meteor is another server on the same database, for the writer. --set out=DIR keeps the run.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { Project } from '../support/cli.ts';
import type { Options } from './main.ts';

const WRITES = 30;
const RAMP_MS = 20_000;
const BARE_CLIENTS = 20;

const now = () => performance.timeOrigin + performance.now();

async function bareClient(url: string, onMessage: (message: any) => void) {
  const socket = new WebSocket(`${url.replace(/^http/, 'ws')}/websocket`);
  const send = (message: object) => socket.send(JSON.stringify(message));
  socket.on('message', (data) => {
    const message = JSON.parse(String(data));
    if (message.msg === 'ping') send({ msg: 'pong' });
    else onMessage(message);
  });
  await once(socket, 'open');
  send({ msg: 'connect', version: '1', support: ['1'] });
  return { socket, send };
}

async function startResponse(url: string): Promise<string> {
  let resolve: (id: string) => void;
  const started = new Promise<string>((given) => (resolve = given));
  const { socket, send } = await bareClient(url, ({ msg, result }) => msg === 'result' && resolve(result));
  send({ msg: 'method', id: '1', method: 'responses.start', params: [] });
  return started.finally(() => socket.close());
}

function files(responseId: string, users: number, writerUrl: string) {
  return {
    'writer.ts': `import { ddpJourney } from 'busload';
export default ddpJourney('writer', async ({ ddp, delivery, think }) => {
  await ddp.connect();
  for (let n = 0; n < ${WRITES}; n++) {
    await think('1s');
    const seed = ddp.seed();
    const key = seed.id('answers');
    const at = performance.timeOrigin + performance.now();
    await delivery.send('answer', key, () => ddp.apply('answers.save', ['${responseId}', 'q1', 'Neutral'], { seed }), { to: ${users} });
    console.log('wrote', key, at);
  }
}, { url: '${writerUrl}' });`,
    'reader.ts': `import { ddpJourney } from 'busload';
export default ddpJourney('reader', async ({ ddp, delivery }) => {
  await ddp.subscribe('response', '${responseId}');
  const seen = new Set();
  while (seen.size < ${WRITES}) {
    const next = () => ddp.collection('answers').waitFor(({ _id }) => !seen.has(_id), { timeout: '1m' });
    seen.add(await delivery.receive('answer', async () => (await next())._id));
  }
});`,
    'busload.config.ts': `export default { scenarios: {
  reader: { journey: 'reader.ts', load: { rate: '${users / (RAMP_MS / 1000)}/s', visits: ${users} } },
  writer: { journey: 'writer.ts', load: { users: 1, visits: 1, start: ${RAMP_MS + 3000} } },
} };`,
  };
}

export async function main({
  meteor: [url, writerUrl = url] = [],
  users = '2000',
  set = [],
}: Options): Promise<void> {
  if (!url) throw new Error('This needs --meteor URL.');
  const { out } = Object.fromEntries(set.map((pair) => pair.split(/=(.*)/)));
  const responseId = await startResponse(url);
  const project = new Project(files(responseId, Number(users), writerUrl!));
  const sockets: WebSocket[] = [];
  try {
    const running = project.cli(
      'run',
      '--url',
      url,
      '--workers',
      '1',
      '--json',
      ...(out ? ['--out', out] : []),
    );
    // The server sends to its subscribers in the order in which they came, so these come spread among the others.
    const seen: { id: string; at: number }[] = [];
    await sleep(1000);
    for (let n = 0; n < BARE_CLIENTS; n++) {
      await sleep(RAMP_MS / BARE_CLIENTS);
      const { socket, send } = await bareClient(url, ({ msg, collection, id }) => {
        if (msg === 'added' && collection === 'answers') seen.push({ id, at: now() });
      });
      send({ msg: 'sub', id: '1', name: 'response', params: [responseId] });
      sockets.push(socket);
    }
    const { stdout, stderr } = await running;
    const summary = JSON.parse(stdout);
    const wroteAt = new Map(
      [...stderr.matchAll(/wrote (\w+) ([\d.]+)/g)].map(([, id, at]) => [id, Number(at)]),
    );
    const bare = seen.map(({ id, at }) => at - wroteAt.get(id)!).sort((a, b) => a - b);
    const bareAt = (share: number) => Math.round(bare[Math.ceil(share * bare.length) - 1]!);
    const { sent, received, missed, time } = summary.deliveries.answer;
    console.table([
      {
        by: 'busload',
        sent,
        received,
        timed: time.count,
        missed,
        p50: time.p50,
        p95: time.p95,
        max: time.max,
      },
      { by: 'bare clients', received: bare.length, p50: bareAt(0.5), p95: bareAt(0.95), max: bareAt(1) },
    ]);
    console.log(`busload's median is ${(time.p50 / bareAt(0.5)).toFixed(2)} of the bare clients'.`);
    console.log(
      `The writer's call: ${summary.ddp.methods['answers.save']?.duration.p50 ?? '–'} ms at the median.`,
    );
    console.log([summary.status, ...summary.reasons, ...summary.warnings, summary.diagnosis.text].join('\n'));
  } finally {
    for (const socket of sockets) socket.close();
    project.remove();
  }
}

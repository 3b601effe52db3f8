// Tries the limits of docs/reference/limits.md that are too costly for a test, through the command line. Linux only.
import { hash } from 'node:crypto';
import { appendFileSync, truncateSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { journeyOf, Project } from '../support/cli.ts';
import { startSite, type Site } from '../support/site.ts';
import { storeRun } from '../support/stored.ts';
import type { Options } from './main.ts';

const MIB = 2 ** 20;
/** For each process. */
const CAP = { seconds: 360, heapMib: 1024 };
const NOTE_PEAK = `process.on('exit', () => require('fs').appendFileSync(process.env.PEAKS, process.resourceUsage().maxRSS + '\\n'));`;

interface Trial {
  /** `URL` stands for the app's. */
  args: string;
  files?: Record<string, string>;
  prepare?(folder: string): void;
  code: number;
  says: RegExp;
}

const protocol = (body: string, options = '{}'): Record<string, string> => ({
  'j.ts': `import { ddpJourney } from 'busload'; export default ddpJourney('j', async ({ ddp, http, step, metrics, visit }) => { ${body} }, ${options});`,
});
const RUN = 'run j.ts --url URL --allow-saturation --out out';
const fails = (body: string, says: RegExp, options?: string): Trial => ({
  args: RUN,
  files: protocol(body, options),
  code: 1,
  says,
});
const refused = (args: string, says: RegExp, more?: Partial<Trial>): Trial => ({
  args,
  code: 2,
  says,
  ...more,
});
const onSocket = (path: string, says: RegExp): Trial =>
  fails(`await ddp.call('m');`, says, `{ url: 'URL/${path}' }`);
const surveyOf = (path: string, says: RegExp): Trial => ({
  args: `${RUN} --think-scale 0`,
  files: { 'j.ts': journeyOf(`await page.goto('/${path}'); await person.completeSurvey();`) },
  code: 1,
  says,
});

const TRIALS: Record<string, Trial> = {
  '1,000,000 users': {
    args: 'plan --users 1000000 --ramp 1h --duration 2h',
    code: 0,
    says: /Peak: 1,000,000/,
  },
  '1,000,001 users': refused('plan --users 1000001', /from 1 to 1,000,000/),
  '10,000,000 arrivals': {
    args: 'plan --rate 100/s --spacing poisson --visits 10000000',
    code: 0,
    says: /Visits: 10,000,000/,
  },
  '10,000,001 arrivals': refused('plan --rate 100/s --visits 10000001', /more than 10,000,000 arrivals/),
  '20,000 users in 1,000 stages': {
    args: 'plan',
    files: {
      'busload.config.ts': `export default { load: { stages: Array.from({ length: 1000 }, (_, at) => ({ duration: '1m', users: at % 2 ? 0 : 20000 })) } };`,
    },
    code: 0,
    says: /Peak: 20,000/,
  },
  '10,001 steps': refused('plan', /over 10,000 steps/, {
    files: {
      'busload.config.ts': `export default { load: { stepping: { start: 1, add: 1, every: 1, max: 10001, hold: 1 } } };`,
    },
  }),
  '5,000,001 rows': refused('plan --data rows.csv', /5,000,000 rows/, {
    files: { 'rows.csv': `code\n${'x\n'.repeat(5_000_001)}` },
  }),
  'a file of 256 MiB and a byte': refused('plan --data rows.csv', /256 MiB/, {
    files: { 'rows.csv': '' },
    prepare: (folder) => truncateSync(join(folder, 'rows.csv'), 256 * MIB + 1),
  }),
  'a sweep of 1,001 runs': refused('sweep j.ts --url URL', /over 1,000 runs/, {
    files: {
      ...protocol(''),
      'busload.config.ts': `export default { sweep: { matrix: { users: Array.from({ length: 1001 }, (_, at) => at + 1) } } };`,
    },
  }),
  '101 visits to record': refused('record j.ts --output o.ts --visits 101', /from 1 to 100\b/),
  '1,001 visits to verify': refused('record j.ts --output o.ts --verify-visits 1001', /from 1 to 1,000/),
  '21 redirects': fails(
    `await http.get('/hops?left=20'); await http.get('/hops?left=21', { name: 'last' });`,
    /last was redirected over 20 times/,
  ),
  'a body of 256 MiB and a byte': fails(`await http.get('/body');`, /over 256 MB/),
  'a body that unpacks to that': fails(`await (await http.get('/packed')).text();`, /over 256 MB/),
  'a message of 100 MiB and a byte': onSocket('message', /over 100 MB/),
  'a handshake of 256 KiB': onSocket('handshake', /over 256 KB/),
  'an id of 1,001 characters': fails(`ddp.id(1000); ddp.id(1001);`, /ddp\.id\(1001\)/),
  'a metric over 1e15': fails(
    `metrics.time('t', 1e15); metrics.time('t', 1e15 + 1);`,
    /metrics.time.*from 0 to 1e15/,
  ),
  '201 step names': {
    args: RUN,
    files: protocol(
      `await http.get('/hops?left=0'); for (let at = 0; at < 201; at++) await step('s' + at, () => {});`,
    ),
    code: 0,
    says: /More than 200 distinct steps/,
  },
  '100,001 visits': {
    args: `${RUN} --users 200 --visits 100001`,
    files: protocol(`if (visit.id === 1) await http.get('/hops?left=0');`),
    code: 0,
    says: /100,001 passed/,
  },
  'a survey of 151 pages': surveyOf('pages', /not ended after 150 pages/),
  'a page of 1,001 questions': surveyOf('questions', /over 1000 questions/),
  'a line of 256 MiB and a byte in a log': refused('report old', /damaged at line \d+: it is over 256 MiB/, {
    prepare(folder) {
      const log = join(storeRun(join(folder, 'old')), 'events.jsonl');
      appendFileSync(log, `${JSON.stringify({ type: 'warning', message: 'x'.repeat(256 * MIB) })}\n`);
    },
  }),
  'a log of a day': {
    args: 'report old',
    prepare: (folder) => void storeRun(join(folder, 'old'), { seconds: 86_400, steps: { open: 200 } }),
    code: 0,
    says: /432,000 passed/,
  },
};

const configured = (config: string, body = ''): Record<string, string> => ({
  ...protocol(body),
  'busload.config.ts': `export default { ${config} };`,
});
const FOR_EVER = 'new Promise(() => setInterval(() => {}, 1000))';

/** These mostly sleep, so they go side by side. */
const WAITS: Record<string, Trial> = {
  'a server that never answers': refused(
    'run j.ts --url http://127.0.0.1:CLOSED',
    /server command did not answer/,
    {
      files: configured(`server: { command: 'sleep 600' }`),
    },
  ),
  'a journey that never loads': refused(RUN, /not ready after 120 s/, {
    files: { 'j.ts': `await ${FOR_EVER}; ${protocol('')['j.ts']}` },
  }),
  'a teardown that never ends': {
    args: RUN,
    files: configured(`teardown: () => ${FOR_EVER}`),
    code: 1,
    says: /teardown did not finish/,
  },
  'a probe that never answers': refused(`${RUN} --probe p=URL/silent`, /probe "p"/, { files: protocol('') }),
  'an app that never recovers': {
    args: 'capacity j.ts --url URL --duration 2s --allow-saturation --out out',
    files: protocol(`await http.get('/frail'); await new Promise((resolve) => setTimeout(resolve, 500));`),
    code: 3,
    says: /did not recover/,
  },
  'a cell whose app never answers': {
    args: 'sweep j.ts --url URL --duration 2s --out out',
    files: configured(
      `sweep: { matrix: { users: [1] }, beforeCell: () => ({ url: 'http://127.0.0.1:CLOSED' }) }`,
    ),
    code: 3,
    says: /cannot reach/,
  },
};

let frailRequests = 0;

const PAGES: Record<string, string | RequestListener> = {
  '/hops'({ url }, response) {
    const left = Number(url!.split('=')[1]);
    response.writeHead(left > 0 ? 302 : 200, { location: `/hops?left=${left - 1}` }).end();
  },
  '/silent': () => undefined,
  '/frail': (_, response) => response.writeHead(++frailRequests > 40 ? 500 : 200).end(),
  '/body': (_, response) => response.end(Buffer.alloc(256 * MIB + 1)),
  '/packed': (_, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(256 * MIB + 1))),
  '/pages': `<main></main><script>let page = 0; const next = () => (document.querySelector('main').innerHTML = ++page > 151 ? 'Thank you' :
    '<label><input type="radio" name="q' + page + '">Answer ' + page + '</label><button onclick="next()">Next</button>'); next();</script>`,
  '/questions': `${Array.from({ length: 1001 }, (_, at) => `<p><label><input type="radio" name="q${at}">Answer ${at}</label>`).join('')}<button>Next</button>`,
};

async function startApp(): Promise<Site> {
  const app = await startSite(PAGES);
  app.server.on('upgrade', ({ url, headers }, socket) => {
    const accept = hash(
      'sha1',
      `${headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`,
      'base64',
    );
    socket.on('error', () => undefined).resume();
    socket.write(`HTTP/1.1 101 Switching Protocols\r\nSec-WebSocket-Accept: ${accept}\r\n`);
    if (url!.startsWith('/handshake')) return void socket.write(`Filler: ${'x'.repeat(262_144)}`);
    const head = Buffer.from([0x81, 127, 0, 0, 0, 0, 0, 0, 0, 0]);
    head.writeUInt32BE(100 * MIB + 1, 6);
    socket.end(Buffer.concat([Buffer.from('\r\n'), head]));
  });
  return app;
}

async function attempt(url: string, closedPort: string, [name, trial]: [string, Trial]): Promise<void> {
  const { args, files = {}, prepare, code, says } = trial;
  const fill = (text: string) => text.replaceAll('URL', url).replaceAll('CLOSED', closedPort);
  const filled = Object.entries(files).map(([file, text]) => [file, fill(text)]);
  const project = new Project({ ...Object.fromEntries(filled), 'peak.cjs': NOTE_PEAK, peaks: '' });
  try {
    prepare?.(project.folder);
    const startedAt = performance.now();
    const ended = await project.start(fill(args).split(' '), {
      via: ['timeout', '--kill-after=10', String(CAP.seconds)],
      env: {
        NODE_OPTIONS: `--max-old-space-size=${CAP.heapMib} --require ${join(project.folder, 'peak.cjs')}`,
        PEAKS: join(project.folder, 'peaks'),
      },
    }).ended;
    const isRight = ended.code === code && says.test(ended.output);
    if (!isRight) console.error(`${name}: exit code ${ended.code}\n${ended.output.slice(-1200)}`);
    if (!isRight) process.exitCode = 1;
    const peakKb = Math.max(...project.read('peaks').split('\n').map(Number));
    const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
    console.log([name, isRight ? 'yes' : 'NO', seconds, Math.round(peakKb / 1000)].join(' | '));
  } finally {
    project.remove();
  }
}

/** `--set only=WORD` picks trials by name. */
export async function main({ set = [] }: Options): Promise<void> {
  const only = new RegExp(set.find((one) => one.startsWith('only='))?.slice(5) ?? '');
  const chosen = (trials: Record<string, Trial>) =>
    Object.entries(trials).filter(([name]) => only.test(name));
  const [app, gone] = [await startApp(), await startSite({})];
  gone.stop();
  const tryOne = (trial: [string, Trial]) => attempt(app.url, new URL(gone.url).port, trial);
  console.log('trial | as documented | s | largest Node process, MB');
  for (const trial of chosen(TRIALS)) await tryOne(trial);
  await Promise.all(chosen(WAITS).map(tryOne));
  app.stop();
}

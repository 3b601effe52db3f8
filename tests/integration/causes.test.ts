// The evidence for the everyday causes, from real servers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { MongoClient } from 'mongodb';
import ts from 'typescript';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../scripts/test-servers.js';
import { running, sampling } from '../support/sampling.ts';
import { fixture, project } from '../support/scratch.ts';
import { freePort, lacks, listening, startMongod, startMongos } from '../support/servers.ts';

const WORK = `import { protocolJourney } from 'busload';
  export default protocolJourney('work', ({ http, step }) => step('work', () => http.get('/')));`;
const LOAD = ['--users', '4', '--duration', '9s', '--workers', '1', '--allow-saturation'];

async function serve(command: string, args: string[], port: number, cwd: string): Promise<string> {
  const child = spawn(command, args, { cwd });
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))));
  await listening(port, child);
  return `http://127.0.0.1:${port}`;
}

/** Other tests may starve the generator, which must then take the blame. */
function expectFinding(
  { diagnosis, generator }: Awaited<ReturnType<ReturnType<typeof project>['run']>>['summary'],
  text: RegExp,
) {
  expect(diagnosis.findings[0]?.text, diagnosis.text).toMatch(
    generator.saturated ? /generator was saturated/ : text,
  );
}

test.skipIf(lacks('mongod'))(
  'a MongoDB probe finds the queries that scan, changes no setting and keeps no value',
  async () => {
    const { host } = await running(startMongod());
    const client = new MongoClient(`mongodb://${host}`);
    onTestFinished(() => client.close());
    const db = client.db('study');
    const rows = Array.from({ length: 20_000 }, (_, n) => ({ by: `secret${n % 10_000}`, open: true, n }));
    await Promise.all(
      ['answers', 'games'].map((name) => db.collection(name).insertMany(rows.map((row) => ({ ...row })))),
    );
    await db.collection('games').createIndexes([{ key: { open: 1 } }, { key: { n: 1 } }]);
    const probes = await sampling({ db: `mongodb://${host}` });

    let isOver = false;
    const loops = [
      () => db.collection('answers').find({ by: 'secret7' }).sort({ n: -1 }).toArray(),
      () => db.collection('games').updateMany({ open: true, by: 'secret8' }, { $set: { seen: true } }),
      () =>
        db
          .collection('games')
          .find({ n: { $lt: 2000 } })
          .toArray(),
      () =>
        db
          .collection('games')
          .aggregate([
            { $group: { _id: '$by', count: { $sum: 1 } } },
            { $sort: { count: -1 } },
            { $limit: 3 },
          ])
          .toArray(),
    ].map(async (query) => {
      while (!isOver) await query();
    });
    const found = () =>
      new Map(
        probes
          .of('db')
          .flatMap(({ mongo }) => mongo!.scans ?? [])
          .map((one) => [one.shape, one]),
      );
    while ([...found().values()].filter(({ examined }) => examined).length < 2) await probes.all(50);
    isOver = true;
    await Promise.all(loops);

    const cost = { examined: 20_000, returned: 2, running: 1 };
    expect(Object.fromEntries(found())).toEqual({
      '{ by: ? }': {
        ...cost,
        collection: 'answers',
        shape: '{ by: ? }',
        index: { by: 1, n: -1 },
        hasIndex: false,
      },
      '{ open: ?, by: ? }': {
        ...cost,
        collection: 'games',
        shape: '{ open: ?, by: ? }',
        index: { open: 1, by: 1 },
        hasIndex: true,
      },
    });
    expect(JSON.stringify(probes.of('db'))).not.toContain('secret');
    expect(await db.command({ profile: -1 })).toMatchObject({ was: 0, slowms: 100 });
  },
);

test.skipIf(lacks('mongod'))('a MongoDB probe adds up the routers that its address names', async () => {
  const config = await running(startMongod('--configsvr'));
  const routers = await Promise.all([1, 2].map(() => running(startMongos(config.host))));
  const probes = await sampling({ db: `mongodb://${routers.map(({ host }) => host).join()}` });
  for (const [at, { host }] of routers.entries()) {
    const client = new MongoClient(`mongodb://${host}`);
    onTestFinished(() => client.close());
    for (let count = 0; count < 10 * (at + 1); count++)
      await client.db('config').collection('shards').findOne();
    await probes.all();
  }
  for (let second = 0; second < 4; second++) await probes.all();
  expect(probes.of('db').map(({ mongo }) => mongo!.operations.query)).toEqual([10, 20, 0, 0, 0, 0]);
  expect(probes.warnings()).toEqual([expect.stringContaining('give each a probe too')]);
});

test('a hot function of a compiled app is named with the file and line that were written', async () => {
  const [port, inspector] = [await freePort(), await freePort()];
  const source = `import { createServer } from 'node:http';
    import { pbkdf2Sync } from 'node:crypto';
    interface Hasher {
      (text: string): Buffer;
    }

    function hashAnswer(text: string): Buffer {
      return pbkdf2Sync(text, 'salt', 300_000, 32, 'sha256');
    }
    createServer((request, response) => response.end(hashAnswer(request.url))).listen(${port}, '127.0.0.1');`;
  const compilerOptions = { sourceMap: true, module: ts.ModuleKind.CommonJS };
  const { outputText, sourceMapText } = ts.transpileModule(source, { fileName: 'main.ts', compilerOptions });
  const folder = project({ 'j.ts': WORK, 'main.js': outputText, 'main.js.map': sourceMapText! });
  const url = await serve(
    process.execPath,
    [`--inspect=127.0.0.1:${inspector}`, 'main.js'],
    port,
    folder.folder,
  );
  const { summary } = await folder.run(
    'j.ts',
    '--url',
    url,
    ...LOAD,
    '--probe',
    `app=inspect://127.0.0.1:${inspector}`,
  );
  expect(JSON.stringify(summary.warnings)).not.toContain('Probe');
  expectFinding(
    summary,
    /^The function hashAnswer \(.*\/main\.ts:7\) took \d+% of app's busy time, mostly in pbkdf2Sync/,
  );
});

test.skipIf(lacks('py-spy') || lacks('python3'))(
  "a Python server's threads are full at one core, and py-spy names its function",
  async () => {
    const port = await freePort();
    const folder = project({
      'j.ts': WORK,
      'app.py': `from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
import threading

def score():
    total = 0
    for step in range(1_000_000):
        total += step % 7

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        score()
        self.send_response(204)
        self.end_headers()

threading.Thread(target=threading.Event().wait, daemon=True).start()
ThreadingHTTPServer(('127.0.0.1', ${port}), Handler).serve_forever()
`,
    });
    const url = await serve(findProgram('python3')!, ['app.py'], port, folder.folder);
    const env = { PATH: `${process.env.PATH}:${dirname(findProgram('py-spy')!)}` };
    await folder.start(['run', 'j.ts', '--url', url, '--out', 'run', ...LOAD], { env }).ended;
    const summary = folder.summary('run');
    expect(summary.probes.app!.profiles!.peak!.functions[0]).toMatchObject({
      name: 'score',
      location: expect.stringMatching(/app\.py:4$/),
    });
    expect(folder.read(join('run', 'events.jsonl'))).toMatch(
      /"name":"python[\d.]*","cpuMs":\d+,"memory":\d+,"maxCores":1/,
    );
    expectFinding(summary, /^The function score \(.*app\.py:4\)/);
  },
);

test('a method that holds up the next is named with the wait, unless they are sent one after the other', async () => {
  const app = await fixture('--delay', 'responses.start=900');
  const journey = (wait: string) => `import { ddpJourney } from 'busload';
    export default ddpJourney('j', async ({ ddp, step }) => {
      await ddp.connect();
      const started = ${wait} ddp.call('responses.start');
      await Promise.all([started, step('echo', () => ddp.call('test.echo', 1))]);
    });`;
  const folder = project({ 'together.ts': journey(''), 'apart.ts': journey('await') });
  const load = ['--users', '6', '--visits', '18', '--workers', '1'];
  const [together, apart] = await Promise.all(
    ['together.ts', 'apart.ts'].map((file) => folder.run(file, '--url', app.url, ...load)),
  );
  expectFinding(
    together!.summary,
    /^The method responses\.start holds up its session's next calls: test\.echo waited (8[5-9]\d|9\d\d) ms/,
  );
  expect(apart!.summary.diagnosis.findings.map(({ kind }) => kind)).not.toContain('blocking-call');
});

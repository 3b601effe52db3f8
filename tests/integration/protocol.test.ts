// Protocol journeys through the CLI, checked against the servers' own counts.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { connect, createServer as createTcpServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { certify } from '../support/certificate.ts';
import { Project, ROOT } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import { site } from '../support/scratch.ts';

const journeyOf = (body: string, options = '{}', name = "'test'") => `import assert from 'node:assert/strict';
import { ddpJourney, DdpError } from 'busload';
export default ddpJourney(${name}, async ({ ddp, http, step, think, visit, person }) => {
${body}
}, ${options});`;

function projectOf(files: Record<string, string>): Project {
  const project = new Project(files);
  onTestFinished(() => project.remove());
  return project;
}

async function fixture(...flags: string[]) {
  const app = await startFixture(flags);
  onTestFinished(() => app.stop());
  return app;
}

async function urlOf(server: ReturnType<typeof createTcpServer>): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const TRANSPORTS = ['websocket', 'sockjs', 'xhr'];
const eachTransport = (body: string, more = '') =>
  Object.fromEntries(
    TRANSPORTS.map((one) => [`${one}.ts`, journeyOf(body, `{ transport: '${one}', ${more} }`, `'${one}'`)]),
  );

test('a survey on each transport, signed in once a user, gives the counts of a sticky, compressing cluster', async () => {
  const app = await fixture(
    ...'--workers 2 --sticky cookie --compress all --accounts 1 --delay answers.save=100'.split(' '),
  );
  const files = eachTransport(
    `await step('open', () => Promise.all([http.page('/'), ddp.subscribe('questions')]));
    assert.equal(ddp.collection('questions').find({ page: 2 }).length, 4);
    const value = { at: new Date(5), bytes: new Uint8Array([1, 2]), odd: [NaN, { $date: 'no' }], text: 'é😀\\n'.repeat(999) };
    assert.deepEqual(await ddp.call('test.echo', value), value);
    await assert.rejects(ddp.call('nothing'), (error) => error instanceof DdpError && error.error === 404);
    const id = await ddp.call('responses.start');
    const response = ddp.subscribe('response', id);
    const saved = ddp.collection('responses').waitFor({ answered: 1 });
    await step('save', async () => {
      await think(400);
      await ddp.call('answers.save', id, 1, { q1: 'Agree' });
    });
    assert.equal((await saved)._id, id);
    response.stop();
    const seed = ddp.seed();
    await ddp.apply('comments.add', ['Fine'], { seed, until: 'result' });
    await ddp.call('comments.sign', seed.id('comments'));
    assert.deepEqual(ddp.collection('responses').find(), []);
    void ddp.call('responses.submit', id);`,
    `login: ({ ddp }) => ddp.login({ username: 'user1', password: 'password1' })`,
  );
  const scenarios = TRANSPORTS.map(
    (one) => `${one}: { journey: './${one}.ts', load: { users: 2, visits: 4 } }`,
  );
  const project = projectOf({
    ...files,
    'busload.config.ts': `export default { scenarios: { ${scenarios} } };`,
  });
  const { summary, code, output } = await project.run('--url', app.url, '--allow-saturation');
  expect([code, summary.visits.passed], output).toEqual([0, 12]);

  const stats = await app.stats();
  const calls = (byName: object) =>
    Object.fromEntries(Object.entries(byName).map(([name, { calls }]) => [name, calls]));
  expect(stats).toMatchObject({ completed: 12, totalSessions: 12, pageLoads: 12, methods: { login: 12 } });
  expect(calls(summary.ddp!.methods)).toEqual(stats.methods);
  expect(calls(summary.ddp!.subscriptions)).toEqual(stats.subscriptions);
  expect(summary.ddp!.sessions).toMatchObject({ opened: 12, disconnects: 0 });
  expect(summary.ddp!.subscriptions.questions!.documents).toBeGreaterThanOrEqual(12 * 12);
  expect(
    calls(
      Object.fromEntries(
        Object.entries(summary.http).map(([route, { requests }]) => [route, { calls: requests }]),
      ),
    ),
  ).toEqual({
    'GET /': 12,
    'GET /survey.css': 12,
    'GET /survey.js': 12,
    'GET /sockjs/info': 8,
  });
  expect(summary.warnings).toEqual([]);
  expect(summary.ddp!.methods['answers.save']!.duration.min).toBeGreaterThanOrEqual(99);
  expect(
    summary.steps.save!.response.mean! - summary.ddp!.methods['answers.save']!.duration.mean!,
  ).toBeLessThan(200);
});

test('over TLS each transport works, and sends nothing to a server that it cannot trust', async () => {
  const app = await fixture();
  const files = eachTransport(
    `await Promise.all([http.get('/'), ddp.call('test.echo', 'x'.repeat(200_000))]);`,
  );
  const scenarios = TRANSPORTS.map((one) => `${one}: { journey: './${one}.ts', load: { visits: 1 } }`);
  const config = (use: string) => `export default { scenarios: { ${scenarios} }, use: { ${use} } };`;
  const project = projectOf({ ...files, 'busload.config.ts': config('') });
  const { cert } = certify(project.folder);
  let bytes = 0;
  const front = createTlsServer(
    { cert: project.read('cert.pem'), key: project.read('key.pem') },
    (client) => {
      const upstream = connect(Number(new URL(app.url).port), '127.0.0.1');
      client.on('data', (data) => (bytes += data.length));
      for (const socket of [client, upstream]) socket.on('error', () => undefined);
      client.pipe(upstream).pipe(client);
    },
  );
  const url = (await urlOf(front)).replace('http://127.0.0.1', 'https://localhost');

  const distrusted = await project.run('--url', url, '--timeout', '2s');
  expect([distrusted.code, distrusted.summary.visits.failed, bytes], distrusted.output).toEqual([1, 3, 0]);
  expect(distrusted.output).toContain('SELF_SIGNED_CERT');
  const env = { NODE_EXTRA_CA_CERTS: cert };
  const trusted = await project.start(['run', '--url', url], { env }).ended;
  expect(trusted.code, trusted.output).toBe(0);
  const ignored = await project
    .write({ 'busload.config.ts': config('ignoreHTTPSErrors: true') })
    .run('--url', url);
  expect(ignored.code, ignored.output).toBe(0);
  expect((await app.stats()).methods).toEqual({ 'test.echo': 6 });
});

test('after a lost connection a visit signs in again, subscribes again and repeats its call, on each transport', async () => {
  const app = await fixture('--accounts', '1', '--delay', 'test.echo=1500');
  const sockets = new Set<Socket>();
  const url = await urlOf(
    createTcpServer((client) => {
      const upstream = connect(Number(new URL(app.url).port), '127.0.0.1');
      for (const socket of [client, upstream]) sockets.add(socket.on('error', () => undefined));
      client.pipe(upstream).pipe(client);
    }),
  );
  const project = projectOf({
    ...eachTransport(`await ddp.login({ username: 'user1', password: 'password1' });
      await ddp.subscribe('questions');
      const seed = ddp.seed();
      await ddp.apply('comments.add', ['Fine'], { seed });
      assert.equal(await ddp.call('test.echo', 7), 7);
      assert.equal(ddp.collection('questions').find().length, 12);
      await ddp.call('comments.sign', seed.id('comments'));`),
    'idle.ts': journeyOf(
      `await ddp.subscribe('history'); await think('5m');`,
      '{ reconnect: false }',
      "'idle'",
    ),
  });
  const running = project.run(
    ...TRANSPORTS.map((one) => `${one}.ts`),
    'idle.ts',
    '--url',
    url,
    '--users',
    '4',
  );
  const asked = async () =>
    (({ methods, subscriptions }) => [methods['test.echo'], subscriptions.history])(await app.stats());
  await expect.poll(asked, { timeout: 60_000, interval: 10 }).toEqual([3, 1]);
  for (const socket of sockets) socket.destroy();
  const { summary, output } = await running;
  expect(summary.errors, output).toMatchObject([
    { scenario: 'idle', message: expect.stringMatching(/^Lost the DDP connection/) },
  ]);
  expect(summary.visits).toMatchObject({ passed: 3, failed: 1 });
  expect(summary.ddp!.sessions).toMatchObject({ disconnects: 4, reconnects: 3 });
  expect(await app.stats()).toMatchObject({
    methods: { login: 6, 'test.echo': 6 },
    subscriptions: { questions: 6 },
  });
  expect(summary.ddp!.methods['test.echo']).toMatchObject({ calls: 3, unanswered: 0 });
});

test('after a reconnect, a repeated method waits for its new `updated`, and documents of the old session go', async () => {
  const app = await site();
  let sessions = 0;
  new WebSocketServer({ server: app.server }).on('connection', (socket) => {
    const isFirst = ++sessions % 2 === 1;
    const send = (message: object) => socket.send(JSON.stringify(message));
    socket.on('message', (data) => {
      const { msg, id, method } = JSON.parse(String(data));
      if (msg === 'connect') send({ msg: 'connected', session: `s${sessions}` });
      // The second session never makes a subscription ready.
      if (msg === 'sub' && isFirst) {
        send({ msg: 'added', collection: 'c', id: 'old', fields: {} });
        send({ msg: 'ready', subs: [id] });
      }
      if (msg !== 'method') return;
      if (isFirst) {
        send({ msg: 'updated', methods: [id] });
        return socket.close();
      }
      send({ msg: 'result', id });
      setTimeout(() => {
        if (method === 'write') send({ msg: 'added', collection: 'c', id: 'new', fields: {} });
        send({ msg: 'updated', methods: [id] });
      }, 300);
    });
  });
  const folder = projectOf({
    'j.ts': journeyOf(`const documents = ddp.collection('c');
      if (visit.id === 1) {
        await ddp.call('write');
        assert.ok(documents.findOne({ _id: 'new' }), 'the write is visible');
      } else {
        const subscription = await ddp.subscribe('all');
        await ddp.call('other');
        subscription.stop();
        assert.equal(documents.findOne({ _id: 'old' }), undefined);
      }`),
  });
  const { summary, output } = await folder.run('j.ts', '--url', app.url, '--users', '1', '--visits', '2');
  expect(summary.visits, output).toMatchObject({ passed: 2, failed: 0 });
  expect(summary.ddp!.methods.write!.duration.min).toBeGreaterThan(295);
});

test('each kind of failure fails its visit, with its cause and its line, and no credential is stored', async () => {
  const app = await fixture('--delay', 'test.echo=60000', '--no-websockets', '--accounts', '1');
  const project = projectOf({
    'bad.ts': journeyOf(
      `if (visit.id === 1) await step('slow', () => ddp.apply('test.echo', [1], { timeout: 300 }));
      if (visit.id === 2) await ddp.subscribe('nothing');
      if (visit.id === 3) void ddp.call('responses.submit', 'nobody');
      if (visit.id === 4) await ddp.collection('questions').waitFor('q99', { timeout: 50 });
      if (visit.id === 5) await http.get('/nothing');
      if (visit.id === 6) await ddp.login({ username: 'user1', password: ['wr', 'ong!!'].join('') });
      if (visit.id === 7) await ddp.collection('users').findOne();
      if (visit.id === 8) await person.leave();`,
      "{ transport: 'sockjs', documents: ['questions'] }",
    ),
    'raw.ts': journeyOf(`await ddp.call('responses.start');`, '{}', "'raw'"),
    'busload.config.ts': `export default { scenarios: { bad: { journey: './bad.ts', load: { users: 8 } }, raw: { journey: './raw.ts', load: { users: 1 } } } };`,
  });
  const { summary, code, out } = await project.run('--url', app.url);
  expect([code, summary.visits]).toMatchObject([1, { passed: 0, failed: 8, abandoned: 1 }]);
  expect(summary.errors.map(({ location, message }) => `${location} ${message}`).sort()).toEqual([
    expect.stringMatching(/^bad.ts:10 TypeError: The documents of "users" are not kept/),
    expect.stringMatching(/^bad.ts:4 Method "test.echo" got no "result" within 300 ?ms/),
    expect.stringMatching(/^bad.ts:5 DdpError: Subscription "nothing" failed: .*\[404\]$/),
    expect.stringMatching(/^bad.ts:7 No matching document came to "questions"/),
    'bad.ts:8 GET /nothing answered 404',
    expect.stringMatching(/^bad.ts:9 DdpError: Method "login" failed: .*\[403\]$/),
    expect.stringMatching(/^null DdpError: Method "responses.submit" .*\[not-found\] \(not awaited\)$/),
    expect.stringMatching(/^raw.ts:4 Could not connect DDP to 127.0.0.1:\d+: /),
  ]);
  expect(summary.steps.slow!.response.min).toBeGreaterThanOrEqual(290);
  expect(project.read(`${out}/events.jsonl`)).not.toContain(
    createHash('sha256').update('wrong!!').digest('hex'),
  );
});

test('http keeps cookies within a visit, follows redirects, and opens no DDP connection', async () => {
  const seen: string[] = [];
  const addresses = new Set<string | undefined>();
  const handle: RequestListener = async (request, response) => {
    const { method, url, headers, socket } = request;
    const body = Buffer.concat(await request.toArray());
    if (url === '/') return response.end();
    addresses.add(socket.remoteAddress);
    seen.push(`${method} ${url} ${headers.cookie} ${headers['x-own']} ${headers['content-type']} ${body}`);
    if (url === '/in')
      response.writeHead(303, { location: '/home', 'set-cookie': ['a=1', 'b=2; Path=/other'] }).end();
    else if (url === '/home')
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('{"ok":true}'));
    else if (url === '/cut')
      response.writeHead(200, { 'content-length': 9 }).write('half', () => socket.destroy());
    else if (url !== '/hang') response.writeHead(410).end();
  };
  const url = await urlOf(createServer(handle).on('upgrade', () => seen.push('upgrade')));
  const project = projectOf({
    'http.ts': journeyOf(
      `assert.deepEqual((await http.post('/in', { form: { name: 'a b' } })).json(), { ok: true });
      assert.equal((await http.request('DELETE', '/item/123', { json: [1], allow: [410] })).status, 410);
      await assert.rejects(http.get('/cut'), /ECONNRESET/);
      await assert.rejects(http.get('/hang', { timeout: 500, name: 'stuck' }), /stuck got no answer/);
      await assert.rejects(http.get('/', { jsno: 1 }), /no option "jsno"/);`,
      "{ headers: { 'X-Own': 'yes' } }",
    ),
  });
  // Only Linux answers at all of 127/8.
  const locals = process.platform === 'linux' ? ['127.0.0.2', '127.0.0.3'] : ['127.0.0.1'];
  const { summary, code, output } = await project.run(
    'http.ts',
    '--url',
    url,
    '--visits',
    '2',
    ...locals.flatMap((one) => ['--local-address', one]),
  );
  expect([code, summary.ddp], output).toEqual([0, undefined]);
  const visit = [
    'POST /in undefined yes application/x-www-form-urlencoded name=a+b',
    'GET /home a=1 yes undefined ',
    'DELETE /item/123 a=1 yes application/json [1]',
    'GET /cut a=1 yes undefined ',
    'GET /hang a=1 yes undefined ',
  ];
  expect(seen).toEqual([...visit, ...visit]);
  expect([...addresses]).toEqual(locals);
  expect(summary.http).toMatchObject({
    'POST /in': { statuses: { 303: 2 }, failed: 0 },
    'DELETE /item/:id': { statuses: { 410: 2 }, failed: 0 },
    'GET /cut': { failed: 2 },
    stuck: { statuses: { timeout: 2 }, failed: 2 },
  });
});

test.skipIf(process.platform === 'win32')(
  "running out of files is the generator's fault, and fails no visit",
  async () => {
    const app = await fixture();
    const project = projectOf({ 'hold.ts': journeyOf(`await ddp.connect(); await think('1s');`) });
    const args = [
      'run',
      'hold.ts',
      '--url',
      app.url,
      '--burst',
      '400',
      '--duration',
      '300ms',
      '--workers',
      '1',
      '--out',
      'run',
    ];
    const limited = [
      '-c',
      'ulimit -n 200 && exec "$@"',
      'sh',
      process.execPath,
      join(ROOT, 'bin/busload.js'),
    ];
    const [code] = await once(
      spawn('sh', [...limited, ...args], { cwd: project.folder, stdio: 'ignore' }),
      'exit',
    );
    const { status, reasons, visits, warnings } = project.summary('run');
    expect([code, status, visits.failed]).toEqual([3, 'invalid', 0]);
    expect(visits.interrupted).toBeGreaterThan(0);
    expect(reasons).toContainEqual(expect.stringMatching(/generator ran out of open files.*--workers/));
    expect(warnings).toContainEqual(expect.stringMatching(/may open 200 files/));
  },
);

test('the examples run against the bundled app', async () => {
  const app = await fixture();
  const project = projectOf({});
  const examples = ['subscriptions', 'service', 'idle'].map((name) => join(ROOT, `journeys/${name}.ts`));
  const args = ['run', ...examples, '--url', app.url, '--users', '3', '--out', 'run'];
  const { code, output } = await project.start(args, { env: { HOLD: '10ms', PUBLICATION: 'articles.large' } })
    .ended;
  expect([code, project.summary('run').visits.passed], output).toEqual([0, 3]);
  expect(project.summary('run').ddp!.subscriptions['articles.large']!.bytes).toBeGreaterThan(195_000);
});

test('a worker that keeps answers waiting is saturated, though its timers are mostly on time', async () => {
  const app = await fixture();
  // For 60 ms after each call, the worker is busy: far under the limit for a blocked loop, and all of the call's time.
  const project = projectOf({
    'busy.ts': journeyOf(`await ddp.connect();
      const answer = ddp.call('test.echo', 1);
      for (const until = performance.now() + 60; performance.now() < until; );
      await answer;
      await think(200);`),
  });
  const { summary } = await project.run('busy.ts', '--url', app.url, '--users', '1', '--duration', '2s');
  expect(summary.generator.saturatedSeconds).toBeGreaterThanOrEqual(2);
});

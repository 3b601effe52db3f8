// These mostly wait, for up to the 30 s after which a machine is lost, so they run side by side.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '@nats-io/transport-node';
import { describe, test } from 'vitest';
import { certify } from '../support/certificate.ts';
import { ahead } from '../support/clocks.ts';
import { journeyOf, Project } from '../support/cli.ts';
import { steerable } from '../support/disrupt.ts';
import { protocolOf } from '../support/live.ts';
import { hasNats, makeNetwork, startBroker } from '../support/nats.ts';
import { lacks } from '../support/servers.ts';
import { startSite } from '../support/site.ts';

const APP = `require('http').createServer((request, response) => {
  require('fs').appendFileSync('seen.jsonl', JSON.stringify({ at: Date.now(), from: request.socket.remoteAddress, ...Object.fromEntries(new URL(request.url, 'http://a').searchParams) }) + '\\n');
  response.setHeader('Content-Type', 'text/html').end('<h1>Hello</h1>');
}).listen(0, process.argv[1], function () { console.log('port', this.address().port); });`;

const FILES = {
  'load/ride.ts': `import { ddpJourney } from 'busload';
import { draw } from '../lib/draw.ts';
export default ddpJourney('ride', async ({ http, step, think, random, data, visit, metrics }) => {
  const ms = draw(random);
  metrics.time('drawn', ms);
  await step('get', () => http.get('/?' + new URLSearchParams({ id: visit.id, seat: data.seat ?? '', ms })));
  await think(100);
});`,
  'lib/draw.ts': `export const draw = (random) => Number(process.env.SCALE ?? 1) * Math.exp(3 + 3 * random.float());`,
  'seats.csv': `seat\n${Array.from({ length: 700 }, (_, row) => `s${row}`).join('\n')}`,
};

function setting(onTestFinished) {
  const folder = (files = {}) => {
    const made = new Project(files);
    onTestFinished(() => made.remove());
    return made;
  };
  return {
    folder,
    async broker(...args: Parameters<typeof startBroker>) {
      const broker = await startBroker(...args);
      onTestFinished(() => broker.stop());
      return broker;
    },
    async worker(args: string[], options = {}) {
      const home = folder();
      const started = home.start(['worker', ...args], options);
      await started.printed(/Waiting for a run/);
      return { ...started, home };
    },
  };
}

const lines = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe.skipIf(!hasNats).concurrent('several machines', () => {
  test('three of them lose and double nothing, through a broker restart, a cut line and a wrong clock', async ({
    expect,
    onTestFinished,
    skip,
  }) => {
    skip(lacks('faketime'));
    const network = makeNetwork(3);
    if (!network)
      return process.env.CI ? expect.fail('CI must allow network namespaces') : skip('needs root');
    onTestFinished(() => network.remove());
    const { folder, broker: brokerWith, worker } = setting(onTestFinished);
    const hub = { via: network.via(0) };
    const broker = await brokerWith(['--user', 'u', '--pass', 'hunter2!'], { host: network.broker, ...hub });
    const project = folder({
      ...FILES,
      'broken.ts': journeyOf(`await page.goto('/');\nthrow new Error('no seat');`),
    });
    const [, port] = await project
      .start(['-e', APP, network.app], { node: true, ...hub })
      .printed(/port (\d+)/);
    const at = ['--broker', `nats://u:hunter2!@${broker.address}`];
    const workers = await Promise.all(
      [
        { flags: '--name a --label region=eu --capacity 1', env: { SCALE: '1' } },
        { flags: '--name b --label region=eu --capacity 2', env: { SCALE: '10' } },
        {
          flags: '--name c --label region=us --capacity 3',
          env: { SCALE: '100', ...(await ahead(onTestFinished)) },
        },
      ].map(({ flags, env }, index) =>
        worker([...at, ...flags.split(' ')], { env, via: network.via(index + 1) }),
      ),
    );
    const run = (flags: string) =>
      project.start(
        [
          'run',
          ...at,
          '--machines',
          '3',
          '--url',
          `http://${network.app}:${port}`,
          '--allow-saturation',
          ...flags.split(' '),
        ],
        hub,
      );

    const first = run('load/ride.ts --rate 30/s --duration 20s --data seats.csv --out first');
    await first.printed(/seed/);
    await sleep(2500);
    await broker.kill();
    await sleep(1500);
    await broker.start();
    await sleep(2000);
    network.cutFromBroker(2);
    await sleep(10_000);
    network.mend(2);
    const { code, output } = await first.ended;
    expect(code, output).toBe(0);

    const [summary, seen] = [project.summary('first'), lines(project.read('seen.jsonl'))];
    expect([summary.visits.started, summary.visits.passed, summary.steps.get.passed, seen.length]).toEqual([
      600, 600, 600, 600,
    ]);
    expect(seen.map(({ id }) => Number(id)).sort((a, b) => a - b)).toEqual(
      Array.from({ length: 600 }, (_, index) => index + 1),
    );
    expect(new Set(seen.map(({ seat }) => seat)).size).toBe(600);
    const from = (spoke: number) => seen.filter(({ from }) => from === `10.77.${spoke}.2`);
    expect([1, 2, 3].map((spoke) => from(spoke).length)).toEqual([100, 200, 300]);
    expect(['a', 'b', 'c'].map((name) => summary.machines[name].visits.passed)).toEqual([100, 200, 300]);
    expect(summary.labels['region=eu'].steps.get.count).toBe(300);
    expect(summary.machines.b.silentSeconds).toBeGreaterThanOrEqual(4);
    const raw = seen.map(({ ms }) => Number(ms)).sort((a, b) => a - b);
    for (const percent of [50, 90, 95, 99])
      expect(Math.abs(summary.metrics.times.drawn[`p${percent}`] / raw[6 * percent - 1] - 1)).toBeLessThan(
        0.01,
      );

    // The server's clock and the log's seconds both say that the machine with the wrong clock kept time.
    expect(Math.abs(summary.machines.c.clockOffsetMs - 30_000)).toBeLessThan(200);
    const late = from(3)
      .map(({ id, at }) => at - Date.parse(summary.startedAt) - ((id - 1) * 1000) / 30)
      .sort((a, b) => a - b);
    expect(late[0]).toBeGreaterThan(-200);
    expect(late[150]).toBeLessThan(500);
    const seconds = lines(project.read('first/events.jsonl'))
      .filter(({ type }) => type === 'batch')
      .map(({ second }) => second);
    expect(Math.max(...seconds)).toBeLessThan(25);
    for (const file of ['run.json', 'events.jsonl', 'summary.json', 'report.html'])
      expect(project.read(`first/${file}`)).not.toContain('hunter2');
    expect(output).not.toContain('hunter2');

    // They serve the next run too. It is cut by label, and its evidence comes back.
    const second = await run(
      'broken.ts --users 2 --visits 2 --split region=eu:1 --split region=us:1 --screenshots --out second',
    ).ended;
    expect(second.code, second.output).toBe(1);
    const { labels, errors, http } = project.summary('second');
    expect([labels['region=eu'].visits.failed, labels['region=us'].visits.failed]).toEqual([1, 1]);
    expect(errors).toMatchObject([{ message: 'no seat', location: 'broken.ts:4', count: 2 }]);
    // The wrong clock is in no browser's time.
    expect(http['GET /'].duration).toMatchObject({ count: 2, max: expect.toSatisfy((ms) => ms < 25_000) });
    expect(readdirSync(join(project.folder, 'second/artifacts'))).toEqual(['visit-1.jpg', 'visit-2.jpg']);
    expect(broker.stored()).toEqual([]);
    for (const { home } of workers) expect(readdirSync(home.temp)).toEqual([]);

    const open = await brokerWith([], { host: network.broker, ...hub });
    for (const user of ['', 'u:p@']) {
      const refused = await project.start(['worker', '--broker', `nats://${user}${open.address}`], {
        via: network.via(1),
      }).ended;
      expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('--allow-open-broker')]);
    }
    await worker(['--broker', `nats://${open.address}`, '--allow-open-broker'], { via: network.via(1) });
  });

  test('two runs share a broker: one loses a machine, the other its coordinator', async ({
    expect,
    onTestFinished,
  }) => {
    const { folder, broker: brokerWith, worker } = setting(onTestFinished);
    const broker = await brokerWith();
    const at = ['--broker', `nats://${broker.address}`];
    const [kept, killed, orphan] = await Promise.all(
      ['kept --label team=x', 'killed --label team=x', 'orphan --label team=y'].map((flags) =>
        worker([...at, '--name', ...flags.split(' ')]),
      ),
    );
    const [project, x, y] = [folder(FILES), await startSite({ '/': '' }), await startSite({ '/': '' })];
    onTestFinished(() => [x, y].forEach((site) => site.stop()));
    const run = (flags: string) => project.start(['run', 'load/ride.ts', ...at, ...flags.split(' ')]);
    const one = run(`--machines 2 --split team=x:1 --url ${x.url} --rate 10/s --duration 8s --out x`);
    const other = run(`--machines 1 --split team=y:1 --url ${y.url} --users 2 --duration 5m --out y`);
    await Promise.race([
      expect.poll(() => y.requests.length, { timeout: 60_000, interval: 50 }).toBeGreaterThan(5),
      other.ended.then(({ output }) => expect.fail(output)),
    ]);
    other.child.kill('SIGKILL');
    await expect.poll(() => x.requests.length, { timeout: 60_000, interval: 50 }).toBeGreaterThan(30);
    killed.child.kill('SIGKILL');
    expect(broker.stored()).toHaveLength(6);

    const { code, output } = await one.ended;
    expect([code, output]).toEqual([3, expect.stringContaining('Machine killed was silent for 30 s')]);
    const { visits, machines } = project.summary('x');
    expect(machines).toMatchObject({
      kept: { state: 'done', visits: { passed: 40 } },
      killed: { state: 'lost' },
    });
    expect(machines.killed.visits.passed).toBeGreaterThan(0);
    expect(visits.started).toBe(visits.passed + visits.interrupted);
    // Nobody took over what the lost machine had left.
    expect(x.requests.length).toBeLessThan(75);
    await kept.printed(/Taking[^]*Waiting for a run/);

    await orphan.printed(/No word from the coordinator[^]*Waiting for a run/);
    const sent = y.requests.length;
    await sleep(500);
    expect([y.requests.length, broker.stored()]).toEqual([sent, []]);
  });

  test('their answers are audited as one, and their users are disrupted', async ({
    expect,
    onTestFinished,
  }) => {
    const { folder, broker: brokerWith, worker } = setting(onTestFinished);
    const held: string[] = [];
    const site = await startSite({
      // A key's first request is never answered, and every third key is not kept.
      '/save': ({ url }, response) => {
        const key = url!.split('?')[1]!;
        if (held.includes(key)) response.end();
        held.push(key);
      },
      '/keys': (_, response) => response.end(JSON.stringify(held.filter((key) => Number(key) % 3 !== 0))),
    });
    onTestFinished(() => site.stop());
    const at = ['--broker', `nats://${(await brokerWith([])).address}`];
    await Promise.all(['a', 'b'].map((name) => worker([...at, '--name', name])));
    const project = folder({
      'j.ts': protocolOf(
        `const save = () => http.post('/save?' + visit.id); await save().catch(save); audit.saved('answers', visit.id);`,
      ),
      'busload.config.ts': `export default { timeouts: { settle: 0 }, audit: { answers: async ({ url }) => (await fetch(url + 'keys')).json() } }`,
    });
    const run = await steerable(
      project,
      'j.ts',
      '--url',
      site.url,
      ...at,
      ...'--machines 2 --users 12 --visits 12 --timeout 2m'.split(' '),
    );
    await expect.poll(() => held.length, { timeout: 90_000 }).toBe(12);
    await run.disrupt('disconnect');
    const { summary } = await run.ended();
    expect(summary.audit).toEqual({ answers: { saved: 12, lost: 4, duplicated: 8 } });
    expect(summary.disruptions).toMatchObject([{ users: 12, brokenCalls: 12 }]);
  });

  test('a search and a sweep use them, with what setup returned and no row twice', async ({
    expect,
    onTestFinished,
  }) => {
    const { folder, broker: brokerWith, worker } = setting(onTestFinished);
    const seen = [];
    const site = await startSite({
      '/': (request, response) => (seen.push(new URL(request.url, 'http://a').searchParams), response.end()),
    });
    onTestFinished(() => site.stop());
    const at = ['--broker', `nats://${(await brokerWith([])).address}`];
    await Promise.all(['a', 'b'].map((name) => worker([...at, '--name', name], { env: { NAME: name } })));
    const project = folder({
      'seats.csv': FILES['seats.csv'],
      'ride.ts': `import { ddpJourney } from 'busload';
export default ddpJourney('ride', async ({ http, step, think, data, shared }) => {
  await step('get', () => http.get('/?' + new URLSearchParams({ seat: data.seat, line: shared.line, by: process.env.NAME })));
  await think(400);
});`,
      'busload.config.ts': `export default { setup: () => ({ line: 'night' }), sweep: { matrix: { users: [2, 4] } } };`,
    });
    const study = async (command: string) => {
      seen.length = 0;
      const flags = `ride.ts --url ${site.url} --machines 2 --duration 2s --data seats.csv --allow-saturation --json`;
      const { stdout, stderr } = await project.cli(...`${command} ${flags}`.split(' '), ...at);
      expect(new Set(seen.map((query) => `${query.get('line')} ${query.get('by')}`)), stderr).toEqual(
        new Set(['night a', 'night b']),
      );
      expect(new Set(seen.map((query) => query.get('seat'))).size).toBe(seen.length);
      return JSON.parse(stdout);
    };
    const { rows } = await study('sweep');
    expect(rows.reduce((sum, { passed }) => sum + passed, 0)).toBe(seen.length);
    const { levels } = await study(
      'capacity --users 2 --max-users 2 --warmup 1s --threshold visit.failed:rate<0.01',
    );
    expect(levels[0]).toMatchObject({ load: 2, verdict: 'holds' });
  });

  test('what cannot work is refused by name, and TLS does work', async ({ expect, onTestFinished }) => {
    const { folder, broker: brokerWith, worker } = setting(onTestFinished);
    const project = folder(FILES);
    const { cert, key } = certify(project.folder);
    const broker = await brokerWith(['--tls', '--tlscert', cert, '--tlskey', key, '--auth', 'sesame-77']);
    const address = broker.address.replace('127.0.0.1', 'localhost');
    const at = ['--broker', `tls://sesame-77@${address}`, '--broker-ca', cert];
    const refusal = async (...args: string[]) => {
      const { code, stderr } = await project.cli(...args);
      expect([code, stderr], stderr).toEqual([2, expect.not.stringContaining('sesame')]);
      return stderr;
    };
    expect(await refusal('worker', ...at.slice(0, 2))).toContain('--broker-ca');
    expect(await refusal('worker', '--broker', `tls://sesame-00@${address}`, ...at.slice(2))).toContain(
      'password',
    );

    const lent = await worker([...at, '--name', 'a']);
    const elder = await connect({
      servers: address,
      token: 'sesame-77',
      tls: { caFile: cert },
      waitOnFirstConnect: true,
      maxReconnectAttempts: -1,
    });
    onTestFinished(() => elder.close());
    const offer = JSON.stringify({ id: 'e', name: 'elder', labels: {}, capacity: 8, version: '0.0.1' });
    elder.subscribe('busload.call', { callback: (_, message) => void message.respond(offer) });
    const site = await startSite({ '/': '' });
    const run = ['run', 'load/ride.ts', ...at, '--url', site.url];
    expect(await refusal(...run, '--machines', '2', '--machine-timeout', '3s')).toMatch(
      /1 of 2 machines.*elder has busload 0\.0\.1/,
    );

    // A worker that is stopped must not leave a run that passes.
    const running = project.start([
      ...run,
      ...'--machines 1 --users 1 --duration 1m --dashboard 0 --out steered'.split(' '),
    ]);
    const [, page, token] = await running.printed(/(http:\S+)\?(token=\w+)/);
    await expect.poll(() => site.requests.length, { timeout: 60_000 }).toBeGreaterThan(2);
    const body = JSON.stringify({ kind: 'users', users: 3 });
    await fetch(`${page}control?${token}`, {
      method: 'POST',
      body,
      headers: { 'Content-Type': 'application/json' },
    });
    const steeredAt = site.requests.length;
    await expect.poll(() => site.requests.length, { timeout: 60_000 }).toBeGreaterThan(steeredAt + 60);
    lent.child.kill('SIGTERM');
    expect(await running.ended).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('Machine a was stopped by a signal'),
    });

    expect(project.summary('steered').users.peak).toBe(3);

    site.stop();
    await worker([...at, '--name', 'b']);
    expect(await refusal(...run, '--machines', '1')).toContain('machine b: cannot reach');
    expect(broker.stored()).toEqual([]);
  });
});

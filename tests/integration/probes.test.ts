import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MongoClient } from 'mongodb';
import { chromium, type Locator } from 'playwright-core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { figuresOf } from '../../runner/metrics/probe-figures.ts';
import type { SampleEvent } from '../../runner/core/probes.ts';
import { openInspector } from '../../runner/probes/kinds/inspector.ts';
import { running, sampling } from '../support/sampling.ts';
import { project, site } from '../support/scratch.ts';
import { freePort, lacks, startDuty, startMongod, startSshd } from '../support/servers.ts';

const PASSWORD = 'p@ss/w0rd#1';
const LOGIN = `me:${encodeURIComponent(PASSWORD)}`;

async function sshd() {
  const server = await running(startSshd());
  vi.stubEnv('PATH', server.path);
  onTestFinished(() => void vi.unstubAllEnvs());
  return server;
}

test.skipIf(lacks('sshd'))(
  'a known duty cycle reads the same locally, over ssh, through prom-client and from inside',
  async () => {
    const [app, ssh] = await Promise.all([running(startDuty(0.3, { login: `me:${PASSWORD}` })), sshd()]);
    await app.ask('/open?200');
    const specs = {
      pid: `pid:${app.pid}`,
      port: `port:${app.port}`,
      server: 'server',
      sshPort: `${ssh.url}?port=${app.port}`,
      sshPid: `${ssh.url}?pid=${app.pid}`,
      prometheus: `http://${LOGIN}@127.0.0.1:${app.port}/metrics#queue_length{queue="a \\"b\\"},"},jobs_total`,
      inspector: `inspect://${app.inspector}?profile=false`,
    };
    const probes = await sampling(specs, app.pid);
    const before = await app.used();
    await app.ask('/jobs?50');
    await app.ask('/collect');
    for (let second = 0; second < 3; second++) await probes.all(1000);
    const after = await app.used();
    const truth = (100 * (after.usedMs - before.usedMs)) / (after.atMs - before.atMs);
    const resident =
      1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${app.pid}/status`, 'utf8'))![1]);
    const open = readdirSync(`/proc/${app.pid}/fd`).length;

    expect(truth).toBeGreaterThan(10);
    expect(probes.warnings()).toEqual([]);
    for (const name of Object.keys(specs)) {
      const { cpu, memory, files } = figuresOf(probes.of(name));
      expect(Math.abs(cpu.mean! - truth), name).toBeLessThan(5);
      expect(memory.max! / resident, name).toBeCloseTo(1, 0);
      expect(probes.of(name)[0]!.processes, name).toMatchObject([{ name: 'node', maxCores: 1 }]);
      if (name === 'inspector') expect(files).toBeUndefined();
      else expect([files!.limit, Math.abs(files!.max - open) < 8], name).toEqual([500, true]);
    }
    for (const name of ['port', 'sshPort']) {
      const { host, processes, sockets } = probes.of(name).at(-1)!;
      expect(host).toMatchObject({
        cores: cpus().length,
        load: expect.any(Number),
        sentBytes: expect.any(Number),
      });
      expect(host!.local).toBe(name === 'port' || undefined);
      expect(processes![0]!.pid).toBe(app.pid);
      expect(processes![0]!.mainThreadMs).toBeGreaterThan(processes![0]!.cpuMs / 2);
      // Three for its standard streams, two that listen, and the inspector's session.
      expect(sockets).toBeGreaterThanOrEqual(6);
      expect(sockets).toBeLessThan(10);
    }
    const [{ series, overMs }] = probes.of('prometheus') as [SampleEvent];
    expect(series).toEqual({
      'queue_length{queue="a \\"b\\"},"}': 7,
      jobs_total: expect.closeTo(50_000 / overMs),
    });
    for (const name of ['prometheus', 'inspector'])
      expect(figuresOf(probes.of(name)).gc!.count, name).toBeGreaterThan(0);

    // A stall is seen while it lasts, and a new process apart from its parent.
    const blocked = app.ask('/block?600');
    await probes.all(300);
    await blocked;
    const [, child] = (await app.ask('/fork?10')).split(' ').map(Number);
    await probes.all();
    expect(figuresOf(probes.of('inspector')).loopDelay!.max).toBeGreaterThan(450);
    for (const name of ['pid', 'sshPid'])
      expect(
        new Set(
          probes
            .of(name)
            .at(-1)!
            .processes!.map(({ pid }) => pid),
        ),
      ).toEqual(new Set([app.pid, child]));
  },
);

test.skipIf(lacks('sshd'))(
  'a probe that drops out leaves a gap and comes back, and one that hangs holds up nothing',
  async () => {
    const [app, ssh] = await Promise.all([running(startDuty(0.2)), sshd()]);
    let answers = 2;
    const hung = await site({ '/': (_, response) => void (answers-- > 0 && response.end('up 1')) });
    const restarted = {
      port: `port:${app.port}`,
      remote: `${ssh.url}?port=${app.port}`,
      prometheus: `${app.url}/metrics`,
    };
    const probes = await sampling({
      ...restarted,
      hung: `${hung.url}#up`,
      inspector: `inspect://${app.inspector}?profile=false`,
    });
    const untilEachHasMore = async (names: string[]) => {
      const counts = names.map((name) => probes.of(name).length);
      while (names.some((name, index) => probes.of(name).length === counts[index])) await probes.tick(200);
    };
    const names = Object.keys(restarted);
    await untilEachHasMore(names);

    // With the inspector attached, it must still be able to exit.
    await Promise.all([once(app.child, 'exit'), app.ask('/exit')]);
    for (let second = 0; second < 3; second++) await probes.tick();
    const again = await running(startDuty(0.2, { port: app.port }));
    await untilEachHasMore(names);

    for (const name of names) {
      const samples = probes.of(name);
      expect(samples.at(-1)!.second - samples.length, name).toBeGreaterThanOrEqual(2);
      expect(
        samples.every(({ memory }) => memory! > 0),
        name,
      ).toBe(true);
      expect(probes.warnings().join('\n')).toContain(`Probe "${name}" was lost, so its samples have a gap`);
    }
    expect(probes.of('remote').at(-1)!.processes![0]!.pid).toBe(again.pid);
    ssh.cut();
    await probes.tick();
    await untilEachHasMore(['remote']);
    expect(probes.warnings().join('\n')).toContain('ssh ended');
    // All that happened while the other was still being waited for.
    expect([probes.of('hung'), hung.requests.length]).toEqual([[], 3]);
  },
);

test('an inspector probe leaves nothing in the app', async () => {
  const app = await running(startDuty(0));
  const leaving = new AbortController();
  onTestFinished(() => leaving.abort());
  const send = await openInspector(app.inspector, leaving.signal);
  const evaluate = (expression: string) =>
    send<any>('Runtime.evaluate', { expression, includeCommandLineAPI: true, returnByValue: true });
  // Counts the timers that are made from now on, and have not been cleared.
  await evaluate(`timers = new Set(); require('async_hooks').createHook({
    init: (id, type) => type === 'Timeout' && timers.add(id), destroy: (id) => timers.delete(id) }).enable()`);
  const state = async () =>
    (await evaluate('[timers.size, Reflect.ownKeys(globalThis).length]')).result.value;
  const before = await state();
  const probes = await sampling({ app: `inspect://${app.inspector}` });
  expect(await state()).toEqual([before[0] + 1, before[1]]);
  await probes.sampler.close();
  await expect.poll(state, { timeout: 5000 }).toEqual(before);
});

test.skipIf(lacks('mongod'))(
  "a MongoDB probe counts what a client did, and reads the server's process",
  async () => {
    const mongod = await running(startMongod());
    const url = `mongodb://${mongod.host}/?directConnection=true`;
    const client = new MongoClient(url, { heartbeatFrequencyMS: 500 });
    onTestFinished(() => client.close());
    const answers = client.db('survey').collection('answers');
    await vi.waitFor(() => answers.insertOne({ n: -1 }), { timeout: 60_000, interval: 100 });

    const probes = await sampling({ db: url });
    for (let n = 0; n < 100; n++) await answers.insertOne({ n });
    for (let n = 0; n < 20; n++) await answers.find({ n }).toArray();
    await answers.updateOne({ n: -1 }, { $set: { seen: true } });
    await probes.all();
    const [{ mongo, processes, cpuMs }] = probes.of('db') as [SampleEvent];
    // A new replica set does a little work of its own.
    const near = (truth: number, slack: number) =>
      expect.toSatisfy((value: number) => value >= truth && value <= truth + slack);
    expect(mongo).toMatchObject({
      operations: { insert: near(100, 10), query: near(20, 10), update: near(1, 5), delete: 0 },
      oplog: near(101, 40),
      scanned: near(20 * 101, 100),
      connections: near(2, 10),
      queued: 0,
    });
    expect(processes).toMatchObject([{ pid: mongod.pid, name: 'mongod' }]);
    expect(cpuMs).toBeGreaterThan(0);

    const refusal = await sampling({ db: url.replace('//', `//${LOGIN}@`) }).catch((error) => error);
    expect(refusal.message).toBe('probe "db": cannot read MongoDB\'s status: Authentication failed.');
  },
);

test.skipIf(lacks('sshd'))('a probe that cannot start says why', async () => {
  const [ssh, closed] = await Promise.all([sshd(), freePort()]);
  const { url } = await site({ '/': '<h1>Hello</h1>', '/metrics': 'up 1', '/json/list': '[]' });
  // Container engines that know one container, and take this process for it.
  for (const engine of ['docker', 'podman'])
    writeFileSync(join(ssh.folder, engine), `#!/bin/sh\ntest "$5" = stranger && echo 999999999\n`, {
      mode: 0o700,
    });
  const cases = [
    ['pid:999999999', 'there is no process 999999999'],
    ['server', 'busload did not start a server'],
    ['cgroup:/no/such.slice', 'no process runs in a cgroup /no/such.slice'],
    ['container:web', 'running container "web"'],
    ['container:stranger', 'running container "stranger"'],
    [`${ssh.url}?port=${closed}`, `listens on port ${closed}`],
    [`ssh://127.0.0.1:${closed}?pid=1`, 'Connection refused'],
    [`http://127.0.0.1:${closed}/metrics`, 'nothing is listening there'],
    [`${url}/other`, 'status 404'],
    [url, 'neither process_cpu_seconds_total nor node_cpu_seconds_total'],
    [`${url}/metrics#down`, 'no metric down'],
    [url.replace('http', 'inspect'), "not Node's inspector"],
  ] as const;
  await Promise.all(
    cases.map(([spec, words]) =>
      expect(sampling({ app: spec }), spec).rejects.toMatchObject({
        name: 'UsageError',
        message: expect.stringContaining(words),
        hint: expect.any(String),
      }),
    ),
  );
});

async function checkReport(file: string): Promise<void> {
  const browser = await chromium.launch({ executablePath: findBrowser() });
  onTestFinished(() => browser.close());
  const page = await (await browser.newContext()).newPage();
  await page.goto(pathToFileURL(file).href);
  const graph = page.getByRole('group', { name: 'Flame graph' });
  const width = async (call: Locator) =>
    (await call.boundingBox())!.width / (await graph.boundingBox())!.width;
  const hot = graph.getByRole('button', { name: /^plantedHotSpot/ }).first();
  const share = Number(/([\d.]+)%/.exec((await hot.getAttribute('aria-label'))!)![1]) / 100;
  expect(await width(hot)).toBeCloseTo(share, 2);
  expect([
    (await graph.getByRole('button', { name: /^<img src=x>/ }).count()) > 0,
    await graph.locator('img').count(),
  ]).toEqual([true, 0]);

  await hot.press('Enter');
  await expect.poll(() => width(hot)).toBeCloseTo(1);
  await page.keyboard.press('ArrowUp');
  expect(await graph.locator(':focus').textContent()).toBe('repeatFor');
  await page.keyboard.press('Escape');
  await expect.poll(() => width(hot)).toBeCloseTo(share, 2);

  await page.getByRole('button', { name: 'What changed' }).click();
  expect(
    await page
      .getByRole('table', { name: 'What grew, by function' })
      .getByRole('rowheader')
      .first()
      .textContent(),
  ).toContain('plantedHotSpot');
}

test('a run profiles a light load and its peak, finds what grew, and stores no password', async () => {
  const app = await running(startDuty(0, { login: `me:${PASSWORD}` }));
  const metrics = `http://${LOGIN}@127.0.0.1:${app.port}/metrics?token=t0ken-abc`;
  const folder = project({
    'j.ts': `import { ddpJourney } from 'busload';
      export default ddpJourney('work', ({ http, step }) => step('work', () => http.get('/work')));`,
    'busload.config.ts': `export default ${JSON.stringify({
      url: app.url,
      load: {
        stages: [
          [2, '10ms'],
          [2, '2500ms'],
          [8, '10ms'],
          [8, '3s'],
        ].map(([users, duration]) => ({ users, duration })),
      },
      probes: { 'in/side': `inspect://${app.inspector}?interval=2ms`, metrics },
    })}`,
  });
  const { summary, out, output, code } = await folder.run('j.ts');
  expect(code, output).toBe(0);

  const { light, peak, difference, seconds } = summary.probes['in/side']!.profiles!;
  expect(light!.users).toBeLessThan(peak!.users);
  expect(peak!.users).toBeGreaterThan(5);
  expect(seconds).toEqual(expect.arrayContaining([light!.fromSecond, peak!.fromSecond]));
  expect(difference!.functions[0]).toMatchObject({ name: 'plantedHotSpot', owner: { kind: 'app' } });
  expect(output).toMatch(/grew .* plantedHotSpot \(tests\/support\/duty\.js:\d+\)/);
  // Each of the three takes a seventh of a request's time.
  const share = (kind: string) => peak!.owners.find((owner) => owner.kind === kind)!.ms / peak!.busyMs;
  for (const kind of ['json', 'compression', 'sync-io']) expect(share(kind), kind).toBeGreaterThan(0.04);
  expect(peak!.owners.reduce((sum, { ms }) => sum + ms, 0)).toBeCloseTo(peak!.busyMs, -1);
  expect(peak!.file).toBe('artifacts/in~2fside-peak.cpuprofile');
  expect(JSON.parse(folder.read(`${out}/${peak!.file}`)).nodes[0].callFrame.functionName).toBe('(root)');
  expect(summary.probes.metrics!.cpuMsPerVisit).toBeGreaterThan(0);

  await checkReport(join(folder.folder, out, 'report.html'));

  const [plan, refused, ...mistyped] = await Promise.all([
    folder.cli('plan', 'j.ts', '--json'),
    folder.cli('run', 'j.ts', '--probe', `metrics=${metrics.replace('me:', 'you:')}`),
    folder.cli('run', 'j.ts', `--prob=metrics=${metrics.split('?')[0]}`),
    folder.cli('run', 'j.ts', metrics.split('?')[0]!),
  ]);
  expect([plan.code, refused.code, refused.stderr]).toEqual([0, 2, expect.stringContaining('status 401')]);
  const files = readdirSync(join(folder.folder, out), { recursive: true, withFileTypes: true }).filter(
    (one) => one.isFile(),
  );
  const shown = [
    output,
    plan.output,
    refused.output,
    ...mistyped.map(({ output }) => output),
    ...files.map((one) => readFileSync(join(one.parentPath, one.name), 'utf8')),
  ];
  expect(files.length).toBeGreaterThan(5);
  expect(shown.filter((text) => /w0rd|t0ken/.test(text))).toEqual([]);
});

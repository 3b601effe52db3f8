// Delivery times, held against a planted delay.
import { expect, onTestFinished, test } from 'vitest';
import { hasNats, startBroker } from '../support/nats.ts';
import { ahead } from '../support/clocks.ts';
import { inRoom, ONE_MOVE, rooms } from '../support/rooms.ts';
import { project } from '../support/scratch.ts';
import { lacks } from '../support/servers.ts';

const PLANTED = 250;
const near = expect.toSatisfy((ms) => Math.abs(ms - PLANTED) <= 30, `${PLANTED} ± 30`);

/** In how many processes each room's members ran. */
function spread(joined: Record<string, string>[]): number[] {
  const pids = new Map<string, Set<string>>();
  for (const { room, pid } of joined) pids.set(room!, (pids.get(room!) ?? new Set()).add(pid!));
  return [...pids.values()].map(({ size }) => size);
}

test.each(['browser', 'light', 'protocol'])(
  '%s users in groups of three over two workers read the planted delay',
  async (kind) => {
    const app = await rooms({ delayMs: PLANTED });
    const folder = project({ 'j.ts': inRoom(kind === 'protocol' ? kind : 'page', ONE_MOVE, { group: 3 }) });
    const engine = kind === 'light' ? ['--engine', 'light'] : [];
    const load = ['--users', '3', '--visits', '15', '--workers', '2', '--allow-saturation'];
    const { code, summary, output } = await folder.run('j.ts', '--url', app.url, ...load, ...engine);
    expect(summary.deliveries, output).toMatchObject({
      move: { sent: 5, received: 10, missed: 0, time: { count: 10, min: near, p50: near } },
    });
    expect(summary.groups).toMatchObject({ formed: 5, broken: 0, wait: { count: 15 } });
    expect(spread(app.joined)).toEqual([2, 2, 2, 2, 2]);
    expect(code).toBe(0);
  },
);

test("one worker's clock may be an hour wrong", async () => {
  const app = await rooms({ delayMs: PLANTED });
  // The first worker to start takes the file.
  const wrongClock = `if (/worker.main/.test(process.argv[1])) try {
  require('fs').writeFileSync('taken', '', { flag: 'wx' });
  const { now } = Date;
  Date.now = () => now() + 3600e3;
  Object.defineProperty(performance, 'timeOrigin', { value: performance.timeOrigin + 3600e3 });
} catch {}`;
  const folder = project({ 'j.ts': inRoom('protocol', ONE_MOVE, { group: 3 }), 'clock.cjs': wrongClock });
  const args = `run j.ts --url ${app.url} --rate 12/s --visits 12 --workers 2 --out out`.split(' ');
  const { code, output } = await folder.start(args, { env: { NODE_OPTIONS: '--require ./clock.cjs' } }).ended;
  expect(folder.has('taken')).toBe(true);
  expect(folder.summary('out').deliveries, output).toMatchObject({
    move: { missed: 0, time: { count: 8, min: near, p50: near } },
  });
  expect(code).toBe(0);
});

test.skipIf(!hasNats)("so may a machine's, and the doubt that is left is stated", async ({ skip }) => {
  skip(lacks('faketime'));
  const app = await rooms({ delayMs: PLANTED });
  const broker = await startBroker();
  onTestFinished(() => broker.stop());
  const at = ['--broker', `nats://${broker.address}`];
  for (const env of [{}, await ahead(onTestFinished)])
    await project()
      .start(['worker', ...at, '--capacity', '1'], { env })
      .printed(/Waiting for a run/);
  const folder = project({ 'j.ts': inRoom('page', ONE_MOVE, { group: 3 }) });
  const load = ['--users', '3', '--visits', '15', '--machines', '2', '--allow-saturation'];
  const { code, summary, output } = await folder.run('j.ts', '--url', app.url, ...at, ...load);
  const { time, missed, clockDoubtMs } = summary.deliveries!.move!;
  expect(Math.max(...Object.values(summary.machines!).map((one) => one.clockOffsetMs))).toBeGreaterThan(
    29_000,
  );
  expect({ time, missed }, output).toMatchObject({ missed: 0, time: { count: 10, min: near, p50: near } });
  expect(clockDoubtMs).toBeGreaterThan(0);
  expect(output).toMatch(/in doubt by up to [\d.]+ ms/);
  expect(spread(app.joined)).toEqual([2, 2, 2, 2, 2]);
  expect(code).toBe(0);
});

test('a receiver who looks late gets the true time or none, and one who joins late gets none', async () => {
  const app = await rooms({ delayMs: PLANTED });
  const late = `await think(3500);
for (const n of [1, 2]) await delivery.receive('news', () => see('v1-' + n));`;
  const folder = project({
    'writer.ts': inRoom(
      'protocol',
      `for (const n of [1, 2]) { await think(600); await delivery.send('news', 'v1-' + n, post); }`,
    ),
    'socket.ts': inRoom('protocol', late),
    'page.ts': inRoom('page', late),
    'append.csv': 'append\n1',
    'busload.config.ts': `export default { scenarios: {
  writer: { journey: 'writer.ts', load: { burst: 1, duration: 1, start: '1s' } },
  socket: { journey: 'socket.ts', load: { users: 1, visits: 1 } },
  redrawn: { journey: 'page.ts', load: { users: 1, visits: 1 } },
  appended: { journey: 'page.ts', data: 'append.csv', load: { users: 1, visits: 1 } },
  latecomer: { journey: 'socket.ts', load: { users: 1, visits: 1, start: '2500ms' } },
}, thresholds: Object.fromEntries(['socket', 'redrawn', 'appended'].map((one) => ['delivery{scenario:' + one + '}', ['count>0', 'max<1000']])) };`,
  });
  const { summary, output } = await folder.run('--url', app.url, '--allow-saturation');
  // The list that is drawn anew no longer shows when its first item came.
  expect(
    summary.thresholds.map(({ value }) => value),
    output,
  ).toEqual([2, near, 1, near, 2, near]);
  expect(summary.deliveries!.news).toMatchObject({ received: 8, missed: 0, time: { count: 5 } });
  expect(summary.warnings.join()).toContain('1 of 8 deliveries of "news" could not be timed');
});

test("a page's wait in the lobby is no part of the step that it stands in", async () => {
  const app = await rooms();
  const folder = project({
    'j.ts': inRoom(
      'page',
      `if (visit.id === 2) { await see('v1-1'); await think(1500); return post(); }
await step('join', async () => { await post(); await person.waitForOthers(page.locator('#post-v2-1')); await see('v2-1'); });`,
    ),
  });
  const { summary, output } = await folder.run(
    'j.ts',
    '--url',
    app.url,
    '--users',
    '2',
    '--allow-saturation',
  );
  expect(summary.groups!.wait.min, output).toBeGreaterThan(1400);
  expect(summary.steps.join!.response.max).toBeLessThan(300);
});

test('a Playwright test times a delivery, and its automatic steps leave the wait for the sender out', async () => {
  const app = await rooms({ delayMs: PLANTED });
  const folder = project({
    'chat.spec.ts': `import { test } from '@playwright/test';
import { delivery } from 'busload';
test('chat', async ({ page }) => {
  const [me, other] = test.info().parallelIndex === 0 ? ['a', 'b'] : ['b', 'a'];
  await page.goto('/?who=' + me);
  const seen = delivery.receive('chat', () => page.locator('#post-' + other + '-1').waitFor().then(() => other));
  await page.waitForTimeout(me === 'a' ? 1000 : 2500);
  await delivery.send('chat', me, () => page.getByRole('button').click());
  await seen;
});`,
  });
  const { summary, output } = await folder.run(
    'chat.spec.ts',
    '--url',
    app.url,
    '--users',
    '2',
    '--allow-saturation',
  );
  expect(summary.deliveries!.chat!.time, output).toMatchObject({ count: 2, min: near });
  expect(Math.max(...Object.values(summary.steps).map(({ response }) => response.max!))).toBeLessThan(700);
});

// Groups, lobbies and missed deliveries, held against what a server saw and dropped.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { steerable, until } from '../support/disrupt.ts';
import { PAGES } from '../support/docs.ts';
import { inRoom, ONE_MOVE, rooms } from '../support/rooms.ts';
import { fixture, project } from '../support/scratch.ts';

const game = (body: string, before = '') => ({ 'j.ts': inRoom('protocol', body, { group: 3 }, before) });
const args = (url: string, more: string) =>
  `j.ts --url ${url} --workers 2 --allow-saturation ${more}`.split(' ');
const idOf = (text: string) => Number(/\d+/.exec(text)![0]);

test("the docs' game runs as it stands, and a visit is replayed with its group", async () => {
  const app = await fixture();
  const { blocks } = PAGES.find(({ path }) => path === 'docs/reference/groups.md')!;
  const folder = project({ 'game.ts': blocks.find(({ file }) => file === 'game.ts')!.code });
  const load = ['--burst', '6', '--duration', '1s', '--allow-saturation'];
  const { code, summary, output, out } = await folder.run('game.ts', '--url', app.url, ...load);
  expect(summary, output).toMatchObject({
    groups: { formed: 2, broken: 0, wait: { count: 12 } },
    deliveries: { move: { sent: 2, received: 4, missed: 0 } },
  });
  expect(code).toBe(0);
  const replayed = await folder.cli('try', '--from', out, '--visit', '5', '--json');
  expect(JSON.parse(replayed.stdout).visits, replayed.output).toMatchObject(
    [1, 2, 3].map((seat) => ({ id: 3 + seat, group: { id: 2, seat }, outcome: 'passed' })),
  );
  expect((await app.stats()).methods['tables.move']).toBe(3);
});

test('members keep their arrival times and rows, bring values by seat, and wait in no step; a remainder is reported', async () => {
  const app = await rooms();
  const folder = project({
    ...game(`const met = await step('lobby', () => group.meet('seated', group.seat === 2 ? undefined : { name: data.name }));
console.log('met', group.id, group.seat, JSON.stringify(met));`),
    'names.csv': `name\n${[...'abcdefg'].map((letter) => `person-${letter}`).join('\n')}`,
  });
  const { code, summary, output, out } = await folder.run(
    ...args(app.url, '--rate 2/s --duration 3500ms --data names.csv'),
  );
  expect(app.joined.map(({ room, name }) => `${room} ${name}`)).toEqual(
    [...'abcdef'].map((letter, at) => `${at < 3 ? 1 : 2} person-${letter}`),
  );
  expect(output).toContain('met 2 2 [{"name":"person-d"},null,{"name":"person-f"}]');
  // The first of a group comes a second before its last.
  const { wait, ...groups } = summary.groups!;
  expect(groups).toEqual({ formed: 2, broken: 0, unfilled: 1 });
  expect(summary.steps.lobby!.response.max).toBeLessThan(wait.max! / 4);
  expect(summary.warnings.join()).toContain('1 user found no full group');
  expect(folder.read(`${out}/events.jsonl`)).not.toContain('person-');
  expect(code).toBe(0);
});

test('a member that fails or leaves releases the others, and one cause is one failure', async () => {
  const app = await rooms();
  const folder = project(
    game(`await group.meet('seated');
if (group.id === 1 && group.seat === 2) throw new Error('planted');
if (group.id === 2 && group.seat === 3) await person.leave();
if (group.id === 3) throw new Error('all at once');
if (group.id === 4) await group.meet(group.seat === 1 ? 'left' : 'right');
if (group.id === 5 && group.seat > 1) await group.meet('never');
if (group.id < 3) await see('nothing', '5m');`),
  );
  const { code, summary, output } = await folder.run(...args(app.url, '--users 6 --visits 18'));
  expect(summary.visits, output).toMatchObject({
    started: 18,
    passed: 4,
    failed: 4,
    abandoned: 1,
    interrupted: 9,
  });
  expect(summary.groups).toMatchObject({ formed: 6, broken: 5 });
  expect(summary.errors.map(({ message, location }) => `${message} ${location}`)).toEqual(
    expect.arrayContaining(
      [
        /^Seat 1 finished its journey without coming to the meeting "never".* j\.ts:\d+$/,
        /^Seat \d came to the meeting "\w+", while seat \d waits at "\w+".* j\.ts:\d+$/,
        /^all at once/,
        /^planted/,
      ].map((pattern) => expect.stringMatching(pattern)),
    ),
  );
  expect(code).toBe(1);
});

test("a wait at a meeting is not held against the visit's timeout, so the member that hangs is the one that fails", async () => {
  const app = await rooms();
  const folder = project(
    game(`if (group.seat === 3) await new Promise(() => {});\nawait group.meet('seated');`),
  );
  const { summary, output } = await folder.run(...args(app.url, '--rate 2/s --visits 3 --visit-timeout 4s'));
  expect(summary.visits, output).toMatchObject({ failed: 1, interrupted: 2 });
  expect(
    JSON.parse(
      /\{"visit":3,[^}]*\}|\{[^{}]*"visit":3,"count"[^}]*\}/.exec(folder.read('run-1/events.jsonl'))![0],
    ).message,
  ).toContain('did not finish within 4s');
});

test('a worker that is killed while a group waits at a meeting gives an invalid run, which ends by itself', async () => {
  const app = await rooms();
  const folder = project(game(`if (group.seat === 2) await think('9m');\nawait group.meet('seated');`));
  const running = folder.run(...args(app.url, '--users 3'));
  await until(() => app.joined.length === 3);
  process.kill(Number(app.joined.find(({ who }) => who === 'v2')!.pid), 'SIGKILL');
  const { code, summary, output } = await running;
  expect(summary, output).toMatchObject({
    status: 'invalid',
    visits: { failed: 0, interrupted: 3 },
    groups: { formed: 1, broken: 1 },
  });
  expect(code).toBe(3);
});

test('people added from the dashboard make groups of their own, and their remainder is released', async () => {
  const app = await rooms();
  const folder = project(game(ONE_MOVE));
  const run = await steerable(folder, ...args(app.url, '--rate 1/s --duration 6s'));
  await until(() => app.joined.length > 0);
  await run.disrupt('burst', { people: 4, overMs: 100 });
  const { code, summary, output } = await run.ended();
  expect(summary, output).toMatchObject({
    visits: { started: 10, passed: 9, interrupted: 1 },
    groups: { formed: 3, broken: 0, unfilled: 1 },
    deliveries: { move: { sent: 3, received: 6, missed: 0 } },
  });
  expect(code).toBe(0);
});

test("an app's lobby may outlast the timeout, and fails the visit once nobody else can come", async () => {
  const app = await rooms();
  const folder = project({
    'j.ts': inRoom(
      'protocol',
      `if (visit.id === 2) { await think('5s'); await post(); }
else await step('lobby', () => person.waitForOthers(() => see(visit.id === 1 ? 'v2-1' : 'never', '9m')));`,
    ),
  });
  const { summary, output } = await folder.run(...args(app.url, '--users 3 --timeout 3s'));
  expect(summary.visits, output).toMatchObject({ passed: 2, failed: 1 });
  expect(summary.errors).toMatchObject([
    {
      message: expect.stringContaining('The others did not come'),
      location: expect.stringContaining('j.ts'),
    },
  ]);
  expect(summary.groups!.wait.min).toBeGreaterThan(3000);
  expect(summary.steps.lobby!.response.max).toBeLessThan(1000);
});

test('planted misses in groups are counted exactly, in every output, and no key is kept', async () => {
  // Group 2 loses one, and group 4 both.
  const app = await rooms({ drops: (_, who) => [5, 11, 12].includes(idOf(who)) });
  const folder = project(game(ONE_MOVE.replace("'-1'));", "'-1', '4s'));")));
  const { code, summary, stdout, out } = await folder.run(...args(app.url, '--users 15 --junit out.xml'));
  expect(app.truth).toEqual({ passedOn: 7, dropped: 3 });
  expect(summary.deliveries!.move, stdout).toMatchObject({ sent: 5, received: 7, missed: 3 });
  expect(summary.visits.failed).toBe(2);
  expect(stdout).toMatch(/move +5 +7 +3 .*The delivery "move" was missed 3 times/s);
  expect((await folder.cli('report', out, '--format', 'markdown')).stdout).toContain('| move | 5 | 7 | 3 |');
  expect(folder.read('out.xml')).toMatch(/<failure message="5 sent, 7 received, 3 missed"/);
  const stored = readdirSync(`${folder.folder}/${out}`).filter((name) => name.includes('.'));
  expect(stored.filter((name) => folder.read(`${out}/${name}`).includes('v10-1'))).toEqual([]);
  expect(code).toBe(1);
});

test('a miss that no journey notices fails the run, unless a threshold allows it', async () => {
  const app = await rooms({ drops: (key, who) => idOf(who) % 10 === 0 && /-[23]$/.test(key) });
  const folder = project({
    'j.ts': inRoom(
      'protocol',
      `await group.meet('all');
if (group.seat === 1) for (let n = 1; n <= 5; n++) await delivery.send('news', 'v1-' + n, post);
else while ((await delivery.receive('news', see)) !== 'v1-5');`,
      { group: 40 },
    ),
  });
  const failed = await folder.run(...args(app.url, '--users 40'));
  expect(app.truth.dropped).toBe(8);
  expect(failed.summary, failed.output).toMatchObject({
    status: 'failed',
    visits: { passed: 40 },
    deliveries: { news: { sent: 5, received: app.truth.passedOn, missed: 8 } },
  });
  app.posts.length = 0;
  const allowed = await folder.run(
    ...args(app.url, '--users 40'),
    '--threshold',
    'delivery.missed: rate<0.05',
  );
  expect(allowed.summary.thresholds, allowed.output).toMatchObject([{ value: 8 / (5 * 39), ok: true }]);
  expect(allowed.code).toBe(0);
});

test('keys that never match, and a name that nobody receives, give no pass', async () => {
  const app = await rooms();
  const folder = project({
    'j.ts': inRoom(
      'protocol',
      `if (visit.id === 2) return delivery.receive('news', async () => 'another ' + (await see()));
await delivery.send('news', 'v1-1', post);
if (data.misspelt) await delivery.send('nwes', 'v1-2', post);`,
    ),
    'misspelt.csv': 'misspelt\n1\n1',
  });
  const unmatched = await folder.run(...args(app.url, '--users 2'));
  expect(unmatched).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('"news" was sent, and nobody received it'),
  });
  const misspelt = await folder.run(...args(app.url, '--users 2 --data misspelt.csv'));
  expect(misspelt).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/"nwes" was missed once.*No visit called/),
  });
});

test('the gate finds deliveries that got slower, or were missed, while calls stayed quick', async () => {
  const [before, after] = [
    await rooms({ delayMs: 20 }),
    await rooms({ delayMs: 400, drops: (_, who) => idOf(who) % 6 === 0 }),
  ];
  const folder = project(game(ONE_MOVE.replace("'-1'));", "'-1', '3s')).catch(() => {});")));
  const { code, summary, output } = await folder.run(
    ...args(after.url, `--against ${before.url} --rate 36/s --duration 7s`),
  );
  const verdictOf = (metric: string) =>
    summary.comparison!.measures.find((one) => one.metric === metric)?.verdict;
  expect([verdictOf('delivery'), verdictOf('delivery.missed')], output).toEqual(['regressed', 'regressed']);
  expect([before.truth.passedOn, after.truth.passedOn, summary.deliveries!.move!.received]).toEqual([
    84, 63, 63,
  ]);
  expect(code).toBe(1);
});

test('paced users who rest between visits are waited for, and those left over at the end never reach the app', async () => {
  const app = await rooms();
  const folder = project(game(`await group.meet('seated');`));
  // The users are due at 0, 2.5 and 5 s, and at 8, 10.5 and 13 s, by when the load has ended.
  const { summary, output } = await folder.run(
    ...args(app.url, '--users 3 --ramp 7500ms --pace 8s --duration 12900ms'),
  );
  expect(summary.groups, output).toMatchObject({ formed: 1, unfilled: 2 });
  expect(summary.duration).toBeGreaterThan(12_900);
  expect(app.joined).toHaveLength(3);
});

test('a capacity search takes whole groups, and stops where deliveries are missed', async () => {
  // From the third group at once on, it loses each group's first post to seat 3.
  const app = await rooms({
    drops: (key, who) => app.openRooms() > 2 && idOf(who) === idOf(key) + 2 && key.endsWith('-1'),
  });
  const folder = project(
    game(`const [first] = await group.meet('seated', who);
await think(200);
if (group.seat === 1) for (const n of [1, 2]) await delivery.send('move', first + '-' + n, post, { to: 2 });
else while (!(await delivery.receive('move', see)).endsWith('-2'));
await group.meet('done');`),
  );
  const flags = '--max-users 9 --duration 1s --warmup 1s --json --threshold delivery:max<60000';
  const { stdout, stderr } = await folder.cli('capacity', ...args(app.url, flags));
  const { levels, ...study } = JSON.parse(stdout);
  expect(study, stderr).toMatchObject({ users: 6, failsAt: 9 });
  expect(levels.at(-1).reasons).toEqual([expect.stringContaining('"move" was missed')]);
});

test('a lobby that never opens gets no pass from a run that cuts its visits off', async () => {
  const app = await rooms();
  const folder = project({
    'j.ts': inRoom('protocol', `if (visit.id <= 2) await person.waitForOthers(() => see('never', '9m'));`),
  });
  const { code, output } = await folder.run(
    ...args(app.url, '--rate 2/s --duration 5s --timeout 3s --grace 1s'),
  );
  expect(output).toContain('cut off 2 visits that had waited for others for over 3s');
  expect(code).toBe(3);
});

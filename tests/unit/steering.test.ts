import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import { VisitAllocator } from '../../runner/coordinator/visit-allocator.ts';
import { doubtOfGroups } from '../../runner/coordinator/action-doubts.ts';
import { Controls } from '../../runner/coordinator/controls.ts';
import { readAction } from '../../runner/coordinator/read-action.ts';
import { Steering } from '../../runner/coordinator/steering.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { VisitScheduler } from '../../runner/worker/visit-scheduler.ts';
import { TaskGroup } from '../../runner/worker/tasks.ts';
import { record, scenario, ScriptedFeed } from '../support/feed.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const VISIT_MS = 1000;

/** A run on a fake clock, with two workers whose visits take a second each. */
async function simulate(settings, actions: Record<number, object> = {}, rows = 0) {
  const { schedule } = await resolveSchedule({ entries: [{ journey: 'a.ts' }], seed: 's', ...settings });
  if (rows) {
    schedule.data = [{ path: 'rows.csv', sha256: '', rows, mode: settings.mode ?? 'unique' }];
    schedule.scenarios[0].data = 0;
  }
  const plan = { ...schedule, workers: 2, comparison: settings.comparison };
  const [visits, warnings, refusals] = [[], [], []];
  const recorder = new Recorder(0, Date.now);
  const desk = new VisitAllocator(
    { plan, tables: [{ row: (index) => ({ index }) }] },
    { app: recorder, old: recorder },
    { closed: () => lanes.forEach((one) => one.close()), warn: (message) => warnings.push(message) },
  );
  let requests = 0;
  const visit = async (claim) => {
    const request = ++requests;
    const ticket = desk.claim(1, request, claim);
    if (!ticket) return false;
    visits.push({ ...ticket, at: Date.now() });
    await new Promise((resolve) => setTimeout(resolve, VISIT_MS));
    desk.release(1, request);
    return true;
  };
  const tasks = [new TaskGroup(), new TaskGroup()];
  for (const own of tasks) own.add(new Promise((resolve) => setTimeout(resolve, settings.otherLoadMs ?? 0)));
  const lanes = tasks.map(
    (tasks, index) =>
      new VisitScheduler(
        { seed: 's', slice: { index, of: 2 }, tasks, elapsedMs: Date.now, visit },
        plan.loads[0],
        0,
      ),
  );
  const working = new Set([1, 2]);
  const steering = new Steering(plan, {
    working: () => [...working],
    isOpen: (load) => desk.isOpen(load),
    send: (worker, order) => lanes[worker - 1].steer(order),
  });
  const feed = new ScriptedFeed(plan);
  const emit = (events) => [...recorder.flush(), ...events].forEach((event) => feed.add(event));
  const controls = new Controls({
    fold: feed.fold,
    steering,
    elapsedMs: Date.now,
    hasEnded: () => false,
    emit,
  });
  for (const [at, action] of Object.entries(actions))
    setTimeout(() => refusals.push(controls.control(action)?.text ?? 'done'), Number(at));
  lanes.forEach((one) => one.start());
  tasks.forEach(({ done }, index) => void done.then(() => working.delete(index + 1)));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(working.size).toBe(0);
  const { bursts } = feed.view();
  emit([]);
  emit(controls.finish(Date.now()));
  const perSecond = Array.from(
    { length: 10 },
    (_, second) => visits.filter(({ at }) => Math.floor(at / 1000) === second).length,
  );
  return { visits, warnings, refusals, perSecond, bursts, told: [...feed.fold.warnings].slice(1) };
}

const distinct = (values) => new Set(values).size;

test('users are added at once, and those taken away finish their visit first', async () => {
  const { perSecond, visits } = await simulate(
    { load: { users: 2, duration: '8s' } },
    { 2500: { kind: 'users', users: 5 }, 5200: { kind: 'users', users: 1 } },
  );
  expect(perSecond).toEqual([2, 2, 5, 5, 5, 2, 1, 1, 0, 0]);
  expect(distinct(visits.map(({ id }) => id))).toBe(visits.length);
  for (const user of [1, 2, 3, 4, 5]) {
    const starts = visits.filter((one) => one.user === user).map(({ at }) => at);
    expect(Math.min(...starts.slice(1).map((at, index) => at - starts[index]))).toBe(VISIT_MS);
  }
});

test('a worker whose own arrivals have ended, and which has another load, sends its share of a burst', async () => {
  const { visits } = await simulate(
    { load: { rate: '1/5s', duration: '9s' }, otherLoadMs: 9000 },
    { 7000: { kind: 'burst', people: 10, overMs: 1000 } },
  );
  expect(visits.filter(({ at }) => at >= 7000)).toHaveLength(10);
});

test('a pause starts nothing, and the plan goes on from where the clock is', async () => {
  const pause = { 1900: { kind: 'pause' }, 4900: { kind: 'resume' } };
  const open = await simulate({ load: { rate: '4/s', duration: '7s' } }, pause);
  expect(open.perSecond).toEqual([4, 4, 0, 0, 0, 4, 4, 0, 0, 0]);
  expect(open.visits.at(-1).id).toBe(28);
  expect(open.told).toEqual(['About 12 arrivals fell into the pause that ended at 5s, and did not come.']);
  vi.setSystemTime(0);
  const closed = await simulate({ load: { users: 2, visits: 8 } }, pause);
  expect(closed.perSecond).toEqual([2, 2, 0, 0, 2, 2, 0, 0, 0, 0]);
});

test("a burst's people wait out each pause, none comes after the end, and those who are cut off are counted", async () => {
  const gaps = fc.array(fc.integer({ min: 1, max: 4000 }), { maxLength: 5 });
  const bursts = fc.record({
    people: fc.integer({ min: 1, max: 60 }),
    overMs: fc.integer({ min: 100, max: 40_000 }),
  });
  await fc.assert(
    fc.asyncProperty(bursts, gaps, async (burst, gapsMs) => {
      const startsOf = async (duration: string, more = {}) => {
        vi.setSystemTime(0);
        const actions = { 500: { kind: 'burst', ...burst, isConfirmed: true }, ...more };
        const result = await simulate({ load: { rate: '1/h', duration } }, actions);
        return { ...result, starts: result.visits.map(({ at }) => at).slice(1) };
      };
      const switches = gapsMs.map((_, index) =>
        gapsMs.slice(0, index + 1).reduce((sum, ms) => sum + ms, 500.5),
      );
      const times = switches.map(Math.ceil);
      let expected = (await startsOf('50s')).starts;
      expect(expected).toHaveLength(burst.people);
      for (let index = 0; index < times.length; index += 2) {
        const [from, to = Infinity] = times.slice(index);
        expected = expected.map((at) => (at >= from ? at + to - from : at));
      }
      expected = expected.filter((at) => at < 21_000);

      const kinds = times.map((at, index) => [at, { kind: index % 2 ? 'resume' : 'pause' }]);
      const { starts, told, bursts } = await startsOf('21s', Object.fromEntries(kinds));
      expect(starts).toEqual(expected);
      const missing = burst.people - expected.length;
      expect(told).toEqual(
        missing ? [`${missing} of the ${burst.people} who were sent in extra bursts did not come.`] : [],
      );
      if (times.length % 2 === 0) expect(Math.abs(bursts.tooLate - missing)).toBeLessThanOrEqual(1);
    }),
    { seed: 28, numRuns: 40 },
  );
});

test('a burst that outlasts the load is asked about, and comes only once it is confirmed', async () => {
  const burst = { kind: 'burst', people: 100, overMs: 10_000 };
  const { refusals, visits } = await simulate(
    { load: { rate: '1/h', duration: '6s' }, otherLoadMs: 6000 },
    { 1000: burst, 1001: { ...burst, isConfirmed: true } },
  );
  // Nine in ten come in the first half.
  expect(refusals).toEqual(['The load ends at 6s, so about 9 of these 100 will not come.', 'done']);
  expect(visits.length - 1).toBeOneOf([90, 91]);
});

test.each([
  [{ rate: '1/s', visits: 9 }, "The load ends after 9 visits, the burst's included"],
  [{ users: 2, visits: 9 }, 'The load ends once its users have begun 9 visits'],
  [{ users: 2 }, 'The run will go on until the burst is over, for 3s or more.'],
])('a burst on a load with no set length is asked about: %o', async (load, question) => {
  const { refusals } = await simulate({ load }, { 100: { kind: 'burst', people: 20, overMs: 3000 } });
  expect(refusals[0]).toContain(question);
});

test('the first change to a run that is to be compared is asked about', async () => {
  const { refusals } = await simulate(
    { load: { users: 2, duration: '3s' }, comparison: { allowMismatch: false } },
    {
      100: { kind: 'note', text: 'a' },
      200: { kind: 'pause' },
      300: { kind: 'pause', isConfirmed: true },
      400: { kind: 'resume' },
    },
  );
  expect(refusals).toEqual(['done', expect.stringContaining('cannot be compared'), 'done', 'done']);
});

test('a crowd that cannot fill its groups is asked about', () => {
  const { plan } = record({ scenarios: [scenario('game', { group: 3 })] });
  const burst = (people) => doubtOfGroups({ kind: 'burst', people, overMs: 1000 }, plan);
  expect([burst(9), burst(10)]).toEqual([undefined, expect.stringContaining('a multiple of 3')]);
  expect(doubtOfGroups({ kind: 'users', users: 2 }, plan)).toContain('It takes 3 users');
});

test('the arrivals that a pause skips are counted at the rate of their time', async () => {
  const { told } = await simulate(
    { load: { rate: '1/s', duration: '9s' } },
    { 500: { kind: 'pause' }, 6500: { kind: 'rate', perSecond: 10 }, 7500: { kind: 'resume' } },
  );
  expect(told[0]).toContain('About 16 arrivals');
});

test('a new rate and an extra burst reuse no id and no row', async () => {
  const { perSecond, visits } = await simulate(
    { load: { rate: '2/s', duration: '6s' } },
    { 1999: { kind: 'rate', perSecond: 5 }, 3000: { kind: 'burst', people: 7, overMs: 900 } },
    100,
  );
  expect(perSecond).toEqual([2, 3, 5, 12, 5, 5, 0, 0, 0, 0]);
  for (const key of ['id', 'user', 'rowIndex']) expect(distinct(visits.map((one) => one[key])), key).toBe(32);
});

test("added people never take the plan's rows", async () => {
  const { visits, warnings } = await simulate(
    { load: { rate: '2/s', duration: '5s' } },
    { 100: { kind: 'burst', people: 7, overMs: 500 } },
    13,
  );
  expect(visits.map(({ rowIndex }) => rowIndex).sort((a, b) => a - b)).toEqual([...Array(13).keys()]);
  expect(warnings[0]).toContain('not all who were added came');
});

test('an added user keeps one row of its own', async () => {
  const { visits } = await simulate(
    { load: { users: 2, duration: '4s' }, mode: 'user' },
    { 500: { kind: 'users', users: 4 } },
    9,
  );
  expect(distinct(visits.map(({ user, rowIndex }) => `${user} ${rowIndex}`))).toBe(4);
  expect(distinct(visits.map(({ rowIndex }) => rowIndex))).toBe(4);
});

test('what does not fit the load is refused, with the reason', async () => {
  const { refusals } = await simulate(
    { load: { users: 2, duration: '3s' } },
    { 100: { kind: 'rate', perSecond: 1 }, 200: { kind: 'resume' }, 9000: { kind: 'pause' } },
  );
  expect(refusals).toEqual([
    'This load has users, not a rate.',
    'The run is not paused.',
    'The load has ended.',
  ]);
  for (const odd of [
    null,
    'stop',
    { kind: 'users', users: 1.5 },
    { kind: 'rate', perSecond: Infinity },
    { kind: 'note', text: ' ' },
  ])
    expect(readAction(odd)).toBeTypeOf('string');
  expect(readAction({ kind: 'stop', extra: 1 })).toEqual({ kind: 'stop' });
});

test.each([
  { rate: '20/s', duration: '5s' },
  { users: 4, visits: 100 },
])('against another build, each gets the same visits: %o', async (load) => {
  const { visits } = await simulate({ load, against: 'http://old' }, {}, 50);
  const side = (old) => visits.filter((one) => one.old === old).map(({ id, rowIndex }) => [id, rowIndex]);
  expect(side(true)).toEqual(side(undefined));
  expect(side(true)).toHaveLength(50);
  const oldFirst = visits.filter(({ old }, index) => old && index % 2 === 0).length;
  expect(oldFirst).toBeGreaterThan(12);
  expect(oldFirst).toBeLessThan(38);
});

test('more load is refused once a machine has ended, since no other can send its share', async () => {
  const { schedule } = await resolveSchedule({
    entries: [{ journey: 'a.ts' }],
    load: { rate: '1/s', duration: '9s' },
  });
  const helm = { working: () => [2], isOpen: () => true };
  const steering = new Steering({ ...schedule, workers: 2, machines: [{}, {}] }, helm);
  for (const action of [
    { kind: 'rate', perSecond: 10 },
    { kind: 'burst', people: 5, overMs: 1000 },
  ])
    expect(steering.whyNot(action, 0)).toContain('A machine has already ended');
  expect(steering.whyNot({ kind: 'pause' }, 0)).toBeUndefined();
});

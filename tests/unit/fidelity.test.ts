import { describe, expect, test } from 'vitest';
import { resolveLoad } from '../../runner/config/load.ts';
import type { LoadConfig } from '../../runner/config/types.ts';
import type { Load, UsersShape } from '../../runner/core/plan.ts';
import { compareSides } from '../../runner/recording/fidelity.ts';
import { splitUsers } from '../../runner/recording/split.ts';
import { peakUsers, activePeriods } from '../../runner/schedule/users.ts';
import { visitsOf, type Visitor } from '../support/notes.ts';

type Act = (visitor: Visitor) => void;

function verdicts(real: Act, copy: Act, { cpu = [0, 0], inFile = true } = {}) {
  const side = (act: Act, ms: number) => ({ visits: visitsOf(act, undefined, 20), cpuMs: { app: ms } });
  const rows = compareSides(side(real, cpu[0]!), side(copy, cpu[1]!), () => inFile);
  return Object.fromEntries(rows.map(({ kind, name, verdict }) => [`${kind} ${name}`, verdict]));
}

describe('comparing replays with browsers', () => {
  const times = (count: number) => (v: Visitor) => Array.from({ length: count }, () => v.call('save', ['x']));
  const sometimes = (visits: number) => (v: Visitor) => v.nth < visits && v.call('rare');

  test('calls must agree exactly, in number and in the shape of their parameters', () => {
    expect(verdicts(times(50), times(50))).toMatchObject({ 'method save': 'same', 'messages sent': 'same' });
    expect(verdicts(times(50), times(49))).toMatchObject({
      'method save': 'differs',
      'messages sent': 'close',
    });
    expect(verdicts((v) => v.call('save', ['x', { a: 1 }]), times(1))['method save']).toBe('differs');
    expect(verdicts(times(1), (v) => v.subscribe('save', ['x']))).toMatchObject({
      'method save': 'differs',
      'subscription save': 'differs',
    });
  });

  test('a publication that has grown differs, and heartbeats do not', () => {
    const feed = (size: number) => (v: Visitor) =>
      v.subscribe('feed', [], 'feed', [{ _id: 'a', text: 'x'.repeat(size) }]);
    expect(verdicts(feed(1300), feed(1000))).toMatchObject({
      'bytes received': 'differs',
      'messages received': 'same',
    });
    expect(
      verdicts((v) => [times(1)(v), v.message('received', { msg: 'ping' })], times(1))['messages received'],
    ).toBe('same');
  });

  test('what varies is never called the same unless it is, and a call that the file lacks is no chance', () => {
    expect(verdicts(sometimes(8), sometimes(6))['method rare']).toBe('unsure');
    expect(verdicts(sometimes(16), sometimes(3))['method rare']).toBe('differs');
    expect(verdicts(sometimes(1), sometimes(0))['method rare']).toBe('unsure');
    expect(verdicts(sometimes(1), sometimes(0), { inFile: false })['method rare']).toBe('differs');
  });

  test.each([
    [2000, 1620, 'close'],
    [2000, 1580, 'differs'],
    [2000, 2420, 'differs'],
    [100, 50, 'unsure'],
    [0, 0, 'unsure'],
  ])('%d ms of CPU against %d is %s', (real, copy, verdict) => {
    expect(verdicts(times(1), times(1), { cpu: [real, copy] })['cpu app']).toBe(verdict);
  });
});

describe('dividing users between browsers and replays', () => {
  const resolved = async (load: LoadConfig) => (await resolveLoad(load, [])) as Load<UsersShape>;
  const atWork = (load: Load<UsersShape>, ms: number) =>
    Array.from({ length: peakUsers(load.shape) }, (_, index) => activePeriods(load, index + 1)).filter(
      (own) => own.some(({ fromMs, toMs }) => fromMs <= ms && ms < toMs),
    ).length;

  test.each<LoadConfig>([
    { users: 200, ramp: '40s', duration: '1m' },
    {
      stages: [
        { duration: '20s', users: 200 },
        { duration: '20s', users: 3 },
        { duration: '20s', users: 3 },
      ],
    },
    { stepping: { start: 50, add: 50, every: '10s', max: 200, hold: '20s', remove: 100 } },
  ])('keeps the total of %j at every moment, with a browser in it', async (given) => {
    const whole = await resolved(given);
    const [few, many] = await Promise.all(splitUsers(given, whole, 10).map(resolved));
    expect([peakUsers(few!.shape), peakUsers(many!.shape)]).toEqual([10, 190]);
    for (let ms = 500; ms < 70_000; ms += 1000) {
      expect(Math.abs(atWork(few!, ms) + atWork(many!, ms) - atWork(whole, ms))).toBeLessThanOrEqual(1);
      expect(atWork(few!, ms) > 0).toBe(atWork(whole, ms) > 0);
    }
  });

  test('keeps the number of visits, and refuses to leave nobody to replay', async () => {
    const given = { users: 30, visits: 100 };
    const whole = await resolved(given);
    expect(splitUsers(given, whole, 4)).toEqual([
      { users: 4, visits: 13 },
      { users: 26, visits: 87 },
    ]);
    expect(() => splitUsers(given, whole, 30)).toThrow("leaves none of the load's 30 users");
  });
});

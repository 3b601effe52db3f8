import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import type { LoadConfig } from '../../runner/config/types.ts';
import { arrivals } from '../../runner/schedule/arrivals.ts';
import { Roster } from '../../runner/schedule/roster.ts';
import { Seating } from '../../runner/schedule/seating.ts';

const entryOf = (name: string, group: number | undefined, more = {}) => ({
  journey: `${name}.ts`,
  found: [{ name, kind: 'protocol' as const, group }],
  ...more,
});
const planned = (load: LoadConfig, more = {}) =>
  resolveSchedule({ entries: [entryOf('game', 3)], load, ...more });

test('in any mix of journeys, a group is a run of visits of one journey, with its own id and the time of its last arrival', async () => {
  const mix = fc.array(
    fc.tuple(fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }), fc.integer({ min: 1, max: 4 })),
    {
      minLength: 1,
      maxLength: 3,
    },
  );
  await fc.assert(
    fc.asyncProperty(mix, async (journeys) => {
      const entries = journeys.map(([group, weight], index) => entryOf(`j${index}`, group, { weight }));
      const own = entryOf('own', 2, { load: { burst: 4 } });
      const load = { rate: '10/s', duration: '20s', spacing: 'poisson' as const };
      const { schedule } = await resolveSchedule({ entries: [...entries, own], load, seed: 's' });
      const roster = new Roster(schedule);
      const seating = new Seating(schedule, roster);
      const groups = new Map<number, any[]>();
      schedule.loads.forEach((one, index) => {
        for (const { nth, atMs } of arrivals(one as never, 's', index)) {
          const seat = seating.seatOf(index, nth);
          const scenario = roster.scenarioOf(index, nth);
          expect(seat?.size).toBe(schedule.scenarios[scenario]!.group);
          if (seat)
            groups.set(seat.id, [...(groups.get(seat.id) ?? []), { ...seat, index, nth, atMs, scenario }]);
        }
      });
      expect([...groups.keys()]).toEqual([...groups.keys()].map((_, index) => index + 1));
      const whole = [...groups.values()].filter((members) => members.length === members[0].size);
      expect(groups.size - whole.length).toBeLessThanOrEqual(1);
      for (const members of whole) {
        const [{ index, nth, scenario }] = members;
        expect(members).toMatchObject(members.map((_, at) => ({ seat: at + 1, nth: nth + at, scenario })));
        expect(seating.fullByMs(index, nth)).toBe(members.at(-1).atMs + 10_000);
      }
    }),
    { seed: 1, numRuns: 60 },
  );
});

test.each([
  [{ burst: 10 }, {}, /10 visits cannot fill the groups of "game"/, 'send 9 or 12'],
  [{ users: 2 }, {}, /2 visits cannot fill/, 'send 3'],
  [{ users: 3, visits: 7 }, {}, /7 visits cannot fill/, 'send 6 or 9'],
  [{ rate: '1/s', duration: '2s' }, {}, /2 visits cannot fill/, 'send 3'],
  [{ users: 2, duration: '1m' }, {}, /groups of 3, but the load has 2 users/, '--users 3'],
  [{ rate: '3/s', duration: '1m', maxUsers: 2 }, {}, /maxUsers is 2/, 'at least 3'],
  [{ users: 3, duration: '1m' }, { against: 'http://old' }, /one for each build/, '--users 6'],
  [{ burst: 9 }, { against: 'http://old' }, /for each build/, 'send 6 or 12'],
])('%j %j is refused', async (load, more, message, hint) => {
  await expect(planned(load, more)).rejects.toMatchObject({
    message: expect.stringMatching(message),
    hint: expect.stringContaining(hint),
  });
});

test('with no load given, each journey is made by one user or one group', async () => {
  const { schedule } = await planned(
    {},
    { entries: [entryOf('game', 3), entryOf('alone', undefined), entryOf('duel', 2)] },
  );
  const roster = new Roster(schedule);
  expect(schedule.loads).toMatchObject([{ visits: 6 }]);
  expect([1, 2, 3, 4, 5, 6].map((nth) => roster.scenarioOf(0, nth))).toEqual([0, 0, 0, 1, 2, 2]);
});

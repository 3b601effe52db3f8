import { expect, test } from 'vitest';
import { objectionToSize } from '../../runner/coordinator/headroom.ts';
import { ScriptedFeed } from '../support/feed.ts';

/** Ten browser users whose visits take 10 s, of which 9 s are thinking, on two cores with 3 GB free. */
function running(cpu: number, seconds = 20, feed = new ScriptedFeed()) {
  for (let second = 0; second < seconds; second++) {
    feed.tick({
      users: 10,
      passed: 1,
      more(recorder) {
        recorder.time({ metric: 'visit', scenario: 'survey' }, 10_000);
        recorder.time({ metric: 'visit.think', scenario: 'survey' }, 9000);
      },
    });
    feed.add({
      type: 'generator',
      second,
      overMs: 1000,
      cpuMs: 10 * cpu,
      memory: 1e9,
      cores: 2,
      busy: 0.5,
      freeMemory: 3e9,
    });
  }
  return (action) => objectionToSize(action, feed.fold, { atMs: 1000 * seconds, endMs: Infinity });
}

test('what the memory cannot hold is refused, however it is asked for', () => {
  const ask = running(5);
  const refused = (users: string) => ({
    kind: 'refusal',
    text: `That is ${users} users at once, and this machine has memory for about 110.`,
  });
  expect(ask({ kind: 'users', users: 110 })).toBeUndefined();
  expect(ask({ kind: 'users', users: 1_000_000 })).toEqual(refused('1,000,000'));
  expect(ask({ kind: 'rate', perSecond: 10 })).toBeUndefined();
  expect(ask({ kind: 'rate', perSecond: 20 })).toEqual(refused('about 200'));
  expect(ask({ kind: 'burst', people: 200, overMs: 5000 })).toEqual(refused('about 210'));
  expect(ask({ kind: 'burst', people: 200, overMs: 600_000 })).toBeUndefined();
});

test('what the cores cannot carry is asked about, once they have been measured', () => {
  // A visit costs 1 s of CPU and lasts 10 s, so 70% of two cores carry 14 users.
  expect(running(100)({ kind: 'users', users: 14 })).toBeUndefined();
  expect(running(100)({ kind: 'users', users: 15 })).toMatchObject({
    kind: 'question',
    text: expect.stringContaining('cores for about 14.'),
  });
  expect(running(100, 5)({ kind: 'users', users: 50 })).toBeUndefined();
  expect(running(200)({ kind: 'users', users: 9 })).toBeUndefined();
});

test('earlier bursts count, and --max-users lets nothing more through', () => {
  const feed = new ScriptedFeed();
  const burst = { kind: 'burst', people: 60, overMs: 5000 } as const;
  const ask = running(5, 20, feed);
  expect(ask(burst)).toBeUndefined();
  feed.fold.run.plan.loads[0]!.maxUsers = 50;
  expect(ask(burst)?.text).toBe(
    'That is about 70 users at once. Those beyond 50 (--max-users) will be dropped.',
  );
  feed.add({ type: 'control', second: 20, atMs: 20_000, action: burst });
  expect(ask(burst)).toMatchObject({ kind: 'refusal', text: expect.stringContaining('about 130 users') });
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hashOfKey, packRecord } from '../../runner/audit/keys.ts';
import { compareCount, Ledger, Matcher } from '../../runner/audit/ledger.ts';
import { parseDisruption } from '../../runner/config/disruptions.ts';
import type { Disruption } from '../../runner/core/disruptions.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { parseThreshold } from '../../runner/gate/parse.ts';
import type { Recorder } from '../../runner/metrics/recorder.ts';
import { ScriptedFeed } from '../support/feed.ts';

const hashes = (keys: string[]) => BigUint64Array.from(keys, hashOfKey);

/** The nth key is saved by visit n + 1, in second n. */
function compare(saved: string[], held: string[], before: string[] = [], doubtful: [number, number][] = []) {
  const ledger = new Ledger();
  saved.forEach((key, at) =>
    ledger.add({ name: 'a', scenario: 's', second: at, records: packRecord(key, at + 1) }),
  );
  return new Matcher(ledger, hashes(before), new Map(doubtful)).compare(hashes(held));
}

describe('an audit', () => {
  test('counts as striking each saved key off a list does', () => {
    const keys = fc.array(fc.integer({ min: 0, max: 15 }).map(String), { maxLength: 40 });
    const property = fc.property(keys, keys, (saved, held) => {
      const left = held.filter((key) => saved.includes(key));
      const lost = saved.filter((key) => !left.includes(key) || !left.splice(left.indexOf(key), 1));
      const findings = compare(saved, held);
      expect(findings).toMatchObject({ saved: saved.length, lost: lost.length, duplicated: left.length });
      expect(
        findings.faults.filter(({ fault }) => fault === 'lost').map(({ visit }) => saved[visit - 1]),
      ).toEqual(lost);
    });
    fc.assert(property, { seed: 1 });
  });

  test("takes an earlier run's keys off, and says when that could hide a loss", () => {
    expect(compare(['a', 'b'], ['a', 'a', 'b'], ['a', 'b'])).toMatchObject({
      lost: 1,
      duplicated: 0,
      stale: 0,
    });
    expect(compare(['a', 'b'], ['a', 'b'], ['a'])).toMatchObject({ lost: 0, stale: 1 });
  });

  test('counts a doubtful answer only if the app has it', () => {
    const doubtful: [number, number][] = [
      [1, 0],
      [2, 0],
      [3, 99],
    ];
    expect(compare(['a', 'b', 'c'], ['a'], [], doubtful)).toMatchObject({ saved: 2, lost: 1 });
  });

  test('by count lets each unsure visit be stored or not', () => {
    expect([-5, 8, 10, 12, 13].map((rise) => Object.values(compareCount(10, 2, rise)))).toEqual([
      [10, 10, 0],
      [10, 2, 0],
      [10, 0, 0],
      [10, 0, 0],
      [10, 0, 1],
    ]);
  });
});

test('--disrupt is read, or refused with its cause', () => {
  expect(['disconnect@4s', 'offline:30%@2m+20s', ' reload:0.5@1m30s'].map(parseDisruption)).toEqual([
    { at: 4000, disconnect: 1 },
    { at: 120_000, offline: 0.3, for: 20_000 },
    { at: 90_000, reload: 0.5 },
  ]);
  const refusals = {
    'command:rm@1s': 'only from the config',
    disconnect: 'cannot be read',
    'disconnect:30@1s': 'up to 100%',
    'offline@1s': 'needs a length',
    'reload@1s+2s': 'only offline',
    'reload@5': 'has no unit',
  };
  for (const [text, cause] of Object.entries(refusals)) expect(() => parseDisruption(text)).toThrow(cause);
});

describe('recovery', () => {
  const tags = { name: 'disconnect', detail: '0' };

  /** 40 users make 20 calls a second for a minute, and are disconnected at 20 s. `msOf` gives a call's time. */
  function play(msOf: (second: number, nth: number) => number | undefined, reconnectMs = 50, heldCalls = 0) {
    const feed = new ScriptedFeed({ thresholds: [parseThreshold('recovery', 'max<15s')], probes: {} });
    const disruption: Disruption = { kind: 'disconnect', atMs: 20_000, share: 1, forMs: 0 };
    for (let second = 0; second < 60; second++) {
      if (second === 20) feed.add({ type: 'disruption', second, index: 0, disruption });
      const more = (recorder: Recorder) => {
        for (let nth = 0; nth < 20; nth++) {
          const ms = msOf(second, nth);
          if (ms !== undefined) recorder.time({ metric: 'ddp.method', name: 'save', scenario: 'survey' }, ms);
        }
        if (second !== 20 + Math.floor(reconnectMs / 1000)) return;
        recorder.count({ metric: 'disruption.heldCalls', ...tags }, heldCalls);
        for (let user = 0; user < 40; user++)
          for (const metric of ['disruption.reconnect', 'disruption.effect'])
            recorder.time({ metric, ...tags }, reconnectMs);
      };
      feed.tick({ users: 40, passed: 1, more });
    }
    feed.finish();
    const { disruptions, diagnosis, status } = summarize(feed.fold);
    return {
      recoveredMs: disruptions![0]!.recoveredMs,
      kinds: diagnosis.findings.map(({ kind }) => kind),
      open: diagnosis.open.join(' '),
      status,
    };
  }

  test('is the reconnect if nothing slows, whatever the odd slow call or a later slowdown', () => {
    expect(play((second, nth) => (nth === 0 && second % 7 === 0 ? 900 : 20))).toMatchObject({
      recoveredMs: 50,
      status: 'passed',
    });
    expect(play((second) => (second > 45 ? 900 : 20)).recoveredMs).toBe(50);
  });

  test('lasts while connected users are slow, which is a storm', () => {
    expect(play((second) => (second >= 20 && second < 32 ? 900 : 20))).toMatchObject({
      recoveredMs: 12_000,
      kinds: ['reconnect-storm'],
      status: 'passed',
    });
  });

  test('is no storm if the slow calls only waited for a connection', () => {
    const { recoveredMs, kinds } = play(
      (second) => (second < 20 || second > 26 ? 20 : second === 26 ? 6000 : undefined),
      6200,
      20,
    );
    expect(recoveredMs).toBe(6200);
    expect(kinds).not.toContain('reconnect-storm');
  });

  test('is the reconnect if no response follows that could be compared', () => {
    expect(play((second) => (second < 20 ? 20 : second === 21 ? 1400 : undefined), 1400).recoveredMs).toBe(
      1400,
    );
  });

  test('explains a few long waits only if they fell within it', () => {
    const openWith = (isLong) => play((second, nth) => (isLong(second, nth) ? 3000 : 20), 3200, 18).open;
    expect(openWith((second, nth) => second >= 21 && second <= 23 && nth < 6)).toContain(
      'during a disruption',
    );
    expect(openWith((second, nth) => second > 30 && nth === 0)).toContain('whether the app pauses');
  });

  test('is null, and fails its threshold, if responses never come back', () => {
    expect(play((second) => (second < 20 ? 20 : 900))).toMatchObject({ recoveredMs: null, status: 'failed' });
  });
});

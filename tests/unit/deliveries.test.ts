// The coordinator's matching of deliveries, held against made-up runs whose truth is known.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { DeliveryReport } from '../../runner/core/multiplayer.ts';
import { ClockOffset } from '../../runner/multiplayer/clock-offset.ts';
import { Deliveries, MAX_KEPT } from '../../runner/multiplayer/deliveries.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { Joining } from '../../runner/worker/joining.ts';

const SEEDED = { seed: 1, numRuns: 100 };
const LIMITS = { waitTimeoutMs: 30_000, visitTimeoutMs: 120_000, warmupMs: 0 };
const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** Takes what visits did, in any order, and reports it up to a second late, as workers do. */
class Run {
  readonly counts: Record<string, number> = {};
  readonly times: number[] = [];
  readonly sizes: number[] = [];
  private readonly reports: [atMs: number, DeliveryReport][] = [];
  private readonly since = new Map<number, number>();

  constructor(private readonly groups: Record<string, object> = {}) {}

  private report(atMs: number, visit: number, report: object) {
    const lagMs = 1000 - ((atMs + 337 * visit) % 1000);
    this.reports.push([atMs + lagMs, { name: 'x', visit, ...report } as DeliveryReport]);
    return this;
  }

  send = (visit: number, key: string, atMs: number, more = {}) =>
    this.report(atMs, visit, { kind: 'sent', key, scenario: 's', fromMs: atMs, atMs, ...more });

  listen(visit: number, sinceMs: number, group?: string) {
    this.since.set(visit, sinceMs);
    return this.report(sinceMs, visit, { kind: 'listening', scenario: 's', sinceMs, group });
  }

  receive = (visit: number, key: string, atMs: number, { readMs = atMs, ...more }: any = {}) =>
    this.report(readMs, visit, {
      kind: 'received',
      key,
      atMs,
      sinceMs: this.since.get(visit),
      readyMs: this.since.get(visit),
      ...more,
    });

  wait = (visit: number, fromMs: number, toMs: number, isCut = false) =>
    this.report(toMs, visit, { kind: 'waited', fromMs, toMs, sinceMs: this.since.get(visit), isCut });

  leave = (visit: number, atMs: number, hasFailed = false) =>
    this.report(atMs, visit, { kind: 'left', atMs, hasFailed });

  end(haveAllPassed = true, losesWorker = false) {
    const count = ({ metric }, _atMs, amount = 1) => {
      const what = metric.replace('delivery.', '');
      this.counts[what] = (this.counts[what] ?? 0) + amount;
    };
    const counter = { count, time: (_series, _atMs, ms) => this.times.push(ms) };
    const deliveries = new Deliveries(LIMITS, counter, (key) => this.groups[key] as never);
    let nowMs = 0;
    for (const [atMs, report] of this.reports.sort(([a], [b]) => a - b)) {
      for (; nowMs + 1000 <= atMs; nowMs += 1000) {
        deliveries.check(nowMs);
        if (nowMs % 60_000 === 0) this.sizes.push(deliveries.size);
      }
      deliveries.add(report, [1], atMs);
    }
    if (losesWorker) deliveries.lose([1], nowMs + 1000);
    deliveries.finish(nowMs, haveAllPassed);
    return { missed: 0, received: 0, ...this.counts, times: this.times };
  }
}

describe('one writer, and readers who come and go', () => {
  const WRITER = 1000;

  /** Each reader takes what comes, in order. It leaves after a receipt, in mid-wait, or when a wait times out. */
  function broadcast(seed: number, dropShare: number, to: number | undefined, hasBacklog: boolean) {
    const random = seededStream(String(seed));
    const run = new Run();
    const gapMs = 100 + Math.round(3000 * random());
    const sends = range(40).map((n) => ({ key: `k${n}`, atMs: 5000 + n * gapMs }));
    for (const { key, atMs } of sends) run.send(WRITER, key, atMs, { to });
    const truth = { missed: 0, times: [] as number[] };
    for (const visit of range(12)) {
      const sinceMs = Math.round(random() * 30 * gapMs);
      const delayMs = 5 + Math.round(400 * random());
      run.listen(visit, sinceMs);
      if (hasBacklog)
        for (const { key, atMs } of sends) if (atMs < sinceMs) run.receive(visit, key, sinceMs + 5);
      const due = sends.filter(({ atMs }) => atMs >= sinceMs).slice(0, 2 + Math.floor(60 * random()));
      const got = due.filter((_, index) => index === 0 || random() >= dropShare);
      for (const { key, atMs } of got) run.receive(visit, key, atMs + delayMs);
      truth.times.push(...got.map(() => delayMs));
      const last = got.at(-1)!;
      const lastMs = last.atMs + delayMs;
      truth.missed += due.indexOf(last) + 1 - got.length;
      if (last === due.at(-1)) {
        // It is cut off, or gives up a short wait, before the next one can have come.
        const leftMs = lastMs + Math.floor(random() * gapMs);
        run.wait(visit, lastMs, leftMs, random() < 0.5).leave(visit, leftMs);
      } else {
        truth.missed++;
        run.wait(visit, lastMs, lastMs + 30_000).leave(visit, lastMs + 30_000, true);
      }
    }
    return { truth, found: run.end(false) };
  }

  const options = [fc.integer(), fc.constantFrom(undefined, 12, 2000), fc.boolean()] as const;
  const sorted = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

  test('if nothing is dropped nothing is missed, and no backlog is timed', () => {
    fc.assert(
      fc.property(...options, (seed, to, hasBacklog) => {
        const { truth, found } = broadcast(seed, 0, to, hasBacklog);
        expect(found.missed).toBe(0);
        expect(sorted(found.times)).toEqual(sorted(truth.times));
      }),
      SEEDED,
    );
  });

  test('each drop is one miss', () => {
    fc.assert(
      fc.property(...options, (seed, to, hasBacklog) => {
        const { truth, found } = broadcast(seed, 0.15, to, hasBacklog);
        expect(found.missed).toBe(truth.missed);
      }),
      SEEDED,
    );
  });

  test('memory stays level through two hours, also if every send is short of its "to"', () => {
    const run = new Run();
    for (let second = 1; second <= 7200; second++) {
      run.send(WRITER * 100, `k${second}`, 1000 * second, { to: 50 });
      run.listen(second, 1000 * second - 10).leave(second, 1000 * second + 4500);
      for (let visit = Math.max(1, second - 4); visit <= second; visit++)
        run.receive(visit, `k${second}`, 1000 * second + 20);
      run.receive(second, `never sent ${second}`, 1000 * second + 30);
    }
    expect(run.end()).toMatchObject({ sent: 7200, received: 5 * 7200 - 10, missed: 0 });
    expect(Math.max(...run.sizes.slice(60))).toBeLessThanOrEqual(1.1 * Math.max(...run.sizes.slice(0, 10)));
  });

  test('beyond its limit it gives up the oldest, and says so', () => {
    const run = new Run().listen(1, 0);
    for (let n = 0; n < MAX_KEPT.sends + 500; n++) run.send(WRITER, `k${n}`, 1000 + n / 100);
    expect(run.leave(1, 9000).end()).toMatchObject({ forgotten: 500, missed: 0 });
  });
});

test('among pairs who share a name, each drop is one miss, with or without "to"', () => {
  fc.assert(
    fc.property(
      fc.array(fc.boolean(), { minLength: 1, maxLength: 30 }),
      fc.constantFrom(undefined, 1),
      (drops, to) => {
        const run = new Run();
        drops.forEach((isDropped, pair) => {
          const atMs = 1000 + 130 * pair;
          run.listen(pair, atMs - 500).send(100 + pair, `k${pair}`, atMs, { to });
          if (isDropped) run.wait(pair, atMs - 500, atMs + 29_500).leave(pair, atMs + 29_500, true);
          else run.receive(pair, `k${pair}`, atMs + 250).leave(pair, atMs + 300);
        });
        const missed = drops.filter(Boolean).length;
        expect(run.end(false)).toMatchObject({ missed, received: drops.length - missed });
      },
    ),
    SEEDED,
  );
});

test('a reader who waits for one key has missed that one, and not those that came unread behind it', () => {
  const run = new Run().listen(1, 0);
  for (const n of range(20)) run.send(9, `k${n}`, 1000 * n);
  run.receive(1, 'k1', 1100).wait(1, 1100, 31_100).leave(1, 31_100, true);
  expect(run.end(false).missed).toBe(1);
});

test('a reader who looks long afterwards is timed by the arrival, and one who cannot tell is not timed', () => {
  const run = new Run().send(9, 'k', 1000, { to: 3 });
  run.listen(1, 0).receive(1, 'k', 1250, { readMs: 100_000 });
  run.listen(2, 0).receive(2, 'k', 1300, { readMs: 5000, unsureUntilMs: 900 });
  run.listen(3, 0).receive(3, 'k', 4000, { readMs: 5000, unsureUntilMs: 1250 });
  expect(run.end()).toMatchObject({ received: 3, untimed: 1, missed: 0, times: [300, 250] });
});

test('a key that is used again is matched with its own round and its own group', () => {
  const run = new Run({ a: { key: 'a', size: 2 }, b: { key: 'b', size: 2 } })
    .listen(1, 0, 'a')
    .listen(2, 0, 'b');
  run.send(8, 'move', 1000, { group: 'a' }).send(9, 'move', 1100, { group: 'b' });
  run.receive(2, 'move', 1150).wait(1, 1000, 3000);
  run.send(8, 'move', 4000, { group: 'a' }).receive(1, 'move', 4070).leave(1, 4100);
  expect(run.end()).toMatchObject({ times: [50, 70], missed: 1 });
});

test('what nobody listens for is missed, unless a failure may have kept the listeners away', () => {
  expect(new Run().send(9, 'k', 1000, { to: 2 }).end().missed).toBe(2);
  expect(new Run().send(9, 'k', 1000, { to: 2 }).end(false).missed).toBe(0);
});

test('in a group that passed, those who make up "to" have missed it, and the sender\'s own copy hides no miss', () => {
  const groups = { a: { key: 'a', size: 3, hasPassed: true } };
  const sent = () =>
    new Run(groups).send(1, 'k', 1000, { group: 'a', to: 2 }).listen(2, 0, 'a').receive(2, 'k', 1100);
  expect(sent().end().missed).toBe(1);
  // A worker that is lost takes its last receipts with it.
  expect(sent().end(false, true).missed).toBe(0);
  expect(
    sent().listen(1, 0, 'a').receive(1, 'k', 1050).listen(3, 0, 'a').wait(3, 900, 3000).end().missed,
  ).toBe(1);
});

test("a clock's true offset lies within the stated doubt, through lopsided trips and drift", () => {
  const trips = fc.array(fc.tuple(fc.nat(300), fc.nat(300)), { minLength: 1, maxLength: 200 });
  fc.assert(
    fc.property(fc.oneof(fc.constant(0), fc.integer({ min: -1e6, max: 1e6 })), trips, (offsetMs, all) => {
      const clock = new ClockOffset();
      const offsetAt = (ms: number) => offsetMs + 5e-5 * ms;
      all.forEach(([outMs, backMs], index) => {
        const askedMs = 60_000 * index;
        const heardMs = askedMs + outMs + backMs;
        clock.add(askedMs, askedMs + outMs + offsetAt(askedMs + outMs), heardMs);
        expect(Math.abs(clock.offsetMs - offsetAt(heardMs))).toBeLessThanOrEqual(clock.doubtMs + 0.05);
        expect(clock.doubtMs).toBeLessThanOrEqual(outMs + backMs + 0.001);
      });
    }),
    SEEDED,
  );
});

test("players who take turns with one key miss nothing, and a sender's own copy is no delivery", () => {
  const run = new Run().listen(1, 0).listen(2, 0);
  for (const turn of range(4)) {
    const [from, to] = turn % 2 ? [1, 2] : [2, 1];
    run.send(from, 'k', 1000 * turn, { to: 1 }).receive(to, 'k', 1000 * turn + 250);
    run
      .send(from, `echoed ${turn}`, 1000 * turn + 500, { to: 1 })
      .receive(from, `echoed ${turn}`, 1000 * turn + 501);
    run.receive(to, `echoed ${turn}`, 1000 * turn + 750);
  }
  expect(run.end()).toMatchObject({ received: 8, missed: 0, times: Array(8).fill(250) });
});

test('one whose subscription was still on its way has not skipped what was sent meanwhile', () => {
  const run = new Run().listen(1, 1000);
  for (const n of range(8)) run.send(9, `k${n}`, 950 + 100 * n);
  for (const n of [3, 5, 6, 7, 8]) run.receive(1, `k${n}`, 960 + 100 * n, { readyMs: 1700 });
  expect(run.leave(1, 1800).end().missed).toBe(1);
});

test("a page's heartbeats and late calls, and any call after a meeting, do not make it a latecomer", () => {
  const page = new Joining(true);
  page.acted(1000);
  page.joined(1400);
  page.asked(1500, 1900, 'subscribe');
  for (const at of [2000, 2500, 3000, 3500]) page.asked(at, at + 10, 'heartbeat');
  page.asked(9000, 9100, 'analytics');
  expect(page.mark(10_000)()).toEqual({ since: 2010, ready: 2510 });

  const script = new Joining(false);
  script.joined(1000);
  script.met(2000);
  script.asked(2500, 2600, 'ping');
  const presence = script.mark(3000);
  expect(presence()).toEqual({ since: 2000, ready: 2000 });
  script.joined(8000);
  expect(presence().since).toBe(8000);
});

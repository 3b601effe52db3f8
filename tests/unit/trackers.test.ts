// The seams that every protocol uses: the choice of a connection's tracker, and the HTTP meter.
import { describe, expect, test } from 'vitest';
import type { TrackerFactory } from '../../runner/protocols/common/tracker.ts';
import { TrackerSet } from '../../runner/protocols/connection.ts';
import { MeteredRequest, type RequestStart } from '../../runner/protocols/http/meter.ts';

describe('a connection', () => {
  function setUp() {
    const seen: string[] = [];
    const protocol = (name: string, accepts: (firstSent: unknown) => boolean) => {
      const createTracker: TrackerFactory = ({ firstSent }) =>
        accepts(firstSent)
          ? {
              frame: (_direction, data) => seen.push(`${name} ${String(data)}`),
              openCalls: () => [{ name, from: 0 }],
              close: (_at, isLost) => seen.push(`${name} ${isLost ? 'lost' : 'closed'}`),
            }
          : undefined;
      return { createTracker };
    };
    const protocols = [protocol('toy', (first) => first === 'toy?'), {}, protocol('any', () => true)];
    const trackers = new TrackerSet(protocols, { value() {} } as any);
    const open = () => trackers.open({ url: 'ws://app.test/', openedAt: 0, isOwn: true, page: undefined });
    return { seen, trackers, open };
  }

  test("goes to the first protocol that accepts its client's first frame, with the frames before that", () => {
    const { seen, open } = setUp();
    const connection = open();
    connection.frame('received', 'hello', 0);
    connection.frame('sent', 'toy?', 1);
    expect(seen).toEqual(['toy hello', 'toy toy?']);
  });

  test('that has closed still hides the values of a poll that is read late', () => {
    const values: string[] = [];
    const trackers = new TrackerSet([], { value: (_: string, text: string) => values.push(text) } as any);
    const connection = trackers.open({
      url: 'http://app.test/sockjs/000/a/xhr',
      openedAt: 0,
      isOwn: true,
      page: undefined,
    });
    connection.close(1, false);
    connection.frame('received', 'a["{\\"name\\":\\"Ada\\"}"]', 2);
    expect(values).toEqual(['{"name":"Ada"}']);
  });

  test('on which only the server speaks is still counted', () => {
    const { seen, open } = setUp();
    const connection = open();
    for (const text of ['1', '2', '3', '4', '5']) connection.frame('received', text, 0);
    expect(seen).toEqual(['any 1', 'any 2', 'any 3', 'any 4', 'any 5']);
  });

  test('that is lost keeps its calls open until the visit ends, and one that is left does not', () => {
    const { seen, trackers, open } = setUp();
    for (const isLost of [true, false]) {
      const connection = open();
      connection.frame('sent', isLost ? 'toy?' : 'other', 0);
      connection.close(1, isLost);
    }
    expect(trackers.openCalls()).toEqual([{ name: 'toy', from: 0 }]);
    trackers.close(2);
    expect(seen).toEqual(['toy toy?', 'toy lost', 'any other', 'any closed', 'toy closed']);
  });
});

describe('a request', () => {
  function answer(status: number, start: Partial<RequestStart> = {}, path = '/answers/12') {
    const seen = { calls: [] as object[], hasReached: false };
    const meter: any = {
      call: (call: any) => ({ labels: call, end: (end: object) => seen.calls.push({ ...call, ...end }) }),
      reach: () => Object.assign(seen, { hasReached: true }),
    };
    const url = new URL(path, 'http://app.test');
    const usual = { method: 'GET', url, from: 0, role: 'work', isOwn: true, isAwaited: true } as const;
    new MeteredRequest(meter, url.origin, { ...usual, ...start }).answered(status, { to: 1 });
    return seen;
  }

  test('is named by its route, and fails from 400 up unless the journey expects that', () => {
    expect(answer(500, { method: 'POST' }).calls).toMatchObject([
      { name: 'POST /answers/:id', writes: true, outcome: 'error', code: '500' },
    ]);
    expect(answer(404, { expected: [404] }).calls).toMatchObject([{ writes: false, outcome: 'ok' }]);
  });

  test("of a page reaches the app unless it is a file's, or a refused read that is not allowed", () => {
    const answers = [
      answer(200),
      answer(200, { role: 'other' }),
      answer(403),
      answer(403, { isAllowed: () => true }),
      answer(403, { method: 'POST' }),
    ];
    expect(answers.map(({ hasReached }) => hasReached)).toEqual([true, false, false, true, true]);
  });

  test('of a transport is a call only if it fails', () => {
    const poll = (status: number) =>
      answer(status, { method: 'POST', isTransport: true }, '/sockjs/123/abcdefgh/xhr').calls;
    expect(poll(200)).toEqual([]);
    expect(poll(404)).toMatchObject([{ name: 'POST /sockjs/:id/:id/xhr', writes: false, isTimed: false }]);
  });
});

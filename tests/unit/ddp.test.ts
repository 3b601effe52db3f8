import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TrackerSet, type TrackedConnection } from '../../runner/protocols/connection.ts';
import { ddpTrackerFactory } from '../../runner/protocols/ddp/frames.ts';
import { errorCodeOf, type DdpCall } from '../../runner/protocols/ddp/observer.ts';

const FOLDER = new URL('../samples/ddp/', import.meta.url);
const URLS = { raw: 'ws://app.test/websocket', sockjs: 'ws://app.test/sockjs/000/a/websocket' };

function listen() {
  const seen = {
    began: [] as DdpCall[],
    ended: [] as DdpCall[],
    sessions: [] as string[],
    data: [] as any[],
    messages: 0,
    other: 0,
  };
  const createTracker = ddpTrackerFactory(() => ({
    message: () => seen.messages++,
    data: ({ collection }, _text, _bytes, subscription) => seen.data.push([collection, subscription]),
    callBegan: (call) => seen.began.push(call),
    callEnded: (call) => seen.ended.push(call),
    sessionOpened: (_ms, start) => seen.sessions.push(start),
    sessionClosed: (isLost) => seen.sessions.push(isLost ? 'lost' : 'closed'),
  }));
  const other = { createTracker: () => ({ frame: () => seen.other++, openCalls: () => [], close() {} }) };
  const tracker = new TrackerSet([{ createTracker }, other], { note() {}, value() {} } as any);
  const open = (framing: keyof typeof URLS, openedAt = 0) =>
    tracker.open({ url: URLS[framing], openedAt, isOwn: true, page: undefined });
  return { seen, tracker, open };
}

function linesOf(file: string): any[] {
  return readFileSync(new URL(file, FOLDER), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ transport }) => transport !== 'http');
}

function replay(file: string) {
  const { seen, tracker, open } = listen();
  let [channel, current] = [undefined as TrackedConnection | undefined, ''];
  for (const { t, dir, transport, url, data } of linesOf(file)) {
    const session = url?.replace(/\/xhr.*/, '');
    if (url && (transport !== 'sockjs-xhr' || session !== current)) {
      channel?.close(t, true);
      [channel, current] = [open(transport === 'websocket' ? 'raw' : 'sockjs', t), session];
    }
    channel!.frame(dir === 'send' ? 'sent' : 'received', data, t);
  }
  tracker.close(1e9);
  return seen;
}

const files = readdirSync(FOLDER).filter((name) => name.endsWith('.jsonl'));
const matching = (pattern: RegExp) => files.filter((name) => pattern.test(name));

describe('real transcripts', () => {
  test.each(matching(/sockjs-(websocket|xhr)|reconnect/))(
    '%s: every method is paired with its answers',
    (file) => {
      // The truth is read from the raw text, with none of the code under test.
      const lines = linesOf(file).map((line) => ({ ...line, text: line.data.replaceAll('\\', '') }));
      const sent = lines.flatMap(({ dir, t, text }) =>
        dir === 'send'
          ? text
              .split('{"msg":')
              .filter((part: string) => part.startsWith('"method"'))
              .map((part: string) => ({
                t,
                name: /"method":"([^"]+)"/.exec(part)![1],
                id: /"id":"(\d+)"/.exec(part)![1],
              }))
          : [],
      );
      const timeOf = (pattern: RegExp) =>
        lines.find(({ dir, text }) => dir === 'recv' && pattern.test(text)).t;
      const truth = sent.map(({ t, name, id }) => {
        const [resultAt, updatedAt] = [
          timeOf(new RegExp(`"result","id":"${id}"`)),
          timeOf(new RegExp(`"methods":\\[[^\\]]*"${id}"`)),
        ];
        return {
          name,
          sentAt: t,
          resultAt,
          updatedAt,
          endedAt: Math.max(resultAt, updatedAt),
          outcome: 'answered',
        };
      });
      const { began, ended, other } = replay(file);
      expect(truth.length).toBeGreaterThan(5);
      expect(began.filter(({ kind }) => kind === 'method')).toMatchObject(truth);
      expect(ended).toHaveLength(began.length);
      expect(ended.every(({ outcome }) => outcome === 'answered')).toBe(true);
      expect(other).toBe(0);
    },
  );

  test.each(matching(/sockjs-(websocket|xhr)/))(
    '%s: a subscription is timed once, though login repeats its ready',
    (file) => {
      const { ended, data } = replay(file);
      expect(
        ended
          .filter(({ kind }) => kind === 'subscription')
          .map(({ name }) => name)
          .sort(),
      ).toEqual([
        'history',
        'meteor.loginServiceConfiguration',
        'meteor_autoupdate_clientVersions',
        'questions',
        'response',
      ]);
      expect(data.filter(([, subscription]) => subscription === 'questions')).toEqual([
        ['questions', 'questions'],
        ['questions', 'questions'],
      ]);
    },
  );

  test.each(matching(/reconnect/))(
    '%s: the new session is a reconnect, and its subscriptions are new calls',
    (file) => {
      const { sessions, ended } = replay(file);
      expect(sessions).toEqual(['first', 'lost', 'replaced', 'closed']);
      expect(ended.filter(({ name }) => name === 'questions')).toHaveLength(2);
    },
  );

  test.each(matching(/raw-errors/))(
    '%s: errors have their codes, and a repeated subscription is no call',
    (file) => {
      const { ended } = replay(file);
      expect(ended.filter(errorCodeOf).map((call) => `${call.name} ${errorCodeOf(call)}`)).toEqual(
        expect.arrayContaining([
          'no.such.method 404',
          'answers.save 400',
          'no.such.publication 404',
          'response not-found',
          'answers.save 500',
        ]),
      );
      expect(ended.filter(({ outcome }) => outcome === 'unanswered')).toEqual([]);
    },
  );

  test.each(matching(/control/))('%s: heartbeats, closes and a refused version open no session', (file) => {
    expect(replay(file)).toMatchObject({ sessions: [], began: [] });
  });
});

describe('what the transcripts do not show', () => {
  const say = (channel: TrackedConnection, direction: 'sent' | 'received', at: number, message: object) =>
    channel.frame(direction, JSON.stringify(message), at);
  const connect = (channel: TrackedConnection, at: number, session: string, old?: string) => {
    say(channel, 'sent', at, { msg: 'connect', session: old });
    if (session) say(channel, 'received', at, { msg: 'connected', session });
    return channel;
  };
  const METHOD = { msg: 'method', id: '1', method: 'save' };

  test('a method that is sent again after reconnecting is one call, timed from the first time', () => {
    const { seen, open } = listen();
    const first = connect(open('raw'), 0, 'a');
    say(first, 'sent', 10, METHOD);
    first.close(20, true);
    connect(open('raw'), 100, '', 'a').close(110, true);
    const third = connect(open('raw'), 500, 'b', 'a');
    say(third, 'sent', 501, METHOD);
    say(third, 'received', 510, { msg: 'updated', methods: ['1'] });
    say(third, 'received', 520, { msg: 'result', id: '1' });
    expect(seen.began).toHaveLength(1);
    expect(seen.ended).toMatchObject([{ sentAt: 10, endedAt: 520, outcome: 'answered' }]);
  });

  describe('after a client has asked to resume its session', () => {
    const sub = (id: string) => ({ msg: 'sub', id, name: id });
    const ready = (id: string) => ({ msg: 'ready', subs: [id] });
    const RESULT = { msg: 'result', id: '1' };
    const UPDATED = { msg: 'updated', methods: ['1'] };

    /** A session `a` that is lost with `news` ready. Each message takes 1 ms, and each attempt begins at its `at`. */
    function lost(sent: object[] = [], received: object[] = []) {
      const { seen, tracker, open } = listen();
      const attempt = (at: number, greeting: object = { session: 'a', receivedCount: 2 }) => {
        const channel = open('raw', at);
        say(channel, 'sent', at, { msg: 'connect', ...greeting });
        return {
          send: (...messages: object[]) => messages.forEach((one) => say(channel, 'sent', ++at, one)),
          get: (...messages: object[]) => messages.forEach((one) => say(channel, 'received', ++at, one)),
          lose: () => channel.close(++at, true),
        };
      };
      const first = attempt(0, {});
      first.send(sub('news'), ...sent);
      first.get(connected('a'), ready('news'), ...received);
      first.lose();
      const calls = () => {
        tracker.close(9000);
        expect(seen.ended).toHaveLength(seen.began.length);
        return seen.began
          .slice(1)
          .map((call) => [call.name, call.sentAt, call.endedAt, errorCodeOf(call) ?? call.outcome]);
      };
      return { seen, attempt, calls };
    }
    const connected = (session: string) => ({ msg: 'connected', session });

    test('a ready subscription is no call, whenever it is repeated and however often the session is resumed', () => {
      const { seen, attempt, calls } = lost();
      const second = attempt(100);
      second.send(sub('news'));
      second.get(connected('a'));
      second.lose();
      const third = attempt(200);
      third.get(connected('a'));
      third.send(sub('news'));
      expect(calls()).toEqual([]);
      expect(seen.sessions).toEqual(['first', 'lost', 'resumed', 'lost', 'resumed', 'closed']);
    });

    test('on a new session it is a call from its sending, and has the documents that come first', () => {
      const { seen, attempt, calls } = lost();
      const second = attempt(100);
      second.send(sub('news'), sub('more'));
      second.get(
        connected('b'),
        { msg: 'added', collection: 'items', id: 'x' },
        ready('news'),
        ready('more'),
      );
      expect(calls()).toEqual([
        ['more', 102, 106, 'answered'],
        ['news', 101, 105, 'answered'],
      ]);
      expect(seen.data).toEqual([['items', 'news']]);
      expect(seen.sessions).toEqual(['first', 'lost', 'replaced', 'closed']);
    });

    test.each([
      ['a', []],
      ['b', [['news', 101, 203, 'answered']]],
    ])(
      'an attempt that fails before `connected` leaves it to the next, which gets session %s',
      (session, expected) => {
        const { attempt, calls } = lost();
        const failed = attempt(100);
        failed.send(sub('news'));
        failed.lose();
        const third = attempt(200);
        third.send(sub('news'));
        third.get(connected(session), ready('news'));
        expect(calls()).toEqual(expected);
      },
    );

    test('one that is stopped before `connected` is no call', () => {
      const { attempt, calls } = lost();
      const second = attempt(100);
      second.send(sub('news'), { msg: 'unsub', id: 'news' });
      second.get(connected('b'), ready('news'), { msg: 'nosub', id: 'news', error: { error: 500 } });
      expect(calls()).toEqual([]);
    });

    test('one that was not ready stays open, and its `ready` may overtake the repeat', () => {
      const { attempt, calls } = lost([sub('slow')]);
      const second = attempt(100);
      second.get(connected('a'), ready('slow'));
      second.send(sub('slow'));
      expect(calls()).toEqual([['slow', 2, 102, 'answered']]);
    });

    test('a method that runs twice keeps its first result', () => {
      const { attempt, calls } = lost([METHOD]);
      const second = attempt(100);
      second.send(METHOD);
      second.get(connected('a'), RESULT, { ...RESULT, error: { error: 409 } }, UPDATED, UPDATED);
      expect(calls()).toEqual([['save', 2, 105, 'answered']]);
    });

    test('a method that is held back behind a sign-in is one call, which its second run answers', () => {
      const { attempt, calls } = lost([METHOD]);
      const second = attempt(100);
      second.get(connected('a'), RESULT, UPDATED);
      second.send(METHOD);
      second.get(RESULT, UPDATED);
      expect(calls()).toEqual([['save', 2, 106, 'answered']]);
    });

    test.each([
      ['a', 102],
      ['b', 100],
    ])('a method that has its result waits for `updated` only on its own session: %s', (session, endedAt) => {
      const { attempt, calls } = lost([METHOD], [RESULT]);
      attempt(100).get(connected(session), UPDATED);
      expect(calls()).toEqual([['save', 2, endedAt, 'answered']]);
    });
  });

  test('a client that sends `disconnect` has lost nothing, and its calls wait for its return', () => {
    const { seen, open } = listen();
    const first = connect(open('raw'), 0, 'a');
    say(first, 'sent', 10, METHOD);
    say(first, 'sent', 11, { msg: 'disconnect' });
    first.close(12, true);
    expect(seen).toMatchObject({ sessions: ['first', 'closed'], ended: [] });
  });

  test('a call with only half its answer ends unanswered, with the time that it waited', () => {
    const { seen, tracker, open } = listen();
    const channel = connect(open('raw'), 0, 'a');
    say(channel, 'sent', 10, METHOD);
    say(channel, 'received', 20, { msg: 'result', id: '1' });
    expect(tracker.openCalls()).not.toEqual([]);
    tracker.close(5000);
    expect(seen.ended).toMatchObject([{ resultAt: 20, endedAt: 5000, outcome: 'unanswered' }]);
  });

  test('another protocol is counted, and not taken for DDP', () => {
    const { seen, open } = listen();
    const channel = open('raw');
    channel.frame('received', 'hello', 0);
    channel.frame('sent', '{"type":"join"}', 1);
    channel.frame('received', Buffer.of(1, 2), 2);
    expect(seen).toMatchObject({ other: 3, messages: 0 });
  });

  test('whatever the app sends, nothing throws and every call ends once', () => {
    const field = fc.oneof(fc.constantFrom('1', '2', ['1'], { error: 1 }), fc.jsonValue({ maxDepth: 1 }));
    const msg = fc.constantFrom(
      'connect',
      'connected',
      'disconnect',
      'method',
      'sub',
      'unsub',
      'result',
      'updated',
      'ready',
      'nosub',
      'added',
    );
    const message = fc
      .record({
        msg,
        id: field,
        error: field,
        methods: field,
        subs: field,
        name: field,
        session: field,
        receivedCount: fc.constantFrom(undefined, 1),
      })
      .map((value) => JSON.stringify(value));
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.boolean(), fc.oneof(message, fc.json(), fc.string())), { maxLength: 30 }),
        fc.boolean(),
        (frames, framed) => {
          const { seen, tracker, open } = listen();
          const channel = open(framed ? 'sockjs' : 'raw');
          for (const [sent, text] of [[true, '{"msg":"connect"}'] as const, ...frames]) {
            channel.frame(
              sent ? 'sent' : 'received',
              framed ? (sent ? '' : 'a') + JSON.stringify([text]) : text,
              0,
            );
            if (framed) channel.frame('received', `a${text}`, 0);
          }
          tracker.close(1);
          for (const call of seen.began) expect(seen.ended.filter((ended) => ended === call)).toHaveLength(1);
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });
});

import EJSON from 'ejson';
import fc from 'fast-check';
import { DomUtils, parseDocument } from 'htmlparser2';
import { describe, expect, test } from 'vitest';
import { planLimits } from '../../runner/coordinator/limits.ts';
import { fromEjson, toEjson } from '../../runner/protocols/ddp/ejson.ts';
import { derivedId, randomId, randomSeed } from '../../runner/protocols/ddp/ids.ts';
import { retryDelayMs } from '../../runner/protocols/ddp/client/connection.ts';
import { assetsOf } from '../../runner/protocols/http/assets.ts';
import { ddpJourney } from '../../runner/api/protocol.ts';
import { batchingSender } from '../../runner/core/outbox.ts';

describe('EJSON', () => {
  const key = fc.constantFrom(
    'a',
    'b',
    '$date',
    '$binary',
    '$InfNaN',
    '$escape',
    '$regexp',
    '$flags',
    '$set',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 0, 1.5, NaN, Infinity, -Infinity, '', '"$date', /a.b/gi),
      fc.date({ noInvalidDate: true }),
      fc.uint8Array({ maxLength: 5 }),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 2, noNullPrototype: true }),
    ),
  }));

  test("is written as Meteor's own package writes it, and read back", () => {
    fc.assert(
      fc.property(value, (one) => {
        const theirs = JSON.parse(EJSON.stringify(one as any));
        expect(JSON.parse(JSON.stringify(toEjson(one)))).toEqual(theirs);
        expect(fromEjson(theirs)).toEqual(one);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('leaves a custom type and a malformed tag as they are', () => {
    for (const one of [
      { $type: 'oid', $value: '0123456789abcdef01234567' },
      { $binary: 5 },
      { $escape: null },
    ])
      expect(fromEjson(one)).toEqual(one);
    expect(toEjson({ $type: 'oid', $value: 'ab' })).toEqual({ $type: 'oid', $value: 'ab' });
    expect(() => toEjson([Promise.resolve()])).toThrow('"await" missing');
  });
});

test('ids from a randomSeed are those that real Meteor servers made', () => {
  expect(derivedId('0123456789abcdef0123', 'answers')).toBe('hWDCCa8emFK5ccPuK');
  expect(derivedId('0123456789abcdef0123', 'comments')).toBe('8Fxr62dbhLEzJFcuT');
  expect(derivedId('ffffffffffffffffffff', 'answers')).toBe('yMDYJ25BejDyCTw8K');
  expect(derivedId('ffffffffffffffffffff', 'answers', 1)).not.toBe('yMDYJ25BejDyCTw8K');
  expect(new Set(Array.from({ length: 2000 }, () => randomId())).size).toBe(2000);
  expect(randomSeed()).toMatch(/^[0-9a-f]{20}$/);
});

test("reconnecting backs off as Meteor's client does", () => {
  expect([0, 1, 2, 3, 50].map((failures) => Math.round(retryDelayMs(failures, 0.5)))).toEqual([
    10, 10, 4840, 10_648, 300_000,
  ]);
  expect(retryDelayMs(50, 0)).toBe(225_000);
});

describe("a page's assets", () => {
  const found = (html: string) =>
    assetsOf(html, new URL('http://app.test/a/')).map(({ href }) => href.slice(15));

  test('are what a browser would load from its own origin', () => {
    const html = `<link rel="stylesheet" class="x" href="/a.css?v=1&amp;w=2"><LINK REL=icon href=/no.ico>
      <!-- <script src="/no.js"></script> --><script data-x="a>b" src='b.js'></script><script nomodule src=/no.js></script>
      <script>document.write('<img src="/no.png">')</script><noscript><img src="/no.png"></noscript>
      <img src="/c.png#x"><img src="/c.png"><img loading="lazy" src="/no.png"><img src="data:,"><img src="//other.test/no.png">`;
    expect(found(html)).toEqual(['/a.css?v=1&w=2', '/a/b.js', '/c.png']);
    expect(found('<base href="/x/"><img src="y.png">')).toEqual(['/x/y.png']);
  });

  test('are those that an HTML parser finds', () => {
    const file = fc.constantFrom('/a.js', 'b.css', '/c.png?x=1&amp;y=2', '/d');
    const quoted = fc.tuple(file, fc.constantFrom('"', "'", '')).map(([url, quote]) => quote + url + quote);
    const noise = fc.constantFrom('', ' defer', ' alt="a>b src=/no"', "\ndata-src='/no'", ' class=x');
    const tag = fc
      .tuple(fc.constantFrom('img', 'IMG', 'script', 'link', 'a', 'image-x'), noise, quoted, noise)
      .map(([name, before, url, after]) => {
        const address = name === 'link' ? `rel=stylesheet href=${url}` : `src = ${url}`;
        return `<${name}${before} ${address}${after}></${name}>`;
      });
    const wrapper = fc.constantFrom(
      '$',
      '<!-- $ -->',
      '<p>1 < 2 $</p>',
      '<textarea>$</textarea>',
      '<style>$</style>',
    );
    const piece = fc.tuple(wrapper, tag).map(([around, inside]) => around.replace('$', inside));
    fc.assert(
      fc.property(fc.array(piece), (pieces) => {
        const html = pieces.join('');
        const named = DomUtils.findAll(
          ({ name }) => /^(img|script|link)$/.test(name),
          parseDocument(html).children,
        );
        const urls = named.map(({ attribs }) => new URL(attribs.src ?? attribs.href!, 'http://app.test/a/'));
        expect(found(html)).toEqual([...new Set(urls.map(({ href }) => href.slice(15)))]);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('are found in time, however broken the page', () => {
    for (const piece of ['<img ', '<img "', '<!--', '<script>', "<link a='"])
      expect(found(piece.repeat(50_000))).toEqual([]);
    expect(found(`<img src="data:${'x'.repeat(5e6)}"><img src=/a.png>`)).toEqual(['/a.png']);
  });
});

test('a wrong option of ddpJourney is named', () => {
  const define = (options: any) => () => ddpJourney('x', () => {}, options);
  expect(define({ transprot: 'xhr' })).toThrow('no option "transprot"');
  expect(define({ transport: 'ws' })).toThrow('it has websocket, sockjs, xhr');
  expect(define({ compression: 'no' })).toThrow('"compression" must be of type boolean');
  expect(define({ documents: ['a'], headers: { a: 'b' } })).not.toThrow();
});

test('tickets travel together, and nothing overtakes them', () => {
  const [writes, later]: [string[][], (() => void)[]] = [[], []];
  const send = batchingSender(
    (messages) => writes.push(messages.map(({ type }) => type)),
    (flush) => later.push(flush),
  );
  for (const type of ['release', 'claim', 'events', 'claim', 'claim']) send({ type });
  for (const flush of later) flush();
  expect(writes).toEqual([
    ['release', 'claim', 'events'],
    ['claim', 'claim'],
  ]);
});

describe("the generator's limits", () => {
  const machine = { filesPerProcess: 20_000, portsPerAddress: 28_232, searchesForPorts: true, cores: 2 };
  const addresses = (count: number) => Array.from({ length: count }, (_, at) => `127.0.0.${at + 2}`);
  const users = (count: number) => ({
    kind: 'users',
    stages: [{ durationMs: 0, from: count, to: count }],
    paceMs: 0,
  });
  const planOf = (shape: object, more = {}, journey = 'journeys/idle.ts'): any => ({
    url: 'http://localhost:3000/',
    seed: 's',
    workers: 1,
    localAddresses: [],
    loads: [{ shape, startMs: 0, durationMs: 60_000, visits: null, maxUsers: null }],
    scenarios: [{ kind: 'protocol', journey, load: 0, weight: 1 }],
    ...more,
  });
  const refusal = (plan: any, isChosen = false) => {
    try {
      return planLimits(plan, isChosen, 1, machine);
    } catch ({ message, hint }: any) {
      return `${message}; ${hint}`;
    }
  };

  test('start enough workers for the files', () => {
    expect(refusal(planOf(users(10_000)))).toEqual({ workers: 1, warnings: [] });
    expect(refusal(planOf(users(100_000), { localAddresses: addresses(15) }))).toEqual({
      workers: 6,
      warnings: [],
    });
    expect(planLimits(planOf(users(100_000)), false, 0.25, machine).workers).toBe(2);
    expect(refusal(planOf(users(9000), {}, 'journeys/service.ts'))).toEqual({ workers: 2, warnings: [] });
  });

  test('refuse what cannot fit, and name the fix', () => {
    expect(refusal(planOf(users(25_000)), true)).toMatch(
      /25,000 protocol users .* 20,000 files.* --workers 2/,
    );
    expect(refusal(planOf(users(100_000)))).toMatch(
      /28,232 local ports; give 15 addresses .* --local-address/,
    );
    expect(refusal(planOf(users(100_000), { localAddresses: addresses(3) }))).toMatch(/give 15 addresses/);
  });

  test('only warn where it depends on the app', () => {
    const paced = (count: number) =>
      refusal(planOf({ ...users(count), paceMs: 1000 }, {}, 'journeys/service.ts'));
    expect(paced(400)).toEqual({ workers: 1, warnings: [] });
    expect(paced(500)).toMatchObject({ warnings: [expect.stringMatching(/may take 30,000 ports/)] });
    expect(refusal(planOf(users(100_000), { localAddresses: addresses(4) }))).toEqual({
      workers: 6,
      warnings: [expect.stringMatching(/To connect faster, give 15/)],
    });
    const rate = { kind: 'rate', stages: [{ durationMs: 60_000, from: 1000, to: 1000 }], spacing: 'even' };
    expect(refusal(planOf(rate))).toEqual({
      workers: 2,
      warnings: [expect.stringMatching(/30,000 sockets if a visit lasts 30 s.*ports/)],
    });
  });
});

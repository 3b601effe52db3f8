import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { timesByName } from '../../runner/analysis/study/run-figures.ts';
import { overlayAllow, resolveAllow } from '../../runner/config/allow.ts';
import { parseId, spellId } from '../../runner/protocols/ddp/ids.ts';
import { OwnHosts } from '../../runner/engines/traffic/own-hosts.ts';
import { reasonsFor } from '../../runner/gate/calls.ts';
import { parseThreshold } from '../../runner/gate/parse.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { secrecyOf } from '../../runner/redaction/secrets.ts';
import { shapeOfMessage } from '../../runner/protocols/ddp/format.ts';
import { effectOf, isAllowed } from '../../runner/metrics/calls.ts';
import { Histogram } from '../../runner/metrics/histogram.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { withUnfinished } from '../../runner/metrics/samples.ts';
import { fits } from '../../runner/core/patterns.ts';
import { exposition } from '../../runner/outputs/exposition.ts';
import { openRun } from '../../runner/storage/open.ts';
import { storeRun, type Script } from '../support/stored.ts';

const SEEDED = { seed: 1, numRuns: 500 };

function foldOf(record: (recorder: Recorder) => void, script: Script = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'bt-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const recorder = new Recorder(1, () => 0);
  record(recorder);
  return openRun(storeRun(folder, { seconds: 2, steps: {}, ...script, events: recorder.flush() }));
}

test.each([
  ['ddp.method', 'save', true, 'error', '404', 'fails'],
  ['ddp.subscription', 'news', false, 'error', '404', 'fails'],
  ['ddp.subscription', 'news', false, 'unanswered', undefined, 'fails'],
  ['ddp.subscription', 'news', false, 'cancelled', undefined, undefined],
  ['ddp.method', 'save', true, 'cancelled', undefined, 'warns'],
  ['http', 'GET /', false, 'error', '500', 'fails'],
  ['http', 'GET /', false, 'error', '429', 'fails'],
  ['http', 'GET /', false, 'error', 'ECONNRESET', 'fails'],
  ['http', 'GET /', false, 'error', '499', 'warns'],
  ['http', 'GET /favicon.ico', false, 'error', '404', undefined],
  ['http', 'POST /', true, 'error', '400', 'fails'],
  ['http', 'POST /', true, 'ok', '302', undefined],
] as const)('%s %s (writes: %s) that ends %s %s: %s', (kind, name, writes, outcome, code, effect) => {
  expect(effectOf({ kind, name, writes, isOwn: true }, { outcome, code })).toBe(effect);
  expect(effectOf({ kind, name, writes, isOwn: false }, { outcome, code })).not.toBe('fails');
});

test("an app's own hosts are those of its domain, and those that the config names", () => {
  const own = (url: string, host: string) =>
    new OwnHosts({ url, hosts: { block: [], allow: null, own: ['*.store.net'] } }).has(
      new URL(`https://${host}`),
    );
  expect(
    ['api.lab.ac.uk', 'lab.ac.uk:8443', 'eu.store.net'].map((host) => own('https://www.lab.ac.uk', host)),
  ).toEqual([true, true, true]);
  expect([
    own('https://www.lab.ac.uk', 'other.ac.uk'),
    own('https://a.herokuapp.com', 'b.herokuapp.com'),
    own('http://10.0.0.1', '10.1.0.1'),
  ]).toEqual([false, false, false]);
});

test('a pattern fits what the same regular expression matches', () => {
  const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  fc.assert(
    fc.property(
      text('a', 'b', '*'),
      text('a', 'b'),
      (pattern, name) => fits(pattern, name) === new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name),
    ),
    SEEDED,
  );
});

test('whatever an app names a call or a code, the printed flag is one shell word that allows it', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a/:, \'"$`\\\n*é'), minLength: 1, maxLength: 10 });
  fc.assert(
    fc.property(text, text, (name, code) => {
      const [reason = ''] = reasonsFor([{ kind: 'ddp.method', name, code, count: 1 }]);
      const [, flag = ''] = /add --allow '([^'\n]*)'$/.exec(reason) ?? [];
      return isAllowed(resolveAllow(overlayAllow({}, [flag])), name, code);
    }),
    SEEDED,
  );
});

test('--allow adds to the config, with or without a space, and names its form when it has no code', () => {
  expect(
    overlayAllow({ login: [403] }, ['login:401', 'GET /a/:id: 500, net::ERR_FAILED', 'save:net::ERR_FAILED']),
  ).toEqual({
    login: [403, '401'],
    'GET /a/:id': ['500', 'net::ERR_FAILED'],
    save: ['net::ERR_FAILED'],
  });
  for (const flag of ['login', 'login:', 'GET /a/:id', ': 403'])
    expect(() => overlayAllow({}, [flag])).toThrow('a colon and a code');
});

test('waits that were given up never lower a median, and stay in the tail', () => {
  const times = fc.array(fc.integer({ min: 1, max: 999 }), { minLength: 1, maxLength: 30 });
  const of = (values: number[]) => values.reduce((all, value) => (all.record(value), all), new Histogram());
  fc.assert(
    fc.property(times, times, (finished, unfinished) => {
      const all = withUnfinished(of(finished), of(unfinished));
      const median = finished.toSorted((a, b) => a - b)[Math.ceil(finished.length / 2) - 1]!;
      expect(all.percentile(50)).toBeGreaterThanOrEqual(median);
      expect([all.max, all.count]).toEqual([
        Math.max(...finished, ...unfinished),
        finished.length + unfinished.filter((ms) => ms >= median).length,
      ]);
    }),
    SEEDED,
  );
});

test('a threshold that would fail by a spoiled figure gives no verdict; one that holds, or fails by a sound figure, gives one', async () => {
  const statusUnder = async (limit: number, calmMs = 200) => {
    const fold = await foldOf(
      (recorder) => {
        recorder.time({ metric: 'step', name: 'open', scenario: 'survey', detail: 'hindered' }, 600);
        recorder.time({ metric: 'step.unhindered', name: 'open', scenario: 'survey' }, calmMs);
      },
      { plan: { thresholds: [parseThreshold('step', `max<${limit}`)] } },
    );
    return summarize(fold).status;
  };
  expect([await statusUnder(100), await statusUnder(400)]).toEqual(['invalid', 'invalid']);
  expect([await statusUnder(700), await statusUnder(400, 500)]).toEqual(['passed', 'failed']);
});

test('a run that was stored before calls decided verdicts keeps its own', async () => {
  const fold = await foldOf(() => undefined, { errs: () => true });
  expect([summarize(fold).status, fold.totals.count('ddp.method.errors')]).toEqual(['passed', 10]);
});

test('a capacity search tells a method from a subscription of the same name', async () => {
  const fold = await foldOf((recorder) =>
    recorder.time({ metric: 'ddp.subscription', name: 'save', scenario: 'survey' }, 5),
  );
  expect([...timesByName(fold)].map(([name, times]) => [name, times.max])).toEqual([
    ['Method "save"', 50],
    ['Subscription "save"', 5],
  ]);
});

test('no control character reaches /metrics, and names that differ only in one stay apart', async () => {
  const text = exposition(await foldOf(() => undefined, { steps: { 'a\u001b[2J\r': 1, 'a\u0000[2J\r': 2 } }));
  expect(text.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(new Set(text.match(/^busload_step_seconds_count\{.*\}/gm)).size).toBe(2);
});

test("a document's id survives its journey over the wire", () => {
  const hex = fc.stringMatching(/^[0-9a-f]{24}$/);
  const ids = fc.oneof(
    fc.string({ unit: fc.constantFrom(...'-~{a1') }),
    hex,
    fc.integer(),
    fc.boolean(),
    hex.map(($value) => ({ $type: 'oid', $value }) as const),
  );
  fc.assert(
    fc.property(ids, (id) => void expect(parseId(spellId(id))).toEqual(id)),
    SEEDED,
  );
});

test('one list knows a secret by its name, however that is spelt', () => {
  const secret = [
    'ADMIN_PASS',
    'dbPass',
    'db-pwd',
    'PIN',
    'X-Api-Key',
    'Authorization',
    'STRIPE_KEY',
    'loginToken',
    'SENTRY_DSN',
  ];
  expect(secret.filter((name) => !secrecyOf(name))).toEqual([]);
  expect(['passenger', 'bypass', 'spin', 'author', 'keyboard', 'HOME'].filter(secrecyOf)).toEqual([]);
});

test("a message's shape has none of its values, wherever they stand", () => {
  const value = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('MARK', 424242),
      fc.array(tie('value')),
      fc.record({ a: tie('value'), name: tie('value'), id: tie('value') }),
    ),
  })).value;
  fc.assert(
    fc.property(value, fc.constantFrom('params', 'result', 'fields'), (inner, field) => {
      const message = {
        msg: 'added',
        collection: 'c',
        id: 'MARK',
        [field]: inner,
        error: { error: 403, reason: 'MARK', details: inner },
      };
      expect(shapeOfMessage(JSON.stringify(message), (key) => key)).not.toMatch(/MARK|424242/);
    }),
    SEEDED,
  );
});

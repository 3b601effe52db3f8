import { expect, test } from 'vitest';
import { redactSource } from '../../runner/redaction/redact.ts';
import { EvidenceStore } from '../../runner/worker/evidence.ts';
import { Trail } from '../../runner/worker/trail.ts';
import { readFileSync } from 'node:fs';

const same = { scrubText: (text) => text, scrubSecrets: (text) => text };

function told(...messages) {
  const trail = new Trail();
  for (const message of messages)
    trail.add({ kind: 'message', protocol: 'ddp', at: 0, direction: 'sent', text: JSON.stringify(message) });
  return JSON.stringify(trail.toRecord(0, same, true).messages);
}

test.each(['1.9.3', '3.3.2'])(
  "no password, digest or token of Meteor %s's own transcript is kept",
  (version) => {
    const frames = readFileSync(`tests/samples/ddp/meteor-${version}-reconnect.jsonl`, 'utf8')
      .trim()
      .split('\n');
    const texts = frames
      .map((line) => JSON.parse(line).data)
      .filter((data) => /^a?\[/.test(data))
      .flatMap((data) => JSON.parse(data.replace(/^a/, '')));
    const logins = texts.filter((text) => /token|digest|resume/.test(text));
    const secrets = [...logins.join().matchAll(/"(?:token|digest|resume)":"([^"]+)"/g)].map(
      ([, secret]) => secret,
    );
    expect(secrets.length).toBeGreaterThan(0);
    const kept = told(...logins.map((text) => JSON.parse(text)));
    expect(kept).toContain('login');
    for (const secret of secrets) expect(kept).not.toContain(secret);
  },
);

test('a token is hidden under any name, also when its login has left the trail', () => {
  const filler = Array.from({ length: 30 }, () => ({ msg: 'ping' }));
  const kept = told(
    { msg: 'result', result: { token: 'abcdef123456' } },
    ...filler,
    { msg: 'method', method: 'upload', params: ['abcdef123456', 'cat.png'] },
    { msg: 'method', method: 'changePassword', params: ['old', 1234] },
  );
  expect(kept).toContain('cat.png');
  expect(kept).not.toMatch(/abcdef123456|old|1234/);
});

test('a source line keeps its locator, but not what it types', () => {
  expect(redactSource(`await page.getByLabel('PIN').fill('1234');`)).toBe(
    `await page.getByLabel('PIN').fill('…');`,
  );
  expect(redactSource(`const token = "a\\"b";`)).toBe('const token = "…";');
  expect(redactSource(`await page.getByText('Next').click();`)).toContain('Next');
});

test('a long visit keeps its start and its end', () => {
  const trail = new Trail();
  for (let at = 0; at < 1000; at++)
    trail.add({ kind: 'call', noun: 'method', name: `m${at}`, from: at, to: at + 1, failed: false });
  const { spans, omittedSpans } = trail.toRecord(0, same);
  expect([spans[0].name, spans.at(-1).name, spans.length + omittedSpans]).toEqual(['m0', 'm999', 1000]);
});

test('10,000 failures of many causes, and a run that only gets slower, stay within the cap', () => {
  const sent = [];
  const evidence = new EvidenceStore({ slice: { index: 0, of: 20 } }, (message) => sent.push(message));
  const screenshot = Buffer.alloc(100_000);
  for (let id = 1; id <= 10_000; id++) {
    const record = { id, startMs: id * 1000, durationMs: 1, waitedMs: id };
    if (evidence.tryReserve({ scenario: 's', step: null, message: `cause ${id % 200}`, location: null }))
      evidence.keep({ ...record }, { screenshot });
    evidence.keepSlow('crowd', id, () => record);
    evidence.flush(id * 1000, id === 10_000);
  }
  const files = sent.filter(({ type }) => type === 'artifact');
  expect(files.length * screenshot.length).toBeLessThanOrEqual(100e6 / 20);
  expect(files.length).toBeGreaterThan(40);
  // A slow crowd does not take the places of another scenario.
  expect([evidence.isAmongSlowest('crowd', 1), evidence.isAmongSlowest('people', 1)]).toEqual([false, true]);
  expect(sent.length).toBeLessThan(1000);
  expect(sent.slice(-10).map(({ events }) => events[0].visit.id)).toContain(10_000);
});

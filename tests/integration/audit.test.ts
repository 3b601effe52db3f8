// Audits, held against servers that lose and double answers on purpose.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { protocolOf } from '../support/live.ts';
import { project, site } from '../support/scratch.ts';

/** It acknowledges every key, and holds it as often as `copies` says, `lateMs` afterwards. */
async function store(copies: (key: string) => number = () => 1, lateMs = 0) {
  const held: string[] = [];
  const app = await site({
    '/': `<button onclick="fetch('/save' + location.search, { method: 'POST' }).then(() => this.append('Thanks'))">Send</button>`,
    '/save': (request, response) => {
      const key = new URL(request.url!, 'http://app').searchParams.get('key')!;
      setTimeout(() => held.push(...Array(copies(key)).fill(key)), lateMs);
      response.end();
    },
    '/keys': (_, response) => response.end(JSON.stringify(held)),
    '/count': (_, response) => response.end(String(held.length)),
  });
  const count = `node -e "fetch('${app.url}/count').then((r) => r.text()).then(console.log)"`;
  return { ...app, held, count };
}

const idOf = (key: string) => Number(/\d+/.exec(key)![0]);
const KEY = '`person${visit.id}@example.com`';
const SAVE = `await http.post('/save?key=' + ${KEY}); audit.saved('answers', ${KEY});`;
const IN_PAGE = `await page.goto('/?key=' + ${KEY}); await page.getByRole('button').click(); await page.getByText('Thanks').waitFor();`;
const READ = `async ({ url }) => (await fetch(new URL('/keys', url))).json()`;
const config = (read = READ, more = `timeouts: { settle: '500ms' }`) => ({
  'busload.config.ts': `export default { audit: { answers: ${read} }, ${more} };`,
});
const crowd = (visits: number) => ['--users', '4', '--visits', `${visits}`, '--allow-saturation'];

test('planted losses and doubles are counted exactly over two workers, in every output, and no key is kept', async () => {
  const app = await store((key) => (idOf(key) % 10 === 3 ? 0 : idOf(key) % 25 === 0 ? 3 : 1));
  app.held.push('somebody else', 'somebody else');
  const folder = project({ 'j.ts': protocolOf(SAVE), ...config() });
  const { code, summary, stdout, out } = await folder.run(
    'j.ts',
    '--url',
    app.url,
    ...crowd(100),
    '--workers',
    '2',
    '--junit',
    'j.xml',
  );
  expect([code, summary.audit]).toEqual([1, { answers: { saved: 100, lost: 10, duplicated: 8 } }]);
  const visitsWith = (fault: string) =>
    summary
      .auditFaults!.filter((one) => one.fault === fault)
      .map(({ visit }) => visit)
      .sort((a, b) => a - b);
  expect(visitsWith('lost')).toEqual([3, 13, 23, 33, 43, 53, 63, 73, 83, 93]);
  expect(visitsWith('duplicated')).toEqual([25, 50, 75, 100]);
  expect(summary.reasons).toEqual([
    expect.stringContaining('10 lost answers'),
    expect.stringContaining('8 duplicated answers'),
  ]);
  expect(stdout).toMatch(/answers +100 +10 +8/);
  expect(folder.read('j.xml')).toMatch(/<failure message="100 saved, 10 lost, 8 duplicated"/);
  const rebuilt = await folder.cli('report', out, '--format', 'markdown');
  expect(rebuilt.stdout).toContain('| answers | 100 | 10 | 8 |');
  for (const file of readdirSync(`${folder.folder}/${out}`).filter((name) => name.includes('.')))
    expect(folder.read(`${out}/${file}`), file).not.toMatch(/person\d/);

  const limits = [
    '--threshold',
    'audit.lost: rate<=0.1',
    '--threshold',
    'audit.duplicated{name:answers}: count<9',
  ];
  const again = await folder.run('j.ts', '--url', app.url, ...crowd(100), ...limits);
  expect([again.code, again.summary.audit]).toEqual([0, summary.audit]);
});

test('browsers, light users and Playwright tests save keys too', async () => {
  const app = await store((key) => (key.startsWith('person') && idOf(key) % 2 === 0 ? 0 : 1));
  const inPage = journeyOf(`${IN_PAGE} audit.saved('answers', ${KEY});`);
  const scenarios = {
    browser: { journey: 'j.ts' },
    light: { journey: 'j.ts', engine: 'light' },
    spec: { journey: 'a.spec.ts' },
  };
  const { summary } = await project({
    'j.ts': inPage,
    'a.spec.ts': `import { test } from '@playwright/test';
      import { audit } from 'busload';
      test('saves', async ({ page }) => {
        const key = crypto.randomUUID();
        await page.goto('/?key=' + key); await page.getByRole('button').click(); await page.getByText('Thanks').waitFor();
        audit.saved('answers', key);
      });`,
    ...config(READ, `timeouts: { settle: '500ms' }, scenarios: ${JSON.stringify(scenarios)}`),
  }).run('--url', app.url, ...crowd(9));
  expect(summary.visits.passed).toBe(9);
  expect(app.held.length).toBeLessThan(9);
  expect(summary.audit).toEqual({ answers: { saved: 9, lost: 9 - app.held.length, duplicated: 0 } });
});

test('a sound app passes with the defaults, though it stores late, and visits fail, leave and warm up', async () => {
  const app = await store(() => 1, 2500);
  const body = `if (visit.id === 2) await person.leave();
    if (visit.id === 3) { await http.post('/save?key=unclaimed'); throw new Error('planted'); }
    if (visit.id === 4) { http.post('/save?delay=60000&key=late'); audit.saved('answers', 'late'); throw new Error('planted'); }
    ${SAVE}
    if (visit.id === 5) throw new Error('planted');`;
  const { code, summary, output } = await project({ 'j.ts': protocolOf(body), ...config(READ, '') }).run(
    ...[
      'j.ts',
      '--url',
      app.url,
      '--rate',
      '10/s',
      '--spacing',
      'even',
      '--visits',
      '20',
      '--warmup',
      '1s',
      '--allow-saturation',
    ],
    ...['--stored', app.count, '--threshold', 'visit.failed: rate<1'],
  );
  expect(code, output).toBe(0);
  expect(summary.audit).toEqual({
    answers: { saved: 17, lost: 0, duplicated: 0 },
    visits: { saved: 16, lost: 0, duplicated: 0 },
  });
  expect(summary.warnings.join()).toContain('The 4 that failed, left or were cut off');
});

test('--stored finds losses and doubles by count, and ignores what the app held before', async () => {
  let copies = (key: string) => Number(idOf(key) > 3);
  const app = await store((key) => copies(key));
  app.held.push('earlier');
  const folder = project({
    'j.ts': protocolOf(SAVE),
    'busload.config.ts': `export default { timeouts: { settle: '500ms' } }`,
  });
  const run = () => folder.run('j.ts', '--url', app.url, ...crowd(10), '--stored', app.count);
  const losing = await run();
  expect([losing.code, losing.summary.audit]).toEqual([1, { visits: { saved: 10, lost: 3, duplicated: 0 } }]);
  expect(losing.summary.warnings).toEqual([
    expect.stringContaining('Nothing checked the answers saved as "answers"'),
  ]);
  copies = (key) => (idOf(key) > 8 ? 2 : 1);
  const doubling = await run();
  expect([doubling.code, doubling.summary.audit]).toEqual([
    1,
    { visits: { saved: 10, lost: 0, duplicated: 2 } },
  ]);
});

test("a recording's own visits do not count, and a hybrid run's keys are all checked", async () => {
  const app = await store(() => 1, 300);
  const folder = project({
    'j.ts': journeyOf(`${IN_PAGE} audit.saved('answers', ${KEY});`),
    ...config(READ, `timeouts: { settle: '2s' }`),
  });
  const { code, summary, output } = await folder.run(
    'j.ts',
    '--url',
    app.url,
    ...crowd(8),
    '--browsers',
    '1',
    '--stored',
    app.count,
  );
  expect(code, output).toBe(0);
  expect(output).toContain('a replay does not call audit.saved()');
  const sound = { saved: summary.visits.passed, lost: 0, duplicated: 0 };
  expect(summary.audit).toEqual({ answers: sound, visits: sound });
  expect(app.held.length).toBeGreaterThan(sound.saved);
});

test('a sweep shows the cell that loses answers, and a threshold with nothing to test is refused', async () => {
  const app = await store((key) => Number(idOf(key) % 2 === 0));
  const folder = project({
    'j.ts': protocolOf(SAVE),
    ...config(READ, `timeouts: { settle: 0 }, sweep: { matrix: { users: [2] } }`),
  });
  const args = ['j.ts', '--url', app.url, '--visits', '8', '--allow-saturation'];
  const { stdout } = await folder.cli('sweep', ...args);
  expect(stdout).toMatch(/ 4 +50% [^]*the audit found 4 answers lost, and 0 duplicated/);
  for (const threshold of ['audit.lost{name:votes}: count<1', 'recovery: max<1s']) {
    const { code, stderr } = await folder.cli('run', ...args, '--threshold', threshold);
    expect([code, stderr]).toEqual([2, expect.stringContaining('the run has no such')]);
  }
});

test('an audit that cannot be made gives no verdict, and its cause', async () => {
  const app = await store();
  const readers = {
    throws: `() => { throw new Error('cannot sign in with ' + process.env.DB_PASSWORD); }`,
    hangs: `() => (globalThis.a = (globalThis.a ?? 0) + 1) > 1 ? new Promise(() => {}) : []`,
    loops: `() => { while (globalThis.b); globalThis.b = true; return []; }`,
    endless: `function* () { while (globalThis.c) yield null; globalThis.c = true; }`,
    counts: `() => 7`,
    records: `() => [{ key: 'a' }]`,
    misspelt: `() => [undefined]`,
    stale: `() => ['same']`,
    unused: `() => []`,
  };
  const saves = Object.keys(readers)
    .slice(0, -1)
    .map((name) => `audit.saved('${name}', 'same');`);
  const folder = project({
    'j.ts': protocolOf(`await http.get('/'); ${saves.join(' ')}`),
    'busload.config.ts': `export default { timeouts: { audit: '200ms', settle: 0 }, audit: { ${Object.entries(readers).map((pair) => pair.join(': '))} } }`,
  });
  const args = [
    'run',
    'j.ts',
    '--url',
    app.url,
    '--visits',
    '1',
    '--out',
    'out',
    '--threshold',
    'audit.lost{name:throws}: count<1',
  ];
  const { code } = await folder.start(args, { env: { DB_PASSWORD: 'hunter22' } }).ended;
  const { status, reasons } = folder.summary('out');
  expect([code, status]).toEqual([3, 'invalid']);
  expect(reasons).toEqual(
    [
      /"throws" failed: cannot sign in with (?!hunter22).* \(busload.config.ts:1\)/,
      /"hangs" gave no answer within/,
      /"loops" gave no answer within/,
      /"endless" (was still giving keys|gave no answer)/,
      /"counts" returned number, and not a list/,
      /"records" returned a list with a value of type object/,
      /"misspelt" returned only empty keys/,
      /"stale" cannot tell whether 1 answer/,
      /"unused" had nothing to check/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ['echo ann@example.com', 'printed something other than one whole number', 0],
  ['echo no such table >&2; exit 4', 'ended with code 4: no such table', 0],
  [`node -e "throw new TypeError('no such table')"`, 'ended with code 1: TypeError: no such table.', 0],
  ['sleep 600', 'gave no answer within 3s', 0],
  ['test -e once && echo NaN || { touch once; echo 0; }', 'printed something other than one whole number', 1],
])('--stored "%s" gives no verdict, and no load is sent in vain', async (command, cause, visits) => {
  const app = await store();
  const folder = project({
    'j.ts': protocolOf(`await http.get('/');`),
    'busload.config.ts': `export default { timeouts: { audit: '3s' } }`,
  });
  const { code, summary, out } = await folder.run(
    'j.ts',
    '--url',
    app.url,
    '--visits',
    '1',
    '--stored',
    command,
  );
  expect([code, summary.reasons.join(), app.requests.length]).toEqual([
    3,
    expect.stringContaining(cause),
    visits,
  ]);
  expect(folder.read(`${out}/events.jsonl`)).not.toContain('example.com');
});

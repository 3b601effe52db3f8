// Results keep shapes and not values, and what is blocked or private goes nowhere.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { journeyOf, type Project } from '../support/cli.ts';
import { answer, CLIENT, liveApp, protocolOf } from '../support/live.ts';
import { project, site } from '../support/scratch.ts';

/** Each has "okapi" in it. Some look like ids, and some like any word or sentence. */
const MARKED = {
  typed: 'my okapi story',
  keys: 'okapikeys',
  password: 'okapipass',
  row: 'Okapi Smith',
  otherRow: 'Okapina Jones',
  query: 'okapiquery',
  ownQuery: 'okapiown',
  result: 'okapiresult',
  resultId: 'OKAPI-7f3a91',
  document: 'an okapi ate my homework',
  key: 'okapi@example.org',
  body: 'okapibody',
  rendered: 'okapirendered',
  pass: 'okapi-admin',
  variable: 'okapivariable',
};
const ENV = { ADMIN_PASS: MARKED.pass, STUDY_ARM: MARKED.variable, CI: '1' };

function filesIn(folder: Project, out: string): [name: string, text: string][] {
  const root = join(folder.folder, out);
  const names = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(root, name)).isFile(),
  );
  return names.map((name) => [name, readFileSync(join(root, name), 'utf8')]);
}

function leaksIn(folder: Project, out: string): string[] {
  const files = filesIn(folder, out);
  // The report's data is plain JSON, so a search of its text sees all of it.
  expect(files.find(([name]) => name === 'report.html')![1]).toContain('"omittedSpans"');
  return files.flatMap(([name, text]) =>
    [...text.matchAll(/.{0,60}okapi.{0,20}/gi)].map(([found]) => `${name}: ${found}`),
  );
}

function markedApp() {
  const fields = { text: MARKED.document, author: MARKED.otherRow, votes: { [MARKED.key]: 1, okapifan: 2 } };
  return liveApp({
    pages: {
      '*': `${CLIENT}<input id="story"><input id="keys"><input id="secret" type="password"><button>Save</button>
        <p id="out"></p><h2>${MARKED.rendered}</h2>
        <script>
          window.added = ({ fields }) => console.error('Cannot show', fields.text, 'by ' + fields.author);
          subscribe('comments');
          document.querySelector('button').onclick = async () => {
            const { result } = await call('save', story.value, { keys: keys.value, guess: secret.value, from: location.search });
            const { note } = await (await fetch('/note?for=' + encodeURIComponent(story.value))).json();
            await fetch('/receipt/' + result.id);
            await fetch('/people;jsessionid=okapisession');
            console.error('Cookie ' + document.cookie);
            await (await fetch('/plain')).json().catch((error) => console.error(error.message));
            console.error('Told: ' + await (await fetch('/plain')).text());
            console.error('Odd answer: ' + JSON.stringify(result) + ' and ' + note + ' for ' + keys.value);
            out.textContent = result.word + ' ' + note;
            throw new Error('No such thing as ' + result.word);
          };
        </script>`,
      '/plain': answer(200, 'Okapis are not enrolled', { 'Set-Cookie': 'who=okapicookie' }),
      '/note': answer(200, JSON.stringify({ note: MARKED.body }), { 'Content-Type': 'application/json' }),
    },
    methods: {
      save: () => ({ word: MARKED.result, id: MARKED.resultId }),
      check(text) {
        throw { error: 'refused', reason: `Cannot take "${text}"` };
      },
    },
    publications: {
      comments(send, id) {
        send({ msg: 'added', collection: 'comments', id: MARKED.resultId, fields });
        send({ msg: 'ready', subs: [id] });
      },
    },
  });
}

const FILL = `await page.goto('?own=${MARKED.ownQuery}');
  await page.locator('#story').fill('${MARKED.typed}');
  await person.type(page.locator('#keys'), '${MARKED.keys}');
  await page.locator('#secret').fill('${MARKED.password}');
  await step('save', async () => { await page.getByText('Save').click(); await page.locator('#out:not(:empty)').waitFor(); });`;
const FILES = {
  'rows.csv': `name\n${`${MARKED.row}\n`.repeat(30)}`,
  'browser.ts': journeyOf(
    `${FILL}
    if (visit.id === 1) await expect(page.locator('h2')).toHaveText(data.name, { timeout: 200 });
    if (visit.id === 2) throw new Error([await page.locator('h2').textContent(), process.env.ADMIN_PASS, process.env.STUDY_ARM, page.url()].join(' '));
    if (visit.id === 3) await page.locator('#none').fill('${MARKED.password}', { timeout: 200 });`,
    'browser',
  ),
  'protocol.ts': protocolOf(`await ddp.subscribe('comments');
    const result = await ddp.call('save', data.name, process.env.ADMIN_PASS);
    const { note } = (await http.get('/note')).json();
    const { text, author } = ddp.collection('comments').findOne();
    if (visit.id % 3 === 0) await ddp.call('check', text);
    if (visit.id % 3 === 1) throw new Error(['Odd:', result.word, note, author, JSON.stringify(ddp.collection('comments').find())].join(' '));`),
  'busload.config.ts': `export default { data: 'rows.csv', thinkScale: 0, allowSaturation: true, scenarios: {
    browser: { journey: 'browser.ts', load: { users: 2, visits: 4 } }, protocol: { journey: 'protocol.ts', load: { users: 1, visits: 3 } } } };`,
};

test('no marked value is in any file of a run, and in CI no screenshot', async () => {
  const app = await markedApp();
  const folder = project(FILES);
  const { code } = await folder.start(['run', '--url', `${app.url}/?pid=${MARKED.query}`, '--out', 'out'], {
    env: ENV,
  }).ended;
  const summary = folder.summary('out');
  expect([code, summary.visits]).toMatchObject([1, { passed: 2, failed: 5 }]);
  expect(leaksIn(folder, 'out')).toEqual([]);
  expect(readdirSync(join(folder.folder, 'out/artifacts'))).toEqual([]);
  // What is left still says what happened.
  expect(summary.pageErrors.map(({ message }) => message)).toContain('Error: No such thing as <value>');
  expect(summary.errors.map(({ message }) => message)).toContain(
    'DdpError: Method "check" failed: Cannot take "<value>" [refused]',
  );
  expect(folder.read('out/events.jsonl')).toContain(
    JSON.stringify(`{"word":"<text 11>","id":"<text 12>"}`).slice(1, -1),
  );
});

test('--keep-values keeps them, less secrets, and says so; try shows them and stores none', async () => {
  const app = await markedApp();
  const folder = project(FILES);
  const given = ['browser', '--url', app.url];
  await folder.start(['run', ...given, '--visits', '2', '--keep-values', '--screenshots', '--out', 'kept'], {
    env: ENV,
  }).ended;
  const report = folder.read('kept/report.html');
  for (const words of [
    MARKED.result,
    MARKED.document,
    MARKED.typed,
    'These results keep values',
    'data:image/jpeg',
  ])
    expect(report).toContain(words);
  expect(
    leaksIn(folder, 'kept').filter((leak) => leak.includes(MARKED.password) || leak.includes(MARKED.pass)),
  ).toEqual([]);

  const { stdout } = await folder.start(['try', ...given, '--out', 'tried'], { env: ENV }).ended;
  for (const words of [MARKED.rendered, MARKED.result]) expect(stdout).toContain(words);
  expect(stdout).not.toContain(MARKED.password);
  expect(leaksIn(folder, 'tried')).toEqual([]);
});

test("a hybrid run's copy of its replay has the calls, and none of the values", async () => {
  const app = await markedApp();
  const folder = project({ 'j.ts': journeyOf(FILL), 'rows.csv': 'name\nAnn\nBob\n' });
  const load = [
    '--users',
    '2',
    '--browsers',
    '1',
    '--think-scale',
    '0',
    '--data',
    'rows.csv',
    '--data-mode',
    'user',
  ];
  const { code, out } = await folder.run('j.ts', '--url', app.url, ...load, '--allow-saturation');
  expect([code, leaksIn(folder, out)]).toEqual([0, []]);
  expect(folder.read(`${out}/artifacts/replay.ts`)).toMatch(/ddp\.call\(\s*'save',\s*'…'/);
});

test('credentials do not follow a redirect to another origin', async () => {
  const seen: Record<string, unknown[]> = { app: [], other: [] };
  const other = await site({
    '*': ({ headers }, response) => (seen.other!.push(headers.authorization), response.end('There')),
  });
  const app = await site({
    '*'({ headers }, response) {
      seen.app!.push(headers.authorization);
      response.writeHead(302, { Location: `http://localhost:${other.port}/` }).end();
    },
  });
  const folder = project({
    'browser.ts': journeyOf(`await page.goto('/'); await page.request.get('/');`, 'browser'),
    'protocol.ts': protocolOf(`await http.get('/');`),
    'busload.config.ts': `export default { use: { extraHTTPHeaders: { Authorization: 'Bearer abcdefgh' } } };`,
  });
  expect((await folder.run('browser.ts', 'protocol.ts', '--url', app.url)).code).toBe(0);
  expect(seen).toEqual({ app: Array(3).fill('Bearer abcdefgh'), other: Array(3).fill(undefined) });
});

test.each([
  ['block', `{ block: ['localhost', '*.example.test'] }`],
  ['allow', '{ allow: [] }'],
])(
  'with hosts.%s, nothing reaches a blocked host, also with a proxy in the environment',
  async (_, hosts) => {
    const [blocked, proxy] = [await site({ '*': 'Tracked' }), await site({ '*': 'Proxied' })];
    const there = `http://localhost:${blocked.port}/`;
    const app = await site({
      '/': `<img src="${there}"><img src="http://localhost.:${blocked.port}/"><img src="http://ads.example.test/">`,
      '/away': answer(302, '', { Location: there }),
    });
    const tries = (ways: string[]) =>
      ways
        .map((way) => `await ${way}.then(() => metrics.count('reached'), () => metrics.count('stopped'));`)
        .join('\n');
    const folder = project({
      'browser.ts': journeyOf(
        `await page.goto('/');\n${tries([`page.request.get('${there}')`, `page.request.get('/away')`, `fetch('${there}')`, `page.goto('/away')`])}`,
        'browser',
      ),
      'protocol.ts': protocolOf(
        tries([`http.get('${there}')`, `http.get('/away')`, `fetch('${app.url}/away')`]),
      ),
      'busload.config.ts': `export default { hosts: ${hosts} };`,
    });
    const env = { http_proxy: proxy.url, HTTP_PROXY: proxy.url, no_proxy: '', NO_PROXY: '' };
    const { code } = await folder.start(
      ['run', 'browser.ts', 'protocol.ts', '--url', app.url, '--out', 'out'],
      { env },
    ).ended;
    expect([code, folder.summary('out').metrics.counts]).toEqual([0, { stopped: 7 }]);
    expect([blocked.requests, proxy.requests]).toEqual([[], []]);
  },
);

test("the config's proxy still carries a browser's requests", async () => {
  const proxy = await site({ '*': 'Proxied' });
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Proxied').waitFor();`),
    'busload.config.ts': `export default { use: { proxy: { server: '${proxy.url}' } } };`,
  });
  expect([(await folder.run('j.ts', '--url', 'http://app.example.test')).code, proxy.requests[0]]).toEqual([
    0,
    'app.example.test/',
  ]);
});

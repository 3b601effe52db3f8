// A step's time and its calls, in the situations that mislead a clock. Each truth is planted, or is the page's own.
import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { CLIENT, liveApp, protocolOf } from '../support/live.ts';
import { project, site } from '../support/scratch.ts';

const SHOW = `out.innerHTML = '<b>Saved</b>'`;
const SEEN = `await page.getByText('Saved').waitFor()`;
const THINK = `await think('1s')`;
const later = (code: string, ms = 300) => `setTimeout(() => { ${code} }, ${ms});`;

/** What the click does, what the journey does after it, and the true response. */
const MISLEADING: Record<string, [act: string, then: string, ms: number]> = {
  'drawn anew': [later(`${SHOW}; setInterval(() => { ${SHOW} }, 200)`), `${THINK}; ${SEEN}`, 300],
  'drawn anew, by role': [
    later(`const draw = () => (out.innerHTML = '<h2>Saved</h2>'); draw(); setInterval(draw, 200)`),
    `${THINK}; await expect(page.getByRole('heading', { name: 'Saved' })).toBeVisible()`,
    300,
  ],
  'later changes': [
    later(SHOW) + later(`document.body.className = 'idle'; out.firstChild.append(' just now')`, 800),
    `${THINK}; ${SEEN}`,
    300,
  ],
  transition: [
    `out.innerHTML = '<b style="visibility: hidden; transition: visibility 0s 600ms">Saved</b>'; out.offsetTop; out.firstChild.style.visibility = 'visible'`,
    `${THINK}; ${SEEN}`,
    600,
  ],
  animation: [
    `out.innerHTML = '<b style="visibility: hidden; animation: show 0s 600ms forwards">Saved</b>'`,
    `${THINK}; ${SEEN}`,
    600,
  ],
  "a field's value": [
    later(`field.value = 'Saved'`, 600),
    `${THINK}; await expect(page.locator('#field')).toHaveValue('Saved')`,
    600,
  ],
  'a plain read': [
    `out.textContent = 'Saving'; ${later(SHOW, 600)}`,
    `${THINK}; expect(await page.locator('#out').textContent()).toBe('Saved')`,
    600,
  ],
  'the next button': [
    later(`out.innerHTML = '<button>Next</button>'`, 600),
    `${THINK}; await page.getByText('Next').click()`,
    600,
  ],
  'a response': [
    `fetch('/answer?delay=600')`,
    `const answered = page.waitForResponse(/answer/); ${THINK}; await answered`,
    600,
  ],
  'a think in a dialog': [`confirm('Sure?'); ${later(SHOW)}`, SEEN, 300],
};

test('a think between an input and its result neither adds to the response nor hides it', async () => {
  const cases = Object.entries(MISLEADING);
  const pages = cases.map(([, [act]], index) => [
    `/${index}`,
    `<style>@keyframes show { to { visibility: visible } }</style><button id="go">Go</button><input id="field"><p id="out"></p><script>go.onclick = () => { ${act} }</script>`,
  ]);
  const app = await site({ ...Object.fromEntries(pages), '/answer': 'ok' });
  const steps = [
    ...cases,
    ['unknowable', ['', `${THINK}; await page.waitForFunction(() => out.textContent)`]] as const,
  ].map(
    ([name, [, then]], index) => `await page.goto('/${index % cases.length}');
      await step(${JSON.stringify(name)}, async () => { await page.locator('#go').click(); ${then}; });`,
  );
  const body = `page.on('dialog', async (dialog) => { ${THINK}; await dialog.accept(); });\n${steps.join('\n')}`;
  const { summary } = await project({ 'j.ts': journeyOf(body) }).run('j.ts', '--url', app.url);
  expect(summary.errors).toEqual([]);
  for (const [name, [, , ms]] of cases) {
    expect.soft(summary.steps[name]!.response.max, name).toBeGreaterThan(ms - 20);
    expect.soft(summary.steps[name]!.response.max, name).toBeLessThan(ms + 150);
  }
  expect(summary.steps.unknowable).toMatchObject({ passed: 1, response: { count: 0 } });
  expect(summary.warnings).toEqual([expect.stringContaining('"unknowable" could not be timed')]);
});

test('steps that run side by side each have their own calls', async () => {
  const app = await liveApp({
    pages: {
      '/': `<p id="out"></p>${['fast', 'slow'].map((name, index) => `<button onclick="fetch('/first?delay=100').then(() => fetch('/${name}?delay=${100 + 700 * index}')).then(() => (out.textContent = 'Done'))">${name}</button>`).join('')}`,
      '*': 'ok',
    },
    methods: { first: () => sleep(100), long: () => sleep(600) },
  });
  const press = (name: string, tab: string) =>
    `step('${name}', async () => { await ${tab}.getByText('${name}').click(); await ${tab}.getByText('Done').waitFor(); })`;
  const { summary } = await project({
    'browser.ts': journeyOf(
      `const other = await context.newPage(); await page.goto('/'); await other.goto('/');
      await Promise.all([${press('slow', 'page')}, ${press('fast', 'other')}]);`,
      'browser',
    ),
    'protocol.ts': protocolOf(`await Promise.all([
      step('a', async () => { await ddp.call('first'); await ddp.call('second'); await http.get('/fast'); }),
      step('b', () => ddp.call('long')),
      step('c', () => new Promise((resolve) => setTimeout(resolve, 400)))]);`),
  }).run('browser.ts', 'protocol.ts', '--url', app.url);
  const calls = Object.entries(summary.steps).map(([name, step]) => [
    name,
    step.calls.map((call) => `${call.count} ${call.name}`).sort(),
  ]);
  expect(Object.fromEntries(calls)).toEqual({
    slow: ['1 GET /first', '1 GET /slow'],
    fast: ['1 GET /fast', '1 GET /first'],
    a: ['1 GET /fast', '1 first', '1 second'],
    b: ['1 long'],
    c: [],
  });
  expect(summary.steps.c!.server.max).toBeLessThan(50);
});

test("a background poll is no part of a step's server time, and a step's own repeats are", async () => {
  const page = (background: string, act: string) =>
    `${CLIENT}<button id="go">Go</button><p id="out"></p><script>${background}; go.onclick = async () => { ${act} }</script>`;
  const pages = {
    '/loop': page(`(async () => { for (;;) await fetch('/poll?delay=250'); })()`, later(SHOW, 800)),
    '/timer': page(`setInterval(() => fetch('/poll?delay=200'), 300)`, later(SHOW, 800)),
    '/method': page(`setInterval(() => call('alive'), 300)`, later(SHOW, 800)),
    '/own': page('', `for (let n = 0; n < 3; n++) await fetch('/items?delay=250'); ${SHOW}`),
  };
  const app = await liveApp({ pages: { ...pages, '*': 'ok' }, methods: { alive: () => sleep(200) } });
  const body = `for (const path of ${JSON.stringify(Object.keys(pages))}) {
    await page.goto(path);
    await think(700);
    await step(path, async () => { await page.locator('#go').click(); ${SEEN}; });
  }`;
  const { steps } = (await project({ 'j.ts': journeyOf(body) }).run('j.ts', '--url', app.url)).summary;
  for (const path of ['/loop', '/timer', '/method'])
    expect.soft(steps[path]!.server.max, path).toBeLessThan(50);
  expect(steps['/own']!.server.max).toBeGreaterThan(740);
});

test('a call that is made while there is no connection is timed from then', async () => {
  let isSlow = false;
  const app = await liveApp({
    pages: {
      '/': `${CLIENT}<button onclick="call('fromPage').then(() => document.body.append('Saved'))">Go</button><script>redialMs = 1200</script>`,
      '/drop': (_, response) => ((isSlow = true), app.drop(), response.end()),
    },
  });
  // A handshake that takes a second, so that a protocol user's quick redial leaves an outage too.
  const [upgrade] = app.server.listeners('upgrade');
  app.server
    .removeAllListeners('upgrade')
    .on('upgrade', (...args) => setTimeout(() => upgrade!(...args), isSlow ? 1000 : 0));
  const folder = project({
    'browser.ts':
      journeyOf(`await page.goto('/'); await page.locator('[data-live]').waitFor(); await page.request.get('/drop'); await think(200);
      await step('save', async () => { await page.getByText('Go').click(); ${SEEN}; });`),
    'protocol.ts': protocolOf(
      `await ddp.connect(); await http.get('/drop'); await think(200); await step('save', () => ddp.call('fromScript'));`,
    ),
  });
  for (const [file, method] of [
    ['browser.ts', 'fromPage'],
    ['protocol.ts', 'fromScript'],
  ] as const) {
    isSlow = false;
    const { code, summary } = await folder.run(file, '--url', app.url);
    const { response, server } = summary.steps.save!;
    expect([code, summary.ddp!.methods[method]!.calls]).toEqual([0, 1]);
    expect(response.max).toBeGreaterThan(600);
    for (const ms of [summary.ddp!.methods[method]!.duration.max!, server.max!])
      expect(ms / response.max!).toBeCloseTo(1, 1);
  }
});

test.runIf(process.platform === 'linux')(
  "a page's time that a busy machine stretched is withheld, and a server's is not",
  async () => {
    const work = `let sum = 0; for (let n = 0; n < 1e8; n++) sum += n % 7; window.sum = sum;`;
    const app = await site({
      '/': `<button onclick="${work} out.append('Worked')">Work</button><button onclick="fetch('/answer?delay=3000').then(() => out.append('Saved'))">Ask</button><p id="out"></p>`,
      '/answer': 'ok',
    });
    const folder = project({
      'j.ts': journeyOf(`await page.goto('/'); console.log('OPEN'); await think(500);
      await step('work', async () => { await page.getByText('Work').click(); await page.getByText('Worked').waitFor(); });
      await step('ask', async () => { await page.getByText('Ask').click(); ${SEEN}; });`),
    });
    const run = folder.start([
      'run',
      'j.ts',
      '--url',
      app.url,
      '--out',
      'out',
      '--threshold',
      'step{name:ask}: max<2000',
    ]);
    await run.printed(/OPEN/);
    // Each in a session of its own, as Linux shares its cores among sessions first.
    const spin = 'for (const end = Date.now() + 60000; Date.now() < end; );';
    const rivals = Array.from({ length: 4 * availableParallelism() }, () =>
      spawn(process.execPath, ['-e', spin], { detached: true }),
    );
    onTestFinished(() => rivals.forEach((rival) => rival.kill('SIGKILL')));
    await run.ended;
    const { steps, vitals, thresholds, warnings } = folder.summary('out');
    expect([steps.work!.response, vitals.inp]).toMatchObject([
      { count: 1, max: null },
      { count: 1, max: null },
    ]);
    expect(steps.ask!.response.max).toBeGreaterThan(2990);
    expect(thresholds).toMatchObject([{ ok: false, value: steps.ask!.response.max }]);
    expect(warnings).toContainEqual(expect.stringMatching(/"work".* withheld/));
  },
);

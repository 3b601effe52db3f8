import type { RequestListener } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { blockingFlags } from '../../runner/engines/browser/chromium.ts';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';
import { surveyJsPages } from '../support/surveyjs.ts';
import { EVERY_CONTROL, FRAME, onePage, TRIALS } from '../support/surveys.ts';

/** Keeps what is posted to it, and answers with a page after a delay. */
function inbox(page = '', delayMs = 0) {
  const bodies: string[] = [];
  const listener: RequestListener = (request, response) => {
    void text(request).then((body) => {
      bodies.push(body);
      setTimeout(() => response.writeHead(200, { 'Content-Type': 'text/html' }).end(page), delayMs);
    });
  };
  return { bodies, listener };
}

/** Runs each body once, as a scenario of that name. */
function runAll(url: string, bodies: Record<string, string>, ...flags: string[]) {
  const entries = Object.entries(bodies);
  const scenarios = Object.fromEntries(entries.map(([name]) => [name, { journey: `${name}.ts` }]));
  const load = { users: Math.min(4, entries.length), visits: entries.length };
  return project({
    ...Object.fromEntries(entries.map(([name, body]) => [`${name}.ts`, journeyOf(body, name)])),
    'busload.config.ts': `export default ${JSON.stringify({ url, scenarios, load, workers: 1, thinkScale: 0 })}`,
  }).run(...flags);
}

test('the survey helper completes a SurveyJS survey', async () => {
  const results = inbox();
  const { url } = await site({ ...surveyJsPages(), '/results': results.listener });
  const answers = `{ 'ride the bus': 'yes', 'choose neutral': 'Neutral', 'a pass': false, 'a car': true, fare: /Other/, 'you pay': 23, carry: ['Dog', 'Bag'] }`;
  const { summary, output } = await runAll(url, {
    js: `await person.completeSurvey({ answers: ${answers} });`,
  });
  expect(summary.visits.passed, output).toBe(1);
  expect(Object.keys(summary.steps).sort()).toEqual([
    'Complete (page 4)',
    'Next (page 1)',
    'Next (page 2)',
    'Next (page 3)',
    'open',
  ]);
  const [sent] = results.bodies.map((body) => JSON.parse(body));
  expect(Object.keys(sent)).toHaveLength(18);
  expect(sent).toMatchObject({
    rides: 'Yes',
    extras: ['Dog', 'Bag'],
    grid: { 'Choose Neutral to show that you read this': 'Neutral' },
    pass: false,
    car: true,
    price: 23,
    fare: 'other',
    mail: expect.stringMatching(/@example\.com$/),
  });
  expect(sent.days).not.toContain('none');
});

test('a list that closes just before its option is clicked is opened again', async () => {
  const sent = inbox('<p>Thank you');
  const { url } = await site({
    '/': `<form method="post" action="/sent">
      <div role="combobox" aria-label="Your city" aria-controls="list" tabindex="0" onclick="list.hidden = false">Choose</div>
      <ul role="listbox" id="list" hidden onclick="city.value = event.target.textContent; this.hidden = true">
        <li role="option">Oslo</li>
        <li role="option" onmouseover="this.onmouseover = null; list.hidden = true">Lima</li>
      </ul>
      <input type="hidden" id="city" name="city"><button>Submit</button></form>`,
    '/sent': sent.listener,
  });
  const body = `await person.completeSurvey({ answers: { city: 'Lima' } });`;
  const { summary, output } = await runAll(url, { list: body }, '--allow-saturation', '--timeout', '5s');
  expect(summary.visits.passed, output).toBe(1);
  expect(sent.bodies).toEqual(['city=Lima']);
});

test('every kind of control gets a trusted answer, and what is no question is left alone', async () => {
  const sent = inbox('<p>Thank you', 400);
  const { url } = await site({ '/': EVERY_CONTROL, '/frame': FRAME, '/sent': sent.listener });
  const answers = `{ 'do you ride': 'Yes', days: ['Mon', 'Wed'], 'pick agree': ({ choices }) => choices[0], stop: 'Stop 31', lines: ['A', 'C'], loudness: 137, warmth: 2, 'how sure': 71, nickname: null }`;
  const body = `await person.completeSurvey({ answers: ${answers}, ifAsked: { 'never asked': 1 } });`;
  const { summary, output } = await runAll(url, { all: body }, '--allow-saturation');
  expect(summary.visits.passed, output).toBe(1);
  const form = new URLSearchParams(sent.bodies[0]);
  expect([form.getAll('days'), form.getAll('lines')]).toEqual([
    ['Mon', 'Wed'],
    ['A', 'C'],
  ]);
  expect(Object.fromEntries(form)).toMatchObject({
    ...{
      consent: 'I do',
      rides: 'y',
      row1: '1',
      stop: 'Stop 31',
      loud: '137',
      warmth: '2',
      sure: '71',
      terms: 'on',
    },
    ...{ nick: '', code: 'given', trap: '', gone: '', untouched: 'true', untrusted: '' },
    why: expect.stringMatching(/^.{12,14}$/),
    speed: expect.stringMatching(/^[1-9]/),
    mood: expect.stringMatching(/^(Glad|Sad)$/),
    slotted: expect.stringMatching(/^(In|Out)$/),
    shadow: expect.stringMatching(/^(Dark|Light)$/),
    framed: expect.stringMatching(/^(Near|Far)$/),
  });
  const turn = summary.steps['Hand in (page 1)']!;
  expect(turn.response.min).toBeGreaterThanOrEqual(400);
  expect(turn.response.min).toBeLessThanOrEqual(turn.wall.min + 5);
});

test('a survey that gets stuck fails, and says where', async () => {
  const clear = `main.innerHTML = ''; next.remove();`;
  const pages = {
    refused: onePage(`problem.textContent = 'The server said no'`),
    blank: onePage(clear),
    sorry: onePage(`${clear} main.innerHTML = 'Thank you. Unfortunately the study is full.'`),
    halfway: onePage(`${clear} main.innerHTML = '<p>Thanks!</p><button>Onwards</button>'`),
    spinning: onePage(`${clear} main.innerHTML = '<p>Thank you<p>Saving…'`),
    hasty: onePage(
      `${clear} main.innerHTML = 'Thank you'; await fetch('/done?delay=1500'); problem.textContent = 'Saving failed'`,
    ),
    undone: onePage(
      `main.hidden = next.hidden = true; problem.textContent = 'Thank you'; await fetch('/done?delay=1500'); main.hidden = next.hidden = false; problem.textContent = ''`,
    ),
    deaf: '<div role="radiogroup" aria-label="Deaf"><p role="radio">A<p role="radio">B</div><button>Next</button>',
    pattern: '<form><label>Ticket <input pattern="T[0-9]{9}"></label><button>Next</button></form>',
    done: onePage(`${clear} main.innerHTML = 'Thank you'`),
  };
  const { url } = await site({
    ...Object.fromEntries(Object.entries(pages).map(([name, page]) => [`/${name}`, page])),
    '/cut':
      '<form method="post" action="/reset"><label>Age <input name="age"></label><button>Next</button></form>',
    '/reset': (request) => request.socket.destroy(),
    '/wrong':
      '<form method="post" action="/mturk/externalSubmit"><input name="assignmentId" value="other"><button name="go">Send</button></form>',
  });
  // The short timeout is for getting stuck. A busy machine may need longer to open a page.
  const open = (address: string) => `await page.goto(${address}, { timeout: 60_000 });`;
  const complete = (name: string, more = '') =>
    `${open(`'/${name}'`)} await person.completeSurvey({ ${more} });`;
  const { summary } = await runAll(
    url,
    {
      ...Object.fromEntries(Object.keys(pages).map((name) => [name, complete(name)])),
      done: complete('done', `answers: { 'attention check': 'Red' }`),
      cut: complete('cut'),
      hastyUntil: complete('hasty', `until: 'thank you'`),
      unsent: `const hit = await person.acceptHit({ url: '/wrong' }); ${open('hit.url')} await page.getByRole('button').click(); await hit.submitted();`,
      choice: `${open(`'/done'`)} await person.answer({ answers: { colour: 'Green' } });`,
    },
    ...['--timeout', '4s'],
  );
  expect(summary.visits).toMatchObject({ passed: 0, failed: 14 });
  const errors = summary.errors.map(({ message }) => message).join('\n');
  for (const words of [
    /Stuck on page 1.*"The server said no"/,
    /Stuck on page 1.*says nothing new/,
    /Stuck on page 1.*the study is full/,
    /Stuck on page 1.*Saving…/,
    /Stuck on page 1.*its buttons: "Onwards"/,
    /Stuck on page 1.*its own error page/,
    /Saving failed/,
    /The assignment was not handed in/,
    /does not keep the answer to "Deaf"/,
    /refuses the answer to "Ticket"/,
    /No question took the answer for "attention check".*"Colour"/,
    /Cannot answer "Colour": it has no choice "Green", only "Red", "Blue"/,
  ])
    expect(errors).toMatch(words);
});

test("a turn is timed to the next page, and Turk's stand-in takes the assignment with the cache on", async () => {
  const decoy = await site({});
  const handIn = (to: string) => `<script src="/lib.js"></script><form id="form" method="post">
    <input type="hidden" name="assignmentId"><label>Worker ID <input name="worker"></label><button>Submit HIT</button></form>
    <script>
      const given = new URLSearchParams(location.search);
      form.assignmentId.value = given.get('assignmentId');
      form.action = ${to} + '/mturk/externalSubmit';
    </script>`;
  const app = await site({
    '/lib.js': (_, response) => response.writeHead(200, { 'Cache-Control': 'max-age=600' }).end(''),
    '/given': handIn(`given.get('turkSubmitTo')`),
    '/fixed': handIn(`'${decoy.url}'`),
    '/framed': `<body><script>document.write('<iframe src="http://localhost:' + location.port + '/fixed' + location.search + '"></iframe>')</script>`,
    // The button stays, and stays enabled, while the next page loads.
    '/slow': onePage(`main.innerHTML = 'Loading…';
      await fetch('/slow?delay=700');
      main.innerHTML = '<label>More <input></label>';
      next.onclick = () => (document.body.innerHTML = 'All over');`),
  });
  const turk = (path: string) => `const hit = await person.acceptHit({ url: '${path}?own=1' });
    expect(new URL(hit.url).searchParams.get('own')).toBe('1');
    await page.goto(hit.url);
    await person.completeSurvey({ url: hit.url });
    expect(await hit.submitted()).toEqual({ assignmentId: hit.assignmentId, worker: hit.workerId });`;
  const { summary, output } = await runAll(
    app.url,
    {
      given: turk('/given'),
      framed: turk('/framed'),
      slow: `await person.completeSurvey({ url: '/slow', until: 'all over' });`,
    },
    '--allow-saturation',
  );
  expect(summary.visits.passed, output).toBe(3);
  expect(decoy.requests).toEqual([]);
  expect(app.requests.filter((request) => request.endsWith('/lib.js'))).toHaveLength(2);
  expect(summary.steps['Next (page 1)']!.response.min).toBeGreaterThanOrEqual(700);
});

test("keyboard trials are answered, and Prolific's stand-in gives the code that the study sends back", async () => {
  const results = inbox();
  const back = (host: string) => `https://${host}/submissions/complete?cc=C0DE`;
  const { url } = await site({
    '/trials': TRIALS,
    '/keys': results.listener,
    '/link': onePage(
      `document.body.innerHTML = 'Thank you <a target="_blank" href="${back('app.prolific.co')}">Back</a>'`,
    ),
    // Its button is there before its question has loaded.
    '/form': `<form method="post" action="/leave"><p class="skeleton" style="height:20px"></p><button>Submit</button></form>
      <script>setTimeout(() => (document.querySelector('p').outerHTML = '<label>Prolific ID <input name="id"></label>'), 1200)</script>`,
    '/leave': (_, response) => response.writeHead(302, { location: back('prolific.ac') }).end(),
  });
  const study = (path: string) => `const study = await person.acceptStudy({ url: '${path}' });
    await person.completeSurvey({ url: study.url });
    expect(await study.completed()).toBe('C0DE');`;
  const { summary, output } = await runAll(
    url,
    {
      redirected: study(`/trials?redirect=${back('app.prolific.com')}`),
      linked: study('/link'),
      blank: `await person.completeSurvey({ url: (await person.acceptStudy({ url: '/trials' })).url });`,
      unasked: `expect(await person.completeSurvey({ url: '/form' })).toHaveLength(1); await expect(page).toHaveTitle('Stand-in for Prolific');`,
    },
    '--allow-saturation',
  );
  expect([summary.visits.passed, summary.reasons], output).toEqual([4, []]);
  const id = expect.stringMatching(/^[\da-f]{24}$/);
  const key = expect.stringMatching(/^[fj]$/);
  const rows = results.bodies.map((body) => JSON.parse(body));
  const row = { PROLIFIC_PID: id, STUDY_ID: id, SESSION_ID: id, keys: [key, key, key] };
  expect(rows).toMatchObject([row, row]);
  expect(rows[0].PROLIFIC_PID).not.toBe(rows[1].PROLIFIC_PID);
  // The time for which the fixation mark stays is in no step.
  const { response } = summary.steps['key (page 1)']!;
  expect([response.count, response.max < 1500]).toEqual([10, true]);
  expect(Object.keys(summary.http).join()).not.toMatch(/prolific/);
});

test("no list of hosts lets a browser look up a panel's names", async () => {
  expect(blockingFlags({ block: [], allow: null })[0]).toMatch(
    /MAP mturk.com ~NOTFOUND.*MAP \*.mturk.com ~NOTFOUND.*MAP \*.prolific.com ~NOTFOUND/,
  );
  for (const allow of ['*.com', 'www.mturk.com', '*', 'app.prol*']) {
    const folder = project({
      'j.ts': journeyOf(''),
      'busload.config.ts': `export default { hosts: { allow: ['${allow}'] } };`,
    });
    const { code, stderr } = await folder.cli('run', 'j.ts', '--url', 'http://localhost:1');
    expect([code, stderr]).toEqual([
      2,
      expect.stringContaining(`takes in ${allow.includes('prol') ? 'Prolific' : 'Mechanical Turk'}`),
    ]);
  }
});

// A page and a journey with one step for each kind of wait. The tests and the timing benchmark share them.

/** By step: what the page does when the answer comes, what it did when asked, and how the journey waits. */
export const WAITS: Record<string, { answer: string; ask?: string; wait: string }> = {
  toBeVisible: {
    answer: `out.innerHTML = '<h2>Done</h2>'`,
    wait: `expect(root.getByRole('heading', { name: 'Done' })).toBeVisible()`,
  },
  toHaveText: {
    answer: `out.textContent = 'Saved'`,
    ask: `out.textContent = 'Saving'`,
    wait: `expect(root.locator('#out')).toHaveText('Saved')`,
  },
  'text beside a clock': {
    answer: `out.textContent = 'Saved'`,
    wait: `expect(root.locator('main')).toContainText('Saved')`,
  },
  toBeHidden: {
    answer: `out.innerHTML = ''`,
    ask: `out.innerHTML = '<i>Wait</i>'`,
    wait: `expect(root.getByText('Wait')).toBeHidden()`,
  },
  'hidden by class': {
    answer: `out.className = 'off'`,
    ask: `out.innerHTML = '<i>Wait</i>'`,
    wait: `expect(root.getByText('Wait')).toBeHidden()`,
  },
  waitFor: { answer: `late.hidden = false`, wait: `root.getByText('Late').waitFor()` },
  toHaveCount: { answer: `out.innerHTML = '<li>a<li>b'`, wait: `expect(root.locator('li')).toHaveCount(2)` },
  'shadow DOM': {
    answer: `host.shadowRoot.innerHTML = '<b>Deep</b>'`,
    wait: `root.getByText('Deep').waitFor()`,
  },
  'the next action': {
    answer: `next.disabled = false`,
    wait: `root.getByRole('button', { name: 'Next' }).click()`,
  },
  waitForURL: { answer: `history.pushState(null, '', '/pushed')`, wait: `frame.waitForURL('**/pushed')` },
};

/** `request` is the page's code that asks the server, and gives a promise. */
export function waitsPage(request: string): string {
  const code = (part: 'ask' | 'answer') =>
    `{${Object.entries(WAITS).map(([name, wait]) => `${JSON.stringify(name)}() { ${wait[part] ?? ''} }`)}}`;
  return `<!doctype html><style>.off { display: none }</style>
<main><button id="go">Go</button> <button id="next" disabled>Next</button> <span id="clock"></span>
<div id="out"></div><p id="late" hidden>Late</p><div id="host"></div></main>
<script>
const query = new URLSearchParams(location.search);
host.attachShadow({ mode: 'open' });
if (query.has('ticking')) setInterval(() => (clock.textContent = Date.now()), 50);
go.onclick = async (event) => {
  (${code('ask')})[query.get('wait')]();
  await ${request};
  (${code('answer')})[query.get('wait')]();
  window.truth = performance.now() - event.timeStamp;
};
</script>`;
}

/** The body of a journey that goes through every wait, and records the page's own reading as a custom time. */
export function waitsJourney({ query = '', framedIn = '', between = '' }): string {
  return Object.entries(WAITS)
    .map(([name, { wait }]) => {
      const path = `/waits?wait=${encodeURIComponent(name)}&${query}`;
      return `{
  await page.goto(${JSON.stringify(framedIn ? `/frame?src=${encodeURIComponent(framedIn + path)}` : path)});
  const root = ${framedIn ? `page.frameLocator('iframe')` : 'page'};
  await root.getByRole('button', { name: 'Go' }).waitFor();
  const frame = page.frames().at(-1);
  await step(${JSON.stringify(name)}, async () => {
    await root.getByRole('button', { name: 'Go' }).click();
    ${between}
    await ${wait};
  });
  metrics.time(${JSON.stringify(name)}, await frame.evaluate(() => window.truth));
}`;
    })
    .join('\n');
}

export const FRAME_PAGE = `<!doctype html><h1>Task</h1><iframe width="600" height="400"></iframe>
<script>document.querySelector('iframe').src = new URLSearchParams(location.search).get('src')</script>`;

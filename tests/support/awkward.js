// Pages on which a careless shortcut would differ from Playwright.
// - `fast`: the fast path must do it itself.
// - `fails`: Playwright times out, or with 'at once', gives an error without waiting.
// - `unsteady`: Playwright's own verdict varies on a busy machine, so the fast path must only hand it over.
import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';

const later = (code, ms = 300) => `<script>setTimeout(() => { ${code} }, ${ms})</script>`;
/** Runs the code once Playwright's own code has found an element. */
const whenFound = (code, ms = 20) =>
  `<script>addEventListener('__playwright_mark_target__', () => setTimeout(() => { ${code} }, ${ms}), { once: true })</script>`;
const GO = '<button id="go">Go</button>';
const COVER = '<div id="cover" style="position:fixed;inset:0"></div>';
const click = ({ page }) => page.getByRole('button', { name: 'Go' }).click();
const check = ({ page }) => page.getByLabel('Box').check();
const fill = ({ page }) => page.getByLabel('Field').fill('12');
const frame = (html) =>
  `<iframe id="frame" srcdoc="${`${html}<script>${SPY}</script>`.replaceAll('"', '&quot;')}"></iframe>`;

/** Logs what the app sees, and whether Playwright's own code looked for an element. */
export const SPY = `
  top.seen ??= [];
  for (const type of ['mousemove', 'mousedown', 'mouseup', 'click', 'keydown', 'input', 'change', 'submit', 'focusin']) {
    addEventListener(type, (event) => {
      // Chromium reports its idle cursor, in the corner, to some new pages.
      if (type === 'mousemove' && event.clientX + event.clientY === 0) return;
      const [node] = event.composedPath();
      const entry = [type, node.id || node.nodeName, event.isTrusted, event.key, node.value].join();
      if (top.seen.at(-1) !== entry) top.seen.push(entry);
    });
  }
  addEventListener('__playwright_mark_target__', () => (top.byPlaywright = true));`;

export const CASES = {
  'a plain button': { html: GO, act: click, fast: true },
  'a button that comes late': { html: later(`document.body.innerHTML = '${GO}'`), act: click, fast: true },
  'a button that is enabled late': {
    html: '<button id="go" disabled>Go</button>' + later('go.disabled = false'),
    act: click,
  },
  'a disabled button': { html: '<button disabled>Go</button>', act: click, fails: true },
  'a button in a disabled fieldset': { html: `<fieldset disabled>${GO}</fieldset>`, act: click, fails: true },
  'an aria-disabled button': {
    html: '<div role="button" aria-disabled="true">Go</div>',
    act: click,
    fails: true,
  },
  'an inert button': {
    html: `<div inert>${GO}</div>`,
    act: ({ page }) => page.locator('#go').click(),
    fails: true,
  },
  'a hidden button': {
    html: '<button id="go" hidden>Go</button>',
    act: ({ page }) => page.locator('#go').click(),
    fails: true,
  },
  'two buttons': { html: '<button>Go</button><button>Go on</button>', act: click, fails: 'at once' },
  'an overlay': { html: GO + COVER, act: click, fails: true },
  'an overlay that goes': { html: GO + COVER + later('cover.remove()'), act: click },
  'an overlay that lets clicks through': {
    html: `${GO}<div style="position:fixed;inset:0;pointer-events:none"></div>`,
    act: click,
  },
  'an overlay that comes on hover': {
    html: `<button id="go" onmouseover="cover.hidden = false">Go</button><div id="cover" hidden style="position:fixed;inset:0"></div>`,
    act: click,
    fails: true,
  },
  'a modal dialog': {
    html: `${GO}<dialog id="box">Hi</dialog><script>box.showModal()</script>`,
    act: ({ page }) => page.locator('#go').click(),
    fails: true,
  },
  'a button far below': { html: `<div style="height:3000px"></div>${GO}`, act: click },
  'a button in a scrolled box': {
    html: `<div style="height:60px;overflow:auto"><div style="height:300px"></div>${GO}</div>`,
    act: click,
  },
  'a button under a sticky bar': {
    html: `<div style="position:fixed;inset:0 0 40% 0"></div><div style="height:3000px"></div>${GO}<div style="height:3000px"></div>`,
    act: click,
  },
  'a button off the screen': {
    html: '<button style="position:fixed;left:-500px">Go</button>',
    act: click,
    fails: true,
  },
  'a turned button': {
    html: '<button id="go" style="margin:80px;rotate:40deg">Go</button>',
    act: click,
  },
  'a button that CSS keeps moving': {
    html: `<style>@keyframes m { to { margin-left: 900px } } button { animation: m 60s linear }</style>${GO}`,
    act: click,
    // Playwright takes it for still when two frames share one animation time.
    unsteady: true,
  },
  'a button that a script keeps moving': {
    html: `${GO}<script>let x = 0; (function move() { go.style.marginLeft = (x += 0.25) + 'px'; requestAnimationFrame(move); })()</script>`,
    act: click,
    fails: true,
  },
  'a button that comes to rest': {
    html: `<style>@keyframes m { from { margin-left: 900px } } button { animation: m 400ms linear }</style>${GO}`,
    act: click,
    only: 'click',
  },
  'a button that is replaced on hover': {
    html: `<p><button id="old" onmouseover='this.outerHTML = \`${GO}\`'>Go</button></p>`,
    act: click,
    only: 'click',
  },
  'a button in a shadow root': {
    html:
      `<div id="host"></div><script>host.attachShadow({ mode: 'open' })</script>` +
      later(`host.shadowRoot.innerHTML = '${GO}'`),
    act: click,
    fast: true,
  },
  'a button in a frame': {
    html: () => frame(GO),
    act: ({ page }) => page.frameLocator('iframe').getByText('Go').click(),
  },
  'a button in a covered frame': {
    html: () => frame(GO) + COVER,
    act: ({ page }) => page.frameLocator('iframe').getByText('Go').click(),
    fails: true,
  },
  'text in a hidden frame': {
    html: () => `<div style="visibility:hidden">${frame(GO)}</div>`,
    act: ({ page, expect }) => expect(page.frameLocator('iframe').getByText('Go')).toBeVisible(),
    fails: true,
  },
  'a frame that is hidden late': {
    html: () => frame(GO) + later('frame.hidden = true'),
    act: ({ page, expect }) => expect(page.frameLocator('iframe').getByText('Go')).toBeHidden(),
  },
  'a link to a slow page': {
    html: '<a href="/next?delay=300">Go</a>',
    act: async ({ page }) => (await page.getByText('Go').click(), new URL(page.url()).pathname),
  },
  'a wait across a navigation': {
    html: later(`location = '/next'`),
    act: ({ page }) => page.getByText('Next page').waitFor(),
    fast: true,
  },
  'a button that opens an alert': {
    html: `<button id="go" onclick="alert('hi')">Go</button>`,
    act: click,
    fast: true,
  },
  'a forced click': { html: GO + COVER, act: ({ page }) => page.locator('#go').click({ force: true }) },
  'a trial click': { html: GO, act: ({ page }) => page.locator('#go').click({ trial: true }) },
  'a right click': { html: GO, act: ({ page }) => page.locator('#go').click({ button: 'right' }) },
  'a locator handler': {
    html: GO + COVER,
    async act({ page }) {
      await page.addLocatorHandler(
        page.locator('#cover'),
        (cover) => cover.evaluate((node) => node.remove()),
        { times: 1 },
      );
      await click({ page });
    },
  },
  'a checkbox': { html: '<label><input id="box" type="checkbox"> Box</label>', act: check, fast: true },
  'a checked checkbox': {
    html: '<label><input type="checkbox" checked> Box</label>',
    act: check,
    fast: true,
  },
  'a checkbox that refuses': {
    html: '<label><input id="box" type="checkbox" onclick="return false"> Box</label>',
    act: check,
    fails: 'at once',
  },
  'a checkbox that is drawn anew': {
    html: `<label><input id="box" type="checkbox" onchange="this.outerHTML = '<input id=box type=checkbox checked>'"> Box</label>`,
    act: check,
  },
  'a checkbox that removes itself': {
    html: `<label><input id="box" type="checkbox" onchange="this.remove()"> Box</label>`,
    act: check,
    fails: true,
  },
  'unchecking a radio': {
    html: '<label><input type="radio" checked> Box</label>',
    act: ({ page }) => page.getByLabel('Box').uncheck(),
    fails: 'at once',
  },
  'checking a text field': { html: '<label><input> Box</label>', act: check, fails: 'at once' },
  'a field': { html: '<label>Field <input id="field" value="old"></label>', act: fill, fast: true },
  'clearing a field': {
    html: '<label>Field <input id="field" value="old"></label>',
    act: ({ page }) => page.getByLabel('Field').clear(),
    fast: true,
  },
  'a read-only field': { html: '<label>Field <input readonly></label>', act: fill, fails: true },
  'a slider': { html: '<label>Field <input id="field" type="range"></label>', act: fill },
  'letters in a number field': {
    html: '<label>Field <input type="number"></label>',
    act: ({ page }) => page.getByLabel('Field').fill('x'),
    fails: 'at once',
  },
  'editable content': {
    html: '<div id="field" aria-label="Field" contenteditable>old</div>',
    act: fill,
    fast: true,
  },
  'Enter in a form': {
    html: '<form action="/next"><input id="field"></form>',
    act: async ({ page }) => (await page.locator('input').press('Enter'), new URL(page.url()).pathname),
  },
  'an unknown key': {
    html: '<input id="field">',
    act: ({ page }) => page.locator('input').press('Nope'),
    fails: 'at once',
  },
  typing: {
    html: '<input id="field">',
    act: ({ page }) => page.locator('input').pressSequentially('aé'),
  },
  'an option that comes late': {
    html: '<select id="list"><option>A</select>' + later(`list.add(new Option('Bee', 'b'))`),
    act: ({ page }) => page.locator('select').selectOption('Bee'),
  },
  'a missing option': {
    html: '<select><option>A</select>',
    act: ({ page }) => page.locator('select').selectOption('B'),
    fails: true,
  },
  'a disabled option': {
    html: '<select><option>A<option disabled>B</select>',
    act: ({ page }) => page.locator('select').selectOption('B'),
    fails: true,
  },
  'the wrong text': {
    html: '<p>One</p>',
    act: ({ page, expect }) => expect(page.locator('p')).toHaveText('Two'),
    fails: true,
  },
  'text of nothing, negated': {
    html: '',
    act: ({ page, expect }) => expect(page.locator('p')).not.toHaveText('Two'),
    fails: true,
  },
  'nothing, not visible': {
    html: '',
    act: ({ page, expect }) => expect(page.locator('p')).not.toBeVisible(),
    fast: true,
  },
  'two that should be one': {
    html: '<p>One<p>One',
    act: ({ page, expect }) => expect(page.locator('p')).toBeVisible(),
    fails: true,
  },
  'two hidden that should be one': {
    html: '<p hidden><p hidden>',
    act: ({ page }) => page.locator('p').waitFor({ state: 'hidden' }),
    fails: 'at once',
  },
  'a list of texts': {
    html: '<p>One<p>Two',
    act: ({ page, expect }) => expect(page.locator('p')).toHaveText(['One', /T/]),
    fast: true,
  },
  'a count of none': {
    html: '<p>' + later(`document.querySelector('p').remove()`),
    act: ({ page, expect }) => expect(page.locator('p')).toHaveCount(0),
  },
  'a value that a script sets': {
    html: '<input id="field">' + later(`field.value = 'x'`),
    act: ({ page, expect }) => expect(page.locator('input')).toHaveValue('x'),
  },
  'a rule that a script edits': {
    html: '<style>p { display: none }</style><p>One</p>' + later(`document.styleSheets[0].deleteRule(0)`),
    act: ({ page, expect }) => expect(page.locator('p')).toBeVisible(),
  },
  'a state that no frame shows': {
    html: `<p id="flash" hidden>One</p><script>setInterval(async () => { flash.hidden = false; await 0; await 0; flash.hidden = true; }, 50)</script>`,
    act: ({ page, expect }) => expect(page.locator('p')).toBeVisible(),
    fails: true,
  },
  'a title and a URL': {
    html: later(`document.title = 'New'; location.hash = 'x'`),
    act: ({ page, expect }) =>
      Promise.all([expect(page).toHaveTitle('New'), expect(page).toHaveURL(/#x/)]).then(() => 'both'),
  },
  'a frame from another site, in the far corner': {
    html: `<iframe style="position:fixed;right:0;bottom:0"></iframe><script>document.querySelector('iframe').src = 'http://localhost:' + location.port + '/case/0'</script>`,
    async act({ page }) {
      await page.frameLocator('iframe').getByText('Go').click();
      return page.frames()[1].evaluate(() => [document.activeElement.id, outerWidth, outerHeight].join());
    },
  },
  'what a page can measure, and how it looks': {
    html: `<div style="height:3000px;background:linear-gradient(red,blue)"></div><p id="far" style="position:fixed;right:0;bottom:0">Far</p>`,
    async act({ page }) {
      const measure = () =>
        page.evaluate(async () => {
          await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
          const [{ isIntersecting }] = await new Promise((resolve) =>
            new IntersectionObserver(resolve).observe(document.getElementById('far')),
          );
          return [
            innerWidth,
            innerHeight,
            outerWidth,
            outerHeight,
            screen.width,
            devicePixelRatio,
            isIntersecting,
            document.visibilityState,
          ].join();
        });
      const before = await measure();
      await page.mouse.move(900, 600);
      await page.mouse.wheel(0, 200);
      await page.waitForFunction(() => scrollY === 200);
      const picture = createHash('sha256')
        .update(await page.screenshot())
        .digest('hex');
      await page.setViewportSize({ width: 500, height: 400 });
      await page.waitForFunction(() => innerWidth === 500 && outerWidth === 500);
      return [before, picture, await measure()];
    },
  },
  'a page that closes in mid-wait': {
    html: '',
    async act({ page }) {
      const other = await page.context().newPage();
      setTimeout(() => other.close(), 300);
      // With no timeout, so that only the closing can end it.
      await other.getByText('Never').click({ timeout: 0 });
    },
    fails: 'at once',
  },
  'a label around its checkbox': {
    html: '<label id="label"><input id="box" type="checkbox"> Box with a long name</label>',
    act: ({ page }) => page.locator('label').click(),
  },
  'a button that goes to a slow page': {
    html: `<button id="go" onclick="location = '/next?delay=300'">Go</button>`,
    act: async ({ page }) => (await click({ page }), new URL(page.url()).pathname),
    fast: true,
  },
  'a click that is aborted, and then the mouse': {
    html: '<div id="pad" style="height:100px"></div><button id="go" disabled>Go</button>',
    async act({ page }) {
      const ended = await page
        .locator('#go')
        .click({ signal: AbortSignal.timeout(200) })
        .catch(() => 'aborted');
      await page.evaluate('go.disabled = false');
      await page.waitForTimeout(200);
      await page.mouse.click(50, 50);
      return ended;
    },
  },
  'an element is acted on when Playwright would look, and not as soon as it comes': {
    html: '',
    async act({ page }) {
      // Playwright looks every 500 ms, so it takes a few tries to be sure of one in which it is late.
      for (let delayMs = 850; delayMs < 1400; delayMs += 70) {
        await page.evaluate(`document.body.innerHTML = ''; void setTimeout(() => {
          document.body.innerHTML = '<input id=field>';
          const cameAt = Date.now();
          field.onfocus = () => (top.lateMs = Date.now() - cameAt);
        }, ${delayMs})`);
        await page.locator('input').fill('x');
        if ((await page.evaluate('lateMs')) > 200) return 'late';
      }
      return 'at once';
    },
    only: 'none',
    fast: true,
  },
  'a text that was wrong in another way before': {
    html: `<p id="out">Error 503</p>${whenFound(`out.textContent = 'Retrying'`, 100)}`,
    act: ({ page, expect }) =>
      expect(page.locator('p'))
        .toHaveText('Saved', { timeout: 1500 })
        .catch(({ message }) => message.includes('Error 503')),
  },
  'an assertion whose page closes': {
    html: `<p>Old text</p>${whenFound(`console.log('found')`)}`,
    async act({ page, expect }) {
      const other = await page.context().newPage();
      await other.goto(page.url());
      other.once('console', () => other.evaluate('0').then(() => other.close()));
      return expect(other.locator('p'))
        .toHaveText('Saved')
        .catch(({ message }) => message.includes('Old text'));
    },
  },
  'a focused field has no animation': {
    html: '<label>Field <input id="field"></label>',
    act: async ({ page }) => (await fill({ page }), page.evaluate(() => document.getAnimations().length)),
    fast: true,
  },
  'a disabled checkbox that the app ticks': {
    html: `<label><input id="box" type="checkbox" disabled> Box</label>${whenFound('box.checked = true', 900)}`,
    act: check,
    fails: true,
  },
  'a disabled button that is no longer the last': {
    html: `<button disabled>Go</button>${whenFound(`document.body.insertAdjacentHTML('beforeend', '${GO}')`)}`,
    act: ({ page }) => page.getByRole('button').last().click(),
    fails: true,
  },
  'a forced click runs no locator handler': {
    html: `<p>Ad</p>${GO}`,
    async act({ page }) {
      let runs = 0;
      await page.addLocatorHandler(page.locator('p'), async () => void runs++, { noWaitAfter: true });
      await page.locator('#go').click({ force: true });
      return runs;
    },
  },
  'a form whose fields hide its own properties': {
    html: `<form onsubmit="return false"><input name="assignedSlot"><input name="nextSibling">${GO}</form>`,
    act: click,
    fast: true,
  },
  'a link with no box': {
    html: '<a id="link" href="#" style="display:contents"><span id="text">Go</span></a>',
    act: ({ page }) => page.locator('a').click(),
  },
  'a button that the fold cuts': {
    html: `<div style="height:690px"></div><button id="go" style="display:block;height:40px">Go</button><div style="height:2000px"></div>`,
    act: async ({ page }) => (await click({ page }), page.evaluate('scrollY')),
  },
  'a button that a list cuts': {
    html: `<div id="list" style="height:100px;overflow:auto"><div style="height:70px"></div><button id="go" style="display:block;height:40px">Go</button><div style="height:300px"></div></div>`,
    act: async ({ page }) => (await click({ page }), page.evaluate('list.scrollTop')),
  },
  'an element taller than the window': {
    html: '<div id="go" role="button" style="margin:200px 0 2000px;height:2000px" onclick="top.at = event.offsetY">Go</div>',
    act: async ({ page }) => (await click({ page }), page.evaluate('at')),
  },
  'import() in a function that is sent to the page': {
    html: '',
    act: ({ page }) =>
      page.evaluate(async (url) => (await import(url)).default, 'data:text/javascript,export default 7'),
  },
  'a page that is written anew, and keeps its events to itself': {
    html: '',
    async act({ page }) {
      await page.setContent(`${GO}<script>top.clicks = 0;
        for (const type of ['pointerdown', 'pointerup', 'click'])
          addEventListener(type, (event) => (event.stopImmediatePropagation(), type === 'click' && top.clicks++), true)</script>`);
      await click({ page });
      return page.evaluate('clicks');
    },
  },
  'a broken selector': { html: '', act: ({ page }) => page.locator('p[').click(), fails: 'at once' },
  'a handle from a wait': {
    html: '<p>One</p>',
    act: async ({ page }) => (await page.waitForSelector('p')).textContent(),
  },
};

/** Goes through the cases, and gives for each how it ended and what the page saw. */
export async function tryAll(context, baseExpect, url, expectsFastPath = false) {
  const outcomes = {};
  const entries = Object.entries(CASES);
  const tryOne = async ([name, { act, fails, unsteady, only }], index) => {
    const page = await context.newPage();
    // What should not time out has all the time that a busy machine needs.
    const timeout = fails === true || unsteady ? 1500 : 20_000;
    await page.goto(`${url}/case/${index}`);
    page.setDefaultTimeout(timeout);
    const outcome = await act({ page, expect: baseExpect.configure({ timeout }) }).then(
      (value) => ({ value: value ?? null }),
      (error) => ({ error: stripVTControlCharacters(error.message).split('\n')[0] }),
    );
    const { seen = [], byPlaywright = false } = await page.evaluate(() => ({
      seen: top.seen,
      byPlaywright: top.byPlaywright,
    }));
    // How often the mouse moved over a page that never took the click depends on the retries.
    const kept = seen.filter((entry) =>
      only ? entry.startsWith(only) : !fails || !entry.startsWith('mousemove'),
    );
    outcomes[name] = { ...outcome, seen: kept, byPlaywright };
    await page.close();
  };
  for (const [index, entry] of entries.entries()) {
    const [name, { fast }] = entry;
    await tryOne(entry, index);
    // The fast path hands over whatever is not ready at once, and on a busy machine a new page now and then is not.
    for (let more = 2; more > 0 && expectsFastPath && fast && outcomes[name].byPlaywright; more--)
      await tryOne(entry, index);
  }
  return outcomes;
}

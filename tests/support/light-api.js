// A page, and calls of Playwright's API on it. A browser's outcomes are the truth for a light user's.

export const API_PAGE = `<!doctype html><title>Controls</title><link rel="icon" href="data:,">
<style>.off { display: none } .spinner { height: 2rem } .icon::before { content: 'x' } .turning { height: var(--size) } .cover { position: fixed; inset: 0; z-index: -1 } @media (min-width: 1px) { .padded { padding: 1em } } .flat { padding: 0 1em; border: 0 }
:root { --size: 2rem } .shut { height: 0; overflow: hidden }</style>
<h1 data-testid="top" class="a b">Ride <b>study</b></h1><ul><li>One<li>Two<li class="off">Three</ul>
<div id="empty"></div><div id="nested"><p></p></div><div class="spinner"></div><i class="icon"></i><div class="turning"></div><div class="cover"></div><div class="padded"></div><div class="flat"></div><div class="shut">Shut</div>
<form action="/sent" method="post">
  <label>Name <input name="name" value="old" maxlength="6"></label><label>Day <input type="date" name="day"></label>
  <label>Why <textarea name="why"></textarea></label><label style="display:inline-block"><input type="checkbox" name="box"> Box</label>
  <label><input type="radio" name="hand" value="l"> Left</label><label><input type="radio" name="hand" value="r"> Right</label>
  <label>Stop <select name="stop"><option>A<option>B<option>C</select></label><label>Loud <input type="range" name="loud"></label>
  <label><input type="checkbox" onclick="return false"> Stuck</label><button name="go" value="1">Send</button>
</form>
<label>Weight <input type="number" oninput="said.push(value)"></label><details ontoggle="said.push('toggled')"><summary>More</summary></details>
<button style="pointer-events: none">Busy</button><button onclick="document.body.requestFullscreen().then(() => said.push(!!document.fullscreenElement))">Fill</button>
<button disabled>Never</button><div id="wrap"><span onclick="said.push('inner')">Inner</span></div><a href="/next?delay=100">Onward</a>
<button onclick="fetch('/json', { method: 'POST', body: 'asked' })">Ask</button><div id="host"></div>
<script>
  var said = [], Text = 'the app has a Text of its own';
  host.attachShadow({ mode: 'open' }).innerHTML = '<button>Deep</button>';
  const watch = (...types) => types.forEach((type) => addEventListener(type, (event) =>
    said.push([type, event.composedPath()[0].nodeName, event.key, event.keyCode, event.ctrlKey || ''].join(' ').trim()), true));
</script>`;

export const API_FRAME = `<label>Framed <input oninput="parent.said.push(this.value)"></label><button onclick="this.textContent = 'Done'">Inside</button>`;

// For a wait that must run out. A call that fails at once takes none: on a busy machine, time would run out first.
const SOON = { timeout: 300 };
const form = (page) => page.evaluate(() => Object.fromEntries(new FormData(globalThis.document.forms[0])));
const events = async (page, types, act) => {
  await page.evaluate(`watch(...${JSON.stringify(types.split(' '))})`);
  await act();
  return page.evaluate('said');
};

export const CASES = {
  // First, since light users refuse to go back once there has been a frame.
  async 'links, and the history'(page) {
    const path = () => page.url().replace(/.*\//, '');
    await page.getByText('Onward').click();
    const paths = [path()];
    await page.goBack();
    paths.push(path());
    await page.goto('/#part');
    return [...paths, path(), (await page.reload()).status()];
  },
  'reads of text': async (page) => [
    await page.title(),
    await page.getByTestId('top').innerText(),
    await page.getByRole('heading').innerHTML(),
    await page.getByRole('listitem').allTextContents(),
    await page.locator('li').count(),
    await page.locator('li').filter({ hasText: /w/ }).textContent(),
    await page.locator('h1').getAttribute('id'),
    await page.getByLabel('Name').inputValue(),
  ],
  'what is visible': (page) =>
    Promise.all(
      [
        'h1',
        '.off',
        '#empty',
        '#nested',
        '.spinner',
        '.icon',
        '.turning',
        '.cover',
        '.padded',
        '.flat',
        '.shut',
        '#host',
        '#none',
      ].map((selector) => page.locator(selector).isVisible()),
    ),
  async 'assertions that hold'(page, expect) {
    await expect(page).toHaveTitle('Controls');
    await expect(page).toHaveURL('/');
    await expect(page.locator('li')).toHaveText(['One', 'Two', /Th/]);
    await expect(page.locator('h1')).toContainClass('b');
    await expect(page.getByLabel('Name')).toHaveValue('old');
    await expect(page.getByLabel('Box')).not.toBeChecked();
    await expect(page.getByText('Never')).toBeDisabled();
    await expect(page.locator('#none')).toHaveCount(0);
    await expect(page.frameLocator('#none').locator('p')).toBeHidden();
  },
  'text that differs': (page, expect) => expect(page.locator('h1')).toHaveText('Other', SOON),
  'a count that differs': (page, expect) => expect(page.locator('li')).toHaveCount(2, SOON),
  'an element that is missing': (page, expect) => expect(page.getByText('Nowhere')).toBeVisible(SOON),
  'an empty element': (page, expect) => expect(page.locator('#empty')).toBeVisible(SOON),
  'an element that stays': (page, expect) => expect(page.locator('h1')).not.toBeVisible(SOON),
  'a box that is not checked': (page, expect) => expect(page.getByLabel('Box')).toBeChecked(SOON),
  'an assertion on several elements': (page, expect) => expect(page.locator('li')).toBeHidden(),
  'a click on several elements': (page) => page.locator('li').click(),
  // The error tells why only if the button was looked at in time.
  'a click on a disabled button': (page) => page.getByText('Never').click({ timeout: 3000 }),
  'a wait that runs out': (page) => page.locator('.off').waitFor(SOON),
  'a box that will not be checked': (page) => page.getByLabel('Stuck').check(),
  'the events of a click': (page) =>
    events(page, 'pointerdown mousedown focusin pointerup mouseup click dblclick input change', async () => {
      await page.getByText('Box').click();
      await page.getByText('Deep').dblclick();
    }),
  'a click on a wrapper': (page) =>
    page
      .locator('#wrap span')
      .click()
      .then(() => page.evaluate('said')),
  'the events of keys': (page) =>
    events(page, 'keydown keyup input change', async () => {
      await page.getByLabel('Why').pressSequentially('Hi, é');
      for (const key of ['Backspace', 'Space', 'Enter', 'Escape', 'Tab']) await page.keyboard.press(key);
    }),
  async 'fields that are filled in'(page) {
    await page.getByLabel('Name').fill('far too long');
    await page.getByLabel('Day').fill('2020-02-02');
    await page.getByLabel('Why').fill('gone');
    await page.getByLabel('Why').clear();
    await page.getByLabel('Box').check();
    await page.getByLabel('Right').check();
    return [await page.getByLabel('Stop').selectOption('C'), await form(page)];
  },
  async 'keys in controls'(page) {
    await page.getByLabel('Name').press('ControlOrMeta+a');
    await page.keyboard.type('new');
    await page.getByLabel('Left').press('ArrowDown');
    await page.getByLabel('Stop').press('ArrowDown');
    for (const key of ['PageUp', 'ArrowLeft']) await page.getByLabel('Loud').press(key);
    return form(page);
  },
  async 'typed numbers'(page) {
    const field = page.getByLabel('Weight');
    await field.pressSequentially('-72.5x');
    const values = [await field.inputValue()];
    await field.fill('8');
    for (const key of ['1', 'Backspace', '2', 'ArrowUp']) await field.press(key);
    return [...values, await field.inputValue(), (await page.evaluate('said')).at(-1)];
  },
  async 'text typed after a click'(page) {
    await page.getByLabel('Name').click();
    await page.keyboard.type('er');
    return page.getByLabel('Name').inputValue();
  },
  'a button that takes no pointer': (page) => page.getByText('Busy').click(SOON),
  async 'details, and full screen'(page) {
    await page.getByText('More').click();
    await page.waitForFunction('said.length === 1');
    await page.getByText('Fill').click();
    await page.waitForFunction('said.length === 2');
    return page.evaluate('said');
  },
  async 'a page that refreshes'(page) {
    await page.goto('/refresh');
    await page.waitForURL('**/next');
  },
  async 'a form that Enter sends'(page) {
    await page.getByLabel('Name').press('Enter');
    return page.getByText('Got').innerText();
  },
  'a page that is missing': async (page) => (await page.goto('/missing')).status(),
  async 'a response that is awaited'(page) {
    const [response] = await Promise.all([page.waitForResponse('**/json'), page.getByText('Ask').click()]);
    return [response.ok(), response.request().postData(), await response.json()];
  },
  async 'a frame'(page, expect) {
    await page.evaluate(`document.body.insertAdjacentHTML('beforeend', '<iframe src="/frame"></iframe>')`);
    const frame = page.frameLocator('iframe');
    await frame.getByRole('button').click();
    await expect(frame.getByRole('button')).toHaveText('Done');
    await frame.getByLabel('Framed').fill('in');
    await page.keyboard.type('!');
    return [page.frames().length, await page.evaluate('said')];
  },
  async 'scripts, and their values'(page) {
    const given = { at: new Date(0), list: [1, NaN, null, undefined, /a/i] };
    const handle = await page.evaluateHandle(() => ({ n: 2 }));
    await page.waitForFunction(() => (globalThis.looks = (globalThis.looks ?? 0) + 1) > 2);
    return [
      await page.evaluate((value) => [value.at.getTime(), value.list.map(String)], given),
      await page.evaluate(({ n }) => n * 2, handle),
      await page.locator('h1').evaluate((element, more) => element.className + more, '!'),
      await page.locator('li').evaluateAll((items) => items.length),
    ];
  },
  'a script that throws': (page) => page.evaluate(() => globalThis.nothing.at),
  async 'cookies, and a start-up script'(page) {
    await page.context().addCookies([{ name: 'seat', value: '7', url: page.url() }]);
    await page.addInitScript(() => (globalThis.early = globalThis.document.cookie));
    await page.reload();
    return [await page.evaluate('early'), (await page.context().cookies()).map(({ name }) => name)];
  },
};

/** By case: its value, or the lines of its error that say what went wrong. */
export async function outcomesOf(page, expect) {
  const outcomes = {};
  for (const [name, act] of Object.entries(CASES)) {
    await page.goto('/');
    outcomes[name] = await act(page, expect).then(
      (value) => ({ value }),
      ({ message }) => ({
        error: [
          message.split(/\n|(?<=elements):/, 1),
          message.match(/(Locator|Expected|Received|Error):.*?(?=:?$)|element is not \w+/gm) ?? [],
        ].flatMap((lines) => [...new Set(lines)]),
      }),
    );
  }
  return outcomes;
}

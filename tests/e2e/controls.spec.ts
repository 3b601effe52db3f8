// Steering a run from the page: each action is acknowledged, takes effect once, and says first what would surprise.
import { expect, type Locator, type Page } from '@playwright/test';
import { refusal } from '../../runner/core/control.ts';
import { formatCount } from '../../runner/core/format.ts';
import { Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import { chart, expectAccessible, form, tabTo, test } from './scripted.ts';

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });

async function sendBurst(page: Page, people: number, over: string): Promise<void> {
  await page.getByLabel('Burst of').fill(String(people));
  await form(page, 'Extra burst').getByLabel('over').fill(over);
  await button(page, 'Send').dblclick();
}

/** Whether a finger or a pointer at its middle would hit it. */
function isUncovered(target: Locator): Promise<boolean> {
  return target.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}

test('in a real run, each person of a burst comes once or is reported, and late tabs agree with the summary', async ({
  page,
  context,
}) => {
  const app = await startFixture();
  const folder = new Project({
    'one.ts': `import { ddpJourney } from 'busload';
      export default ddpJourney('one', ({ ddp, step }) => step('start', () => ddp.call('responses.start')));`,
  });
  const sessions = async () => (await app.stats()).totalSessions;
  try {
    // The second planned visit is minutes away, so all the others are the watcher's doing.
    const run = folder.start(
      `run one.ts --rate 15/h --duration 10m --workers 2 --dashboard 0 --out out --url ${app.url}`.split(' '),
    );
    const [, url] = await run.printed(/Dashboard: (\S+)/);
    const sockets: { close(): Promise<void> }[] = [];
    await page.routeWebSocket(/socket\.io/, (socket) => sockets.push(socket.connectToServer()));
    await page.goto(url!);
    await expect(page.getByTestId('passed')).toHaveText('1');

    await sendBurst(page, 1_000_000, '1s');
    await expect(form(page, 'Extra burst').getByRole('alert')).toHaveText(
      /about 1,000,00\d users at once, and this machine has (sockets|memory) for about [1-9][\d,]+/,
    );

    await sendBurst(page, 20, '6s');
    await button(page, 'Pause').dblclick();
    await expect(page.getByTestId('status')).toHaveText('Paused');
    await expect(page.getByTestId('bursts')).toHaveText(
      / of 20 have come. Those still to come wait until you resume.$/,
    );
    expect(await sessions()).toBeLessThan(21);
    await button(page, 'Resume').click();
    await sockets[0]!.close();
    await expect(page.getByTestId('bursts')).toHaveText('Extra bursts: 20 of 20 have come.');
    await expect(page.getByTestId('passed')).toHaveText('21');
    expect([await sessions(), sockets.length]).toEqual([21, 2]);

    // By the curve of a burst, half of its people come in the first 15.5% of its time.
    await sendBurst(page, 4, '1h');
    const question = page.getByRole('alertdialog');
    await expect(question).toContainText(/The load ends at 10m, so about [12] of these 4 will not come./);
    await expectAccessible(page);
    await button(page, 'Cancel').click();
    await expect(page.getByTestId('bursts')).toContainText('20 of 20');
    await button(page, 'Send').click();
    await button(page, 'Send anyway').dblclick();
    await expect(page.getByTestId('bursts')).toHaveText(
      /2\d of 24 have come. About [12] will not, as the load ends/,
    );

    await button(page, 'Stop').dblclick();
    await expect(question).toContainText('Stop the run?');
    const late = await context.newPage();
    await late.goto(url!);
    await expect(late.getByTestId('status')).toHaveText('Running');
    await button(page, 'Stop the run').click();
    await run.ended;

    const { visits, warnings, users } = folder.summary('out');
    expect(visits.started).toBe(await sessions());
    expect(warnings).toContain(
      `${25 - visits.started} of the 24 who were sent in extra bursts did not come.`,
    );
    for (const tab of [page, late]) {
      await expect(tab.getByTestId('status')).toHaveText('Interrupted');
      for (const [id, value] of Object.entries({
        started: visits.started,
        passed: visits.passed,
        users: users.peak,
      }))
        await expect(tab.getByTestId(id)).toHaveText(formatCount(value));
      await expect(tab.getByRole('list', { name: 'Marks' }).getByRole('listitem')).toHaveText([
        /Extra burst of 20 over 6s/,
        /Paused/,
        /Resumed/,
        /Extra burst of 4 over 1h/,
        /Stopped/,
      ]);
    }
  } finally {
    folder.remove();
    await app.stop();
  }
});

test('a press is acknowledged before the run has answered, and a second press meanwhile does nothing', async ({
  page,
  feed,
  serve,
}) => {
  const answers: (() => void)[] = [];
  const { url } = await serve({}, () => new Promise((resolve) => answers.push(() => resolve(undefined))));
  await page.goto(url);
  await button(page, 'Pause').click();
  await expect(button(page, 'Pausing…')).toBeFocused();
  await page.keyboard.press('Enter');
  // Requests arrive in order, so a second pause would come before this note.
  await page.getByRole('textbox', { name: 'Note' }).fill('after');
  await button(page, 'Add').click();
  await expect(button(page, 'Adding…')).toBeVisible();
  await expect.poll(() => answers.length).toBe(2);

  feed.add({ type: 'control', second: 0, atMs: 10, action: { kind: 'pause' } });
  feed.publish();
  for (const answer of answers) answer();
  await expect(page.getByTestId('status')).toHaveText('Paused');
  await expect(button(page, 'Resume')).toBeEnabled();
  expect(answers).toHaveLength(2);
});

test('the keyboard alone watches and steers', async ({ page, feed, serve }) => {
  const actions: unknown[] = [];
  feed.tick({ users: 3, steps: { open: [80] } });
  await page.goto((await serve({}, (action) => void actions.push(action))).url);
  const type = async (field: Locator, text: string) => {
    await tabTo(page, field);
    await page.keyboard.type(`${text}\n`);
  };
  await tabTo(page, button(page, 'Pause'));
  await page.keyboard.press('Space');
  await tabTo(page, button(page, 'Stop'));
  for (const key of ['Enter', 'Enter', 'Escape']) await page.keyboard.press(key);
  await expect(button(page, 'Stop')).toBeFocused();
  const cursor = page.getByRole('slider', { name: 'Time cursor' });
  await tabTo(page, cursor);
  await expect(cursor).toHaveAttribute('aria-valuetext', /users 3.*open 80 ms/);
  await type(page.getByRole('textbox', { name: 'Users' }), '1,200');
  await type(page.getByLabel('Burst of'), '50');
  await type(page.getByLabel('Percent of the crowd'), '30');
  await type(page.getByRole('textbox', { name: 'Note' }), 'hello');
  await tabTo(page, button(page, 'Stop'), 'Shift+Tab');
  await page.keyboard.press('Enter');
  await tabTo(page, button(page, 'Stop the run'));
  await page.keyboard.press('Enter');
  await expect
    .poll(() => actions)
    .toMatchObject([
      { kind: 'pause' },
      { kind: 'users', users: 1200 },
      { kind: 'burst', people: 50, overMs: 30_000 },
      { kind: 'disconnect', share: 0.3 },
      { kind: 'note', text: 'hello' },
      { kind: 'stop' },
    ]);
});

test('a range that is being typed keeps its focus and its text while updates come', async ({
  page,
  feed,
  serve,
}) => {
  feed.tick({ passed: 1 });
  // This range grows with the run.
  await page.goto(`${(await serve()).url}#from=0&to=600`);
  const to = form(page, 'Range').getByLabel('to');
  await tabTo(page, to);
  for (const [index, key] of ['2', 's'].entries()) {
    feed.tick({ passed: 1 });
    await expect(page.getByTestId('range')).toContainText(`0s to ${index + 2}s`);
    await expect(to).toBeFocused();
    await page.keyboard.press(key);
  }
  await page.keyboard.press('Enter');
  await expect(page.getByTestId('range')).toContainText('0s to 2s');
  await expect(to).toBeFocused();
});

for (const [name, viewport, isMobile] of [
  ['a laptop', { width: 1366, height: 768 }, false],
  ['a phone', { width: 390, height: 844 }, true],
] as const) {
  test.describe(`on ${name}`, () => {
    test.use({ viewport, isMobile, hasTouch: isMobile });

    test('every control is in reach, and a refusal stands beside its own and covers none', async ({
      page,
      feed,
      serve,
    }) => {
      for (let second = 0; second < 5; second++)
        feed.tick({ users: 4, passed: 2, steps: { open: [90] }, cpu: 30 });
      const why =
        'This is refused, for a reason that takes a long sentence to give and so needs several lines.';
      await page.goto((await serve({}, () => refusal(why))).url);
      const press = (target: Locator) => (isMobile ? target.tap() : target.click());
      if (isMobile) {
        await press(button(page, 'Steer'));
        await expect(page.getByRole('region', { name: 'Controls' })).toBeInViewport({ ratio: 1 });
      }
      await page.getByLabel('Kind of disruption').selectOption('offline');
      for (const label of ['Users', 'Extra burst', 'Disruption', 'Note', 'Pause']) {
        const own = form(page, label).getByRole('button');
        await press(own);
        const message = form(page, label).getByRole('alert');
        await expect(message).toHaveText(why);
        const [above, below] = [(await own.boundingBox())!, (await message.boundingBox())!];
        expect(Math.abs(below.y - above.y - above.height - 6)).toBeLessThan(6);
      }
      // That one would go by itself in a while, and move the rest.
      await button(page, 'Pause').press('Escape');
      for (const control of await page
        .locator('.controls, .bar')
        .locator(':is(input, select, button):visible')
        .all()) {
        await control.evaluate((element) => element.scrollIntoView({ block: 'center' }));
        expect(await isUncovered(control), await control.evaluate(({ outerHTML }) => outerHTML)).toBe(true);
        expect((await control.boundingBox())!.height).toBeGreaterThanOrEqual(isMobile ? 40 : 24);
      }
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(viewport.width);

      if (isMobile) await press(button(page, 'Steer'));
      await press(button(page, 'Stop'));
      await expect(page.getByRole('alertdialog')).toBeVisible();
      expect(await isUncovered(page.getByRole('textbox', { name: 'Users' }))).toBe(true);
      await button(page, 'Stop').press('Escape');
      await expect(page.getByRole('alertdialog')).toBeHidden();

      if (isMobile) await page.getByLabel('Go to a section').selectOption('Servers');
      else await press(button(page, 'Servers'));
      await expect(chart(page, 'Memory')).toBeInViewport();
      await expect(button(page, 'Stop')).toBeInViewport();
      await expectAccessible(page);
    });
  });
}

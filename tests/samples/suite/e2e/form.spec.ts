import { readFileSync, writeFileSync } from 'node:fs';
import { expect as plain, type Page } from '@playwright/test';
import { expect, test } from '@support/fixtures';
import { hasHeading } from 'esm-checks';
import { recall, remember } from '../support/memory.cjs';

const greeting = process.env.GREETING;
let page: Page;
let mine: string;

plain.extend({ toBeMine: (token: string) => ({ pass: token === mine, message: () => 'not mine' }) });

test.beforeAll(({ account }) => account.tell('beforeAll'));
test.afterAll('last of all', ({ account }) => account.tell('afterAll'));
test.beforeEach(async ({ page: given, token, account }) => {
  page = given;
  mine = token();
  remember(mine);
  await account.tell('beforeEach');
});
test.afterEach(({ account }, { title }) => account.tell(`afterEach ${title}`));

test.describe('form', { tag: '@smoke' }, () => {
  test.use({ locale: 'de-DE' });

  test('is sent', async ({ page: own, form, token, plan, request }, info) => {
    const before = token();
    await test.step('open', async () => {
      await page.goto('/');
      await test.step('heading', () => hasHeading(page));
    });
    // Answers once as many visits have got this far as the server was told to wait for.
    await expect(await request.get('/meet')).toBeOK();
    expect(page).toBe(own);
    plain(before).toBeMine();
    expect(process.env.TEST_PARALLEL_INDEX).toBe(String(info.parallelIndex));
    expect([mine, token(), recall()]).toEqual([before, before, `is sent ${before}`]);
    await form.send('Ada');

    const seen = await page.evaluate('[innerWidth, navigator.language, document.cookie, wrapped]');
    expect.soft(seen).toEqual([900, 'de-DE', 'role=member', true]);
    expect([plan, greeting, info.timeout]).toEqual(['gold', 'from the config', 90_000]);
    expect([info.titlePath, info.tags]).toEqual([['form.spec.ts', 'form', 'is sent'], ['@smoke']]);
    await expect.poll(async () => (await request.get('/header')).text()).toBe('yes role=member');
    await expect(() => expect(4).toBeEven()).toPass();
    await expect(page.getByRole('heading')).toMatchAriaSnapshot('- heading "Form"');

    writeFileSync(info.outputPath('mine.txt'), mine);
    await test.info().attach('note', { body: readFileSync(info.outputPath('mine.txt')) });
    expect(info.attachments.map(({ name, body }) => `${name} ${body}`)).toEqual([`note ${before}`]);
  });

  test.skip('is skipped', () => expect(1).toBe(2));
  test.fixme('is broken', () => expect(1).toBe(2));
});

test.describe('with other options', () => {
  test.use({ testIdAttribute: 'data-other', storageState: { cookies: [], origins: [] } });

  test('has no steps', async ({ browser, request }) => {
    await request.get('/meet');
    await page.goto(`/?visitor=${mine}`);
    await page.getByLabel('Name').fill(mine);
    await page.getByTestId('go').click();
    await page.getByText(mine).click();
    await page.keyboard.press('Enter');
    expect(await page.evaluate('document.cookie')).toBe('');

    const second = await browser.newPage();
    await second.goto('/second');
    await second.close();
  });
});

test.describe('on phones', () => {
  test.skip(({ browserName }) => browserName !== 'webkit', 'needs an iPhone');
  test('is tapped', () => expect(1).toBe(2));
});

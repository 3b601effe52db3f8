// The dashboard of a real run, in a real browser.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@playwright/test';
import { formatMs } from '../../runner/outputs/format.ts';
import { journeyOf, Project } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import { chart, table } from './scripted.ts';

const JOURNEY = journeyOf(`
  const fs = await import('node:fs');
  await step('open', () => page.goto('/'));
  await step('start', async () => {
    await page.getByRole('button', { name: 'Start survey' }).click();
    await page.getByText('Page 1').waitFor();
  });
  if (visit.id === 2) await step('<b>check</b>', () => { throw new Error('<img src=x> went wrong'); });
  while (visit.id > 2 && !fs.existsSync('finish')) await think(100);`);

for (const workers of [1, 3]) {
  test(`with ${workers} workers the page, the terminal, the summary and the report agree`, async ({
    page,
    context,
  }) => {
    const [app, folder] = [
      await startFixture(['--cpu', 'responses.start=100']),
      new Project({ 'j.ts': JOURNEY }),
    ];
    try {
      const run = folder.start([
        'run',
        'j.ts',
        '--url',
        app.url,
        '--users',
        '3',
        '--visits',
        '5',
        '--workers',
        `${workers}`,
        '--dashboard',
        '0',
        '--allow-saturation',
        '--out',
        'out',
      ]);
      const [, url] = await run.printed(/Dashboard: (\S+)/);
      await page.goto(url!);
      const shows = async (target: typeof page) => {
        await expect(target.getByTestId('passed')).toHaveText('1');
        await expect(target.getByTestId('failed')).toHaveText('1');
        await expect(target.getByTestId('users')).toHaveText('3');
        await expect(target.getByText('<img src=x> went wrong').first()).toBeVisible();
        await expect(chart(target, 'Server CPU')).toHaveAccessibleName(/app peaked at [1-9]\d*%/);
      };
      await shows(page);
      const late = await context.newPage();
      await late.goto(url!);
      await shows(late);

      folder.write({ finish: '' });
      const { code, stdout } = await run.ended;
      expect(code).toBe(1);
      const { p50, p95, p99, max } = folder.summary('out').steps.start!.response;
      const numbers = ['5', '0', ...[p50, p95, p99, max].map(formatMs)];
      expect(stdout).toMatch(new RegExp(`start +${numbers.join(' +')}`));
      await late.goto(pathToFileURL(join(folder.folder, 'out/report.html')).href);
      for (const target of [page, late]) {
        await expect(target.getByTestId('status')).toHaveText('Failed');
        await expect(target.getByTestId('passed')).toHaveText('4');
        await expect(
          table(target, 'Steps')
            .getByRole('row', { name: /^start/ })
            .getByRole('cell'),
        ).toContainText(numbers);
      }
    } finally {
      folder.remove();
      await app.stop();
    }
  });
}

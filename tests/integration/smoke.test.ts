// The quick tier's proof that the built command works from end to end, for each kind of user.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { journeyOf, ROOT } from '../support/cli.ts';
import { fixture, project } from '../support/scratch.ts';

test("a browser user and a protocol user pass, and their calls are the server's", async () => {
  const app = await fixture();
  const folder = project({
    'browser.ts': journeyOf(`await step('open', async () => {
      await page.goto('/');
      await page.getByRole('button', { name: 'Start survey' }).waitFor();
    });`),
  });
  const protocol = join(ROOT, 'journeys/subscriptions.ts');
  const { code, output, summary } = await folder.run(
    'browser.ts',
    protocol,
    '--url',
    app.url,
    '--think-scale',
    '0',
  );
  expect([code, summary.visits.passed], output).toEqual([0, 2]);
  const counted = Object.entries(summary.ddp!.subscriptions).map(([name, { calls }]) => [name, calls]);
  expect(Object.fromEntries(counted)).toEqual((await app.stats()).subscriptions);
});

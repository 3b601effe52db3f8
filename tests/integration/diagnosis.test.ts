// One run against a real bottleneck. tests/bench/diagnosis.ts plants every cause, on a machine that is left alone.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { fixture, project } from '../support/scratch.ts';

const words = (text: string): string => text.replace(/\s+/g, ' ');

test('a database that is full is named, alike in every output and when the run is rebuilt', async () => {
  const app = await fixture('--db-cpu', 'test.echo=40');
  const folder = project({
    'j.ts': `import { ddpJourney } from 'busload';
      export default ddpJourney('echo', async ({ ddp, step }) => {
        for (let count = 0; count < 3; count++) await step('ask', () => ddp.call('test.echo', count));
      });`,
  });
  const { summary, out, output } = await folder.run(
    ...['j.ts', '--url', app.url, '--users', '8', '--ramp', '7s', '--duration', '9s', '--workers', '1'],
    ...['--probe', `app=pid:${app.pid}`, '--probe', `db=pid:${app.database!.pid}`],
  );
  const { bottleneck, text, findings, curve } = summary.diagnosis;
  // Other tests may starve the generator, which must then take the blame.
  expect([bottleneck, findings[0]?.kind], text).toEqual(
    summary.generator.saturated ? ['generator', 'generator'] : ['db', 'cpu'],
  );
  // The database serves one call at a time, so each waits for those of all the other users.
  const { users, p50, cpu } = curve!.points.findLast(({ p50 }) => p50 !== null)!;
  expect(p50).toBeGreaterThan(0.6 * 40 * users);
  expect(cpu.db).toBeGreaterThan(cpu.app!);
  expect(words(output)).toContain(text);

  const [json, markdown] = await Promise.all(
    ['json', 'markdown'].map((format) => folder.cli('report', out, '--format', format)),
  );
  expect(JSON.parse(json!.stdout).diagnosis).toEqual(summary.diagnosis);
  expect(markdown!.stdout).toContain(`**Diagnosis:** ${text}`);

  const browser = await chromium.launch({ executablePath: findBrowser() });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(pathToFileURL(join(folder.folder, out, 'report.html')).href);
  expect(await page.getByTestId('verdict').textContent()).toContain(text);
  await page.getByText(findings[0]!.evidence[0]!).waitFor();
  await page.getByText('Response of ask').first().waitFor();
});

import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { everyProtocol, PARTS } from '../support/every-protocol.ts';
import { project } from '../support/scratch.ts';

test('a recording follows values through every protocol, and each replay stores a whole row of its own', async () => {
  const { url, rows } = await everyProtocol();
  const folder = project({
    'study.ts': journeyOf(`await step('open', async () => {
        await page.goto('/?label=P' + Date.now() + 'x' + visit.id);
        await page.getByText('Send').waitFor();
      });
      await step('send', async () => {
        await page.getByText('Send').click();
        await page.getByText('Close').click();
        await page.getByText('Thank you').waitFor();
      });`),
  });
  const recorded = await folder.cli(
    'record',
    'study.ts',
    '--url',
    url,
    '--output',
    'replay.ts',
    '--visits',
    '3',
  );
  expect(recorded.code, recorded.output).toBe(0);
  expect(folder.read('replay.ts')).toContain('export default protocolJourney(');
  const { code, output } = await folder.run('replay.ts', '--url', url, '--users', '10', '--visits', '20');
  expect(code, output).toBe(0);
  // Three browsers were recorded, and three replays proved the file.
  expect(rows.map(({ done }) => done)).toEqual(Array(3 + 3 + 20).fill(PARTS));
  expect(new Set(rows.flatMap(({ label, device }) => [label, device])).size).toBe(2 * rows.length);
});

import { spawn } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';

test.runIf(process.platform === 'linux')(
  "a page's time that a busy machine stretched is withheld, and a server's is not",
  async () => {
    const work = `let sum = 0; for (let n = 0; n < 1e8; n++) sum += n % 7; window.sum = sum;`;
    const app = await site({
      '/': `<button onclick="${work} out.append('Worked')">Work</button><button onclick="fetch('/answer?delay=3000').then(() => out.append('Saved'))">Ask</button><p id="out"></p>`,
      '/answer': 'ok',
    });
    const folder = project({
      'j.ts': journeyOf(`await page.goto('/'); console.log('OPEN'); await think(500);
      await step('work', async () => { await page.getByText('Work').click(); await page.getByText('Worked').waitFor(); });
      await step('ask', async () => { await page.getByText('Ask').click(); await page.getByText('Saved').waitFor(); });`),
    });
    const run = folder.start([
      'run',
      'j.ts',
      '--url',
      app.url,
      '--out',
      'out',
      '--threshold',
      'step{name:ask}: max<2000',
    ]);
    await run.printed(/OPEN/);
    // Each in a session of its own, as Linux shares its cores among sessions first.
    const spin = 'for (const end = Date.now() + 60000; Date.now() < end; );';
    const rivals = Array.from({ length: 4 * availableParallelism() }, () =>
      spawn(process.execPath, ['-e', spin], { detached: true }),
    );
    onTestFinished(() => rivals.forEach((rival) => rival.kill('SIGKILL')));
    await run.ended;
    const { steps, vitals, thresholds, warnings } = folder.summary('out');
    expect([steps.work!.response, vitals.inp]).toMatchObject([
      { count: 1, max: null },
      { count: 1, max: null },
    ]);
    expect(steps.ask!.response.max).toBeGreaterThan(2990);
    expect(thresholds).toMatchObject([{ ok: false, value: steps.ask!.response.max }]);
    expect(warnings).toContainEqual(expect.stringMatching(/"work".* withheld/));
  },
);

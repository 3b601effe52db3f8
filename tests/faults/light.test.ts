// A light user's engine breaks. That is no finding about the app: visits are interrupted, and the run is invalid.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { aftermath, processesOf } from '../support/aftermath.ts';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';

/** Starts a run, and waits until its first visit has a page. That visit never ends by itself. */
async function startRun() {
  const app = await site();
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/'); console.log('Opened');
      if (visit.id === 1) await page.getByText('Never').waitFor({ timeout: 0 });`),
  });
  const args = [
    'run',
    'j.ts',
    '--url',
    app.url,
    '--engine',
    'light',
    '--users',
    '1',
    '--visits',
    '3',
    '--out',
    'out',
  ];
  const started = folder.start(args, { env: { API_TOKEN: 'not-for-the-engine' } });
  await started.printed(/Opened/);
  const pidOf = (pattern: RegExp) => processesOf(folder).find(({ command }) => pattern.test(command))!.pid;
  const end = async () => aftermath(folder, { ...(await started.ended), out: 'out' });
  return { started, pidOf, end };
}

test.runIf(process.platform === 'linux')('the engine runs with no telemetry, and is killed', async () => {
  const { pidOf, end } = await startRun();
  const engine = pidOf(/--unix-socket/);
  const environment = readFileSync(`/proc/${engine}/environ`, 'utf8');
  expect([
    environment.includes('LIGHTPANDA_DISABLE_TELEMETRY=true'),
    environment.includes('API_TOKEN'),
  ]).toEqual([true, false]);
  process.kill(engine, 'SIGKILL');
  expect(await end()).toMatchObject({
    status: 'invalid',
    reasons: [expect.stringContaining('engine died')],
    visits: { passed: 2, failed: 0, interrupted: 1 },
    errors: [],
  });
});

test.runIf(process.platform === 'linux')('its worker is killed, and no engine is left', async () => {
  const { pidOf, end } = await startRun();
  process.kill(pidOf(/worker.main\.js/), 'SIGKILL');
  expect((await end()).status).toBe('invalid');
});

test.runIf(process.platform === 'linux')('busload is killed, and no engine is left', async () => {
  const { started, end } = await startRun();
  started.child.kill('SIGKILL');
  expect((await end()).status).toBe('interrupted');
});

test('a script of the page never ends', async () => {
  const app = await site({ '/': '<button onclick="for (;;);">Go</button>' });
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Go').click({ timeout: 500 });`),
  });
  const summary = await aftermath(folder, await folder.run('j.ts', '--url', app.url, '--engine', 'light'));
  expect(summary).toMatchObject({ status: 'invalid', visits: { failed: 0, interrupted: 1 } });
  expect(summary.reasons[0]).toContain('hung');
});

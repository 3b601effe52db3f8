// The dashboard, the report and the history of real runs, in a real browser.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, type Page } from '@playwright/test';
import { formatBytes, formatMs } from '../../runner/core/format.ts';
import { journeyOf, Project } from '../support/cli.ts';
import { type Fixture, startFixture } from '../support/fixture.ts';
import { cells, chart, drag, expectAccessible, table, test } from './scripted.ts';

const BROWSER = journeyOf(`
  const fs = await import('node:fs');
  await step('open', () => page.goto('/'));
  await step('start', async () => {
    await page.getByRole('button', { name: 'Start survey' }).click();
    await page.getByText('Page 1').waitFor();
  });
  if (visit.id === 2) await page.evaluate(() => console.error('the app complains'));
  if (visit.id === 2) await step('<b>check</b>', () => { throw new Error('<img src=x> went wrong'); });
  while (visit.id > 2 && !fs.existsSync('finish')) await think(100);`);

const PROTOCOL = `import { ddpJourney } from 'busload';
export default ddpJourney('quick', async ({ ddp, step, think }) => {
  await step('start', () => ddp.call('responses.start'));
  await think(200);
});`;

test.describe.configure({ timeout: 240_000 });

let app: Fixture;
let folder: Project;
test.beforeEach(async () => {
  [app, folder] = [
    await startFixture(['--cpu', 'responses.start=20', '--inspect', '0']),
    new Project({ 'browser.ts': BROWSER, 'protocol.ts': PROTOCOL }),
  ];
});
test.afterEach(async () => {
  folder.remove();
  await app.stop();
});

async function watch(page: Page, flags: string) {
  const run = folder.start(['run', ...flags.split(' '), '--url', app.url, '--dashboard', '0']);
  const [, url] = await run.printed(/Dashboard: (\S+)/);
  await page.goto(url!);
  return { ...run, url: url! };
}

function fileUrl(path: string): string {
  return pathToFileURL(join(folder.folder, path)).href;
}

async function act(page: Page, name: string, fields: Record<string, string> = {}): Promise<void> {
  const form = page.getByRole('form', { name, exact: true });
  for (const [label, value] of Object.entries(fields)) await form.getByLabel(label).fill(value);
  await form.getByRole('button').click();
}

test('the page, the terminal, the summary and the report agree, and each shows the evidence', async ({
  page,
}) => {
  const run = await watch(
    page,
    'browser.ts --users 2 --visits 4 --workers 2 --trace --screenshots --out out --threshold step:max<1 --allow-saturation',
  );
  const showsEvidence = async () => {
    const causes = table(page, 'Failures by cause');
    await expect(causes.locator('img')).toHaveJSProperty('naturalWidth', 1280);
    for (const text of [
      "if (visit.id === 2) await step('<b>check</b>'",
      'the app complains',
      '"method":"responses.start"',
      'npx busload try --from out --visit 2',
      'show-trace out/artifacts/visit-2.zip',
    ])
      await expect(causes).toContainText(text);
    await expect(table(page, 'Waterfall of visit 2').getByRole('rowheader')).toContainText([
      'open',
      'start',
      'responses.start',
      '<b>check</b>',
    ]);
  };
  for (const isReloaded of [false, true]) {
    if (isReloaded) await page.reload();
    await expect(page.getByTestId('passed')).toHaveText('1');
    await expect(page.getByTestId('failed')).toHaveText('1');
    await expect(page.getByTestId('users')).toHaveText('2');
    // Reached, there now, passed, failed and gave up.
    await expect(cells(page, 'Funnel', 'start')).toHaveText(['4', '2', '4', '0', '0']);
    await expect(cells(page, 'Funnel', '<b>check</b>')).toHaveText(['1', '0', '0', '1', '0']);
    await expect(chart(page, 'Server CPU')).toHaveAccessibleName(/app peaked at [1-9]\d*%/);
    const thresholds = page.getByRole('list', { name: 'Thresholds' });
    await expect(thresholds).toHaveText(/^step: max<1[\d.]+ m?s from \d+ samples$/);
    await expect(thresholds.getByRole('img')).toHaveAccessibleName('not met');
  }
  await table(page, 'Failures by cause')
    .getByRole('button', { name: /<img src=x> went wrong/ })
    .click();
  await table(page, 'Steps').getByRole('button', { name: 'start' }).click();
  await showsEvidence();
  await expect(chart(page, 'Distribution')).toHaveAccessibleName(/4 responses/);
  await expectAccessible(page);

  folder.write({ finish: '' });
  const { code, stdout } = await run.ended;
  expect(code).toBe(1);
  const { p50, p95, p99, max } = folder.summary('out').steps.start!.response;
  const numbers = ['4', '0', ...[p50, p95, p99, max].map(formatMs)];
  const { calls, duration, bytes } = folder.summary('out').ddp!.methods['responses.start']!;
  const method = [`${calls}`, '0', formatMs(duration.p50), formatMs(duration.max), formatBytes(bytes)];
  expect(stdout).toMatch(new RegExp(`start +${numbers.join(' +')}`));
  const showsResult = async () => {
    await expect(page.getByTestId('status')).toHaveText('Failed');
    await expect(page.getByTestId('passed')).toHaveText('3');
    await expect(cells(page, 'Steps', 'start')).toHaveText(numbers);
    await expect(cells(page, 'DDP methods', 'responses.start')).toContainText(method);
    await showsEvidence();
    await drag(page, 0.001, 0.999);
    await expect(page.getByTestId('range')).toContainText('4 visits started, 3 passed and 1 failed');
    await expect(cells(page, 'Steps', 'start')).toHaveText(numbers);
  };
  await showsResult();

  const report = fileUrl('out/report.html');
  const requests: string[] = [];
  page
    .on('request', (request) => requests.push(request.url()))
    .on('websocket', (socket) => requests.push(socket.url()));
  await page.goto(report);
  await showsResult();
  await table(page, 'Visits').getByRole('button', { name: 'Visit 1' }).click();
  await expect(table(page, 'Waterfall of visit 1')).toContainText('responses.start');
  expect(requests).toEqual([report]);
});

test("the median under Passed is of the visits that passed, and a run's Comparison names its baseline", async ({
  page,
}) => {
  folder.write({
    'mixed.ts': `import { ddpJourney } from 'busload';
export default ddpJourney('mixed', async ({ ddp, step, think, visit }) => {
  await step('start', () => ddp.call('responses.start'));
  if (visit.id > 1) throw new Error('quickly');
  await think(1500);
});`,
  });
  const flags = ['run', 'mixed.ts', '--url', app.url, '--users', '1', '--visits', '5', '--allow-saturation'];
  await folder.cli(...flags, '--out', 'before');
  await folder.cli(...flags, '--out', 'after', '--baseline', 'before');
  await page.goto(fileUrl('after/report.html'));
  const { p50, max } = folder.summary('after').visits.duration;
  expect([p50! < 1500, max! > 1500]).toEqual([true, true]);
  await expect(page.getByTestId('passed-note')).toHaveText(`median ${formatMs(max)}`);
  await expect(page.getByTestId('baseline')).toContainText('The baseline is before: the run of ');
});

test('a watcher disconnects the crowd, and follows a doubled answer to its visit', async ({ page }) => {
  await app.plant({ delay: { 'responses.start': 600_000 } });
  folder.write({
    'saver.ts': `import { ddpJourney } from 'busload';
export default ddpJourney('saver', async ({ ddp, audit, visit }) => { await ddp.call('responses.start'); audit.saved('<b>answers</b>', visit.id); });`,
    'busload.config.ts': `export default { timeouts: { settle: 0 }, audit: { '<b>answers</b>': () => (globalThis.read ? [1, 1, 2] : ((globalThis.read = true), [])) } }`,
  });
  const run = await watch(page, 'saver.ts --users 3 --visits 3 --timeout 2m --out run');
  await expect(page.getByText('To be checked after the load: <b>answers</b>.')).toBeVisible();
  await expect.poll(async () => (await app.stats()).sessions).toBe(3);
  await act(page, 'Disruption', { 'Percent of the crowd': '0' });
  await expect(page.getByRole('form', { name: 'Disruption' })).toContainText('Give a share of the users');
  await app.plant({});
  await act(page, 'Disruption', { 'Percent of the crowd': '100' });
  await run.ended;
  expect((await app.stats()).totalSessions).toBe(6);

  await page.goto(fileUrl('run/report.html'));
  await expect(page.getByRole('list', { name: 'Marks' })).toContainText('Disconnect: all users');
  await expect(table(page, 'Audits').getByRole('row').last()).toHaveText('<b>answers</b>311');
  await expect(table(page, 'Disruptions')).toContainText('disconnect at');
  await expect(chart(page, 'Visits per second')).toHaveAccessibleName(/lost answers peaked at 1/);
  await page.getByRole('button', { name: 'Visit 3', exact: true }).first().click();
  await expect(table(page, 'Lost and duplicated answers')).toContainText('--visit 3');
  await expectAccessible(page);
});

test('a watcher steers two runs, and then finds and overlays them', async ({ page }) => {
  const marks = page.getByRole('list', { name: 'Marks' }).getByRole('listitem');
  const first = await watch(page, 'protocol.ts --users 1 --duration 2m --workers 1 --out runs/users');
  // Another site's page gets nothing, even with the token.
  await page.goto(`${app.url}/stats`);
  const socketUrl = first.url.replace('http', 'ws').replace('?', 'socket.io/?EIO=4&transport=websocket&');
  const opensSocket = () =>
    page.evaluate(
      (url) =>
        new Promise((resolve) =>
          Object.assign(new WebSocket(url), { onopen: () => resolve(true), onerror: () => resolve(false) }),
        ),
      socketUrl,
    );
  expect(await opensSocket()).toBe(false);
  await page.goto(first.url.replace(/\?.*/, ''));
  expect(await opensSocket()).toBe(true);
  await expect(page.getByText('To steer this run, open the URL that busload printed')).toBeVisible();
  await page.goto(first.url);
  await expect(page.getByTestId('users')).toHaveText(/^[01]$/);
  await expect(page.getByTestId('passed')).not.toHaveText('0');
  await act(page, 'Users', { Users: '0.5' });
  await expect(page.getByRole('form', { name: 'Users' })).toContainText('Give a whole number of users');
  await act(page, 'Users', { Users: '1,000,000' });
  await expect(page.getByRole('form', { name: 'Users' })).toContainText(
    /this machine has \w+ for about [1-9]/,
  );
  await act(page, 'Users', { Users: '4' });
  await expect(chart(page, 'Active users')).toHaveAccessibleName(/users peaked at 4 .*planned peaked at 4/);
  await act(page, 'Pause');
  await expect(page.getByTestId('status')).toHaveText('Paused');
  await expect(page.getByTestId('users')).toHaveText('0');
  await act(page, 'Note', { Note: 'restarted <the> database' });
  await act(page, 'Pause');
  await expect(page.getByTestId('status')).toHaveText('Running');
  await act(page, 'Stop');
  await page.getByRole('button', { name: 'Stop the run' }).click();
  await first.ended;
  await expect(page.getByTestId('status')).toHaveText('Interrupted');
  const done = ['Set to 4 users', 'Paused', 'restarted <the> database', 'Resumed', 'Stopped'];
  await expect(marks).toContainText(done);

  // One visit an hour, so all the others are the watcher's doing.
  const second = await watch(page, 'protocol.ts --rate 1/h --duration 2h --workers 1 --out runs/killed');
  await expect(page.getByTestId('passed')).toHaveText('1');
  await act(page, 'Extra burst', { 'Burst of': '7', over: '1s' });
  await expect(page.getByTestId('passed')).toHaveText('8');
  await act(page, 'Rate', { Rate: '10/s' });
  await expect(page.getByTestId('passed')).toHaveText(/^\d\d/);
  await drag(page, 0, 0.5);
  await expect(page.getByTestId('range')).toContainText(/^0s to \S+: \d\d+ visits started/);
  const history = folder.start(['dashboard', 'runs', '--dashboard', '0']);
  const [, historyUrl] = await history.printed(/Dashboard: (\S+)/);
  expect(await (await fetch(`${historyUrl}data/view?run=killed`)).text()).toContain('still going on');
  second.child.kill('SIGKILL');
  await expect(page.getByTestId('status')).toHaveText('Disconnected');

  await page.goto(historyUrl!);
  const { passed } = folder.summary('runs/users').visits;
  await expect(table(page, 'Runs').getByRole('rowheader')).toHaveText(['killed', 'users']);
  await expect(cells(page, 'Runs', 'Overlay users users')).toContainText(['Interrupted', '4', `${passed}`]);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'killed' }).click();
  await expect(page.getByRole('alert')).toContainText('Stopped by a kill');
  await expect(marks).toContainText(['Extra burst of 7 over 1s', 'Set to 10/s']);
  await page.getByRole('link', { name: 'All runs' }).click();
  for (const box of ['Overlay users', 'Overlay killed']) await page.getByLabel(box).check();
  await page.getByRole('button', { name: 'Overlay' }).click();
  await expect(chart(page, 'Active users')).toHaveAccessibleName(
    /baseline peaked at 4 .*candidate peaked at/,
  );
  await expect(cells(page, 'Runs side by side', 'Visits passed').first()).toHaveText(`${passed}`);
  await expect(page.getByTestId('comparison')).toContainText('refused');
  await expectAccessible(page);
  history.child.kill('SIGINT');
  expect((await history.ended).code).toBe(0);

  await folder.cli('report', 'runs/killed');
  await page.goto(fileUrl('runs/killed/report.html'));
  await expect(page.getByTestId('status')).toHaveText('Interrupted');
  await expect(marks).toContainText(['Extra burst of 7 over 1s', 'Set to 10/s']);
});

test("a sweep's report leads to its runs, their profiles, ranges and comparison", async ({ page }) => {
  const [{ inspectPort }] = (await app.processes()) as [{ inspectPort: number }];
  folder.write({
    'busload.config.ts': `export default {
      url: '${app.url}',
      scenarios: { quick: { journey: 'protocol.ts' } },
      load: { users: 3, duration: '4s' },
      probes: { app: 'inspect://127.0.0.1:${inspectPort}' },
      sweep: {
        matrix: { cost: [1, 60] },
        async beforeCell({ cost }) {
          const body = JSON.stringify({ cpu: { 'responses.start': cost } });
          await fetch('${app.url}/plant', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body });
        },
      },
    };`,
  });
  const { code, output } = await folder.cli(
    'sweep',
    '--workers',
    '1',
    '--allow-saturation',
    '--out',
    'costs',
  );
  expect(code, output).toBe(0);
  const [cheap, dear] = ['costs/runs/cost-1', 'costs/runs/cost-60'] as const;
  const history = folder.start(['dashboard', 'costs', '--dashboard', '0']);
  rmSync(join(folder.folder, 'costs/report.html'));
  const [, csv, compared] = await Promise.all([
    folder.cli('report', 'costs'),
    folder.cli('report', dear, '--format', 'csv'),
    folder.cli('compare', cheap, dear),
  ]);

  await page.goto(fileUrl('costs/report.html'));
  const { visits, steps, diagnosis } = folder.summary(dear);
  const p95 = formatMs(steps.start!.response.p95);
  await expect(cells(page, 'Results', '60')).toContainText([`${visits.passed}`, '0%', p95]);
  await expect(chart(page, 'Visits passed')).toHaveAccessibleName(new RegExp(` ${visits.passed} at 60`));
  await expectAccessible(page);
  await cells(page, 'Results', '60').getByRole('link').click();
  await expect(page.getByTestId('verdict')).toContainText(diagnosis.text);
  await expect(page.getByRole('link', { name: 'Sweep' })).toHaveJSProperty(
    'href',
    fileUrl('costs/report.html'),
  );

  const flame = page.getByRole('group', { name: 'Flame graph' });
  const planted = flame.getByRole('button', { name: /plants\.js/ }).first();
  await planted.press('Enter');
  await expect(planted).toHaveAttribute('style', /width: 100%/);
  await planted.press('Escape');
  await expect(flame.getByRole('button').first()).toBeFocused();

  // The CSV is read from the log, and the page's range from the roll-up.
  const rows = csv.stdout.split('\n').map((line) => line.split(','));
  const seconds = rows.filter(([second, , , , metric]) => metric === 'step' && +second! >= 1 && +second! < 4);
  await page.goto(`${page.url()}#from=1&to=4`);
  await expect(page.getByTestId('range')).toBeVisible();
  const ranged = cells(page, 'Steps', 'start');
  await expect(ranged.first()).toHaveText(`${seconds.reduce((sum, row) => sum + Number(row[8]), 0)}`);
  await expect(ranged.last()).toHaveText(formatMs(Math.max(...seconds.map((row) => Number(row[15])))));

  const [, url] = await history.printed(/Dashboard: (\S+)/);
  await page.goto(`${url}#baseline=${cheap}&candidate=${dear}`);
  await expect(page.getByTestId('comparison')).toHaveText(/Compared with .*/.exec(compared.stdout)![0]);
  await expect(cells(page, 'Steps side by side', 'start · p95').nth(1)).toHaveText(p95);
  // V8 may charge a function that it optimised before the profile began to its caller.
  await expect(table(page, 'What grew, by function')).toContainText(
    /scoreAnswers|apply survey\/server\/plants/,
  );
});

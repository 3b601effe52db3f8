import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { journeyOf, ROOT, SURVEY } from '../support/cli.ts';
import { protocolOf } from '../support/live.ts';
import { fixture, project, site } from '../support/scratch.ts';

test.each([1, 3])(
  "with %d workers, busload's counts are the server's, on the screen and in the files",
  async (workers) => {
    const app = await fixture('--cpu', 'answers.save=20');
    const folder = project();
    const { code, summary, stdout, out } = await folder.run(
      SURVEY,
      '--url',
      app.url,
      '--users',
      '4',
      '--visits',
      '7',
      '--think-scale',
      '0.01',
      '--workers',
      `${workers}`,
      '--allow-saturation',
    );
    const stats = await app.stats();
    expect(code).toBe(0);
    expect(stats).toMatchObject({ completed: 7, pageLoads: 7, returning: 0, peakSessions: 4 });
    // No visit had another's cache.
    expect(stats.requests['/survey.js']).toBe(7);
    expect(summary).toMatchObject({
      format: 1,
      status: 'passed',
      visits: { started: 7, passed: 7, failed: 0 },
      users: { peak: 4 },
      ddp: { sessions: { peak: 4 } },
    });
    expect(summary.scenarios.survey!.steps).toEqual(summary.steps);
    expect(summary.steps['next page']).toMatchObject({
      passed: 21,
      response: { count: 21 },
      calls: [{ kind: 'method', name: 'answers.save', count: 21 }],
    });
    expect(summary.probes.app!.cpuMsPerVisit).toBeGreaterThan(55);
    expect(summary.video!.startup.count).toBe(7);

    const { p50, p95 } = summary.steps['next page']!.response;
    expect(stdout).toContain('7 started, 7 passed, 0 failed');
    expect(stdout).toMatch(new RegExp(`next page +21 +0 +${Math.round(p50!)} ms +${Math.round(p95!)} ms`));
    const screen = stdout.slice(stdout.indexOf('\nvisits')).trim();
    const figures = screen.replace(/^diagnosis [^]*?\n\n/m, '');
    expect(figures.split('\n').length).toBeLessThanOrEqual(24);
    expect(screen.split('\n').length).toBeLessThanOrEqual(40);
    expect(stdout).not.toContain('\u001b');

    expect(readdirSync(join(folder.folder, out)).sort()).toEqual([
      'artifacts',
      'events.jsonl',
      'report.html',
      'rollup.json',
      'run.json',
      'summary.json',
    ]);
    expect(JSON.parse((await folder.cli('report', out, '--json')).stdout)).toEqual(summary);
    expect(readdirSync(folder.temp)).toEqual([]);
  },
);

test('when one visit ends the next begins, whichever worker is free, and ids run from 1 to N', async () => {
  const { url } = await site();
  // Visit 1 lasts until the other user has made all the rest.
  const body = `console.log('VISIT', visit.id, visit.user);
    await page.goto('/');
    const fs = await import('node:fs');
    if (visit.id === 6) fs.writeFileSync('last', '');
    while (visit.id === 1 && !fs.existsSync('last')) await think(20);`;
  const { stdout, code } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    url,
    '--users',
    '2',
    '--visits',
    '6',
    '--workers',
    '2',
    '--visit-timeout',
    '60s',
    '--allow-saturation',
  );
  const visits = [...stdout.matchAll(/VISIT (\d+) (\d+)/g)]
    .map(([, id, user]) => [Number(id), Number(user)])
    .sort();
  expect(code).toBe(0);
  expect(visits.map(([id]) => id)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(visits.filter(([, user]) => user === visits[0]![1])).toHaveLength(1);
});

test('TypeScript, ESM and CommonJS journeys and their helpers get the running busload, whatever lies beside them', async () => {
  const { url } = await site();
  const visit = `async ({ page }) => { await page.goto('/'); await greeted(page); }`;
  const greeted = `(page) => expect(page.getByRole('heading')).toHaveText('Hello')`;
  const folder = project({
    'node_modules/busload/index.js': `throw new Error('the wrong copy')`,
    'a.ts': `import { journey } from 'busload'; import { greeted } from './lib/helper'; export default journey('ts', ${visit});`,
    'lib/helper.ts': `import { expect, type Page } from '@playwright/test'; export const greeted: (page: Page) => unknown = ${greeted};`,
    'b.mjs': `import { journey } from 'busload'; import { greeted } from './helper.mjs'; export default journey('esm', ${visit});`,
    'helper.mjs': `import { expect } from 'busload'; export const greeted = ${greeted};`,
    'c.cjs': `const { journey } = require('busload'); const { greeted } = require('./helper.cjs'); module.exports = journey('cjs', ${visit});`,
    'helper.cjs': `const { expect } = require('@playwright/test'); exports.greeted = ${greeted};`,
  });
  const { summary } = await folder.run('a.ts', 'b.mjs', 'c.cjs', '--url', url, '--visits', '3');
  expect(Object.entries(summary.scenarios).map(([name, { visits }]) => [name, visits.passed])).toEqual([
    ['ts', 1],
    ['esm', 1],
    ['cjs', 1],
  ]);
});

test('a config starts and stops the server, runs setup and teardown once, and keeps its secrets out of the results', async () => {
  const free = await site();
  free.stop();
  const folder = project({
    'tests/j.ts': journeyOf(
      `await page.goto('/?who=' + data.name); throw new Error([shared.token, data.name, 'env-secret-1', 'pass-secret-2', page.url()].join(' '));`,
    ),
    'tests/people.csv': 'name\nAnnabelle\nBartholomew\n',
    'tests/load.config.ts': `import { appendFileSync } from 'node:fs';
      import { defineConfig } from 'busload';
      export default defineConfig({
        url: '${free.url}/?key=query-secret-4',
        server: { command: ${JSON.stringify(`"${process.execPath}" "${join(ROOT, 'dist/fixtures/survey/server/main.js')}" --port ${free.port}`)}, env: { API_TOKEN: 'env-secret-1' } },
        load: { users: 2, visits: 5 },
        scenarios: { mine: { journey: './j.ts', data: './people.csv' } },
        use: { httpCredentials: { username: 'u', password: 'pass-secret-2' } },
        setup() { appendFileSync('log', 'setup '); return { token: 'setup-secret-3' }; },
        teardown({ shared }) { appendFileSync('log', 'teardown ' + shared.token); },
      });`,
  });
  const { code, summary, stdout, out } = await folder.run(
    '--config',
    'tests/load.config.ts',
    '--visits',
    '2',
    '--json',
  );
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toEqual(summary);
  expect(summary.errors).toEqual([
    {
      count: 2,
      message: `<secret> <name> <secret> <secret> ${free.url}/`,
      location: 'tests/j.ts:3',
      scenario: 'mine',
      step: null,
    },
  ]);
  expect(folder.read('log')).toBe('setup teardown setup-secret-3');
  for (const file of ['run.json', 'events.jsonl', 'summary.json', 'report.html'])
    expect(folder.read(`${out}/${file}`)).not.toMatch(/-secret-\d|Annabelle|Bartholomew/);
  await expect(fetch(free.url)).rejects.toThrow();
});

test('the library returns the summary, prints nothing, and lets the process end', async () => {
  const { url } = await site();
  const folder = project({
    'j.ts': journeyOf(`await step('open', () => page.goto('/'));`),
    'main.mjs': `import { run, UsageError } from ${JSON.stringify(join(ROOT, 'dist/runner/index.js'))};
      const config = { url: '${url}', scenarios: { a: { journey: 'j.ts' } }, out: 'out', thresholds: { step: ['count>1'] } };
      const summary = await run(config);
      const again = await run(config).catch((error) => error instanceof UsageError && error.message);
      console.log(JSON.stringify({ summary, again }));`,
  });
  const { code, stdout } = await folder.start(['main.mjs'], { node: true }).ended;
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toEqual({
    summary: folder.summary('out'),
    again: expect.stringContaining('already holds a run'),
  });
  expect(folder.summary('out').status).toBe('failed');
});

test('a probe reads a process tree with a known duty cycle, short-lived children included', async () => {
  const { url } = await site();
  const folder = project({
    'j.ts': protocolOf(
      `const fs = await import('node:fs'); fs.writeFileSync('go', ''); while (!fs.existsSync('used')) await think(50); await think('1100ms');`,
    ),
    // Three children burn 300 ms each and say what they used in all.
    'server.cjs': `const fs = require('fs');
      const burn = 'const used = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000; while (used() < 300); console.log(used())';
      const timer = setInterval(() => {
        if (!fs.existsSync('go') || fs.existsSync('used')) return;
        fs.writeFileSync('used', String([1, 2, 3].reduce((sum) => sum + Number(require('child_process').execFileSync(process.execPath, ['-e', burn])), 0)));
      }, 100);
      console.log('up');`,
  });
  const server = folder.start(['server.cjs'], { node: true });
  await server.printed(/up/);
  const { summary } = await folder.run('j.ts', '--url', url, '--probe', `db=pid:${server.child.pid}`);
  expect(Object.keys(summary.probes)).toEqual(['db']);
  expect(summary.probes.db!.cpuMsPerVisit! / Number(folder.read('used'))).toBeGreaterThan(0.95);
  expect(summary.probes.db!.cpuMsPerVisit! / Number(folder.read('used'))).toBeLessThan(1.2);
});

import { execFile, execFileSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { Project, ROOT, type Ended } from '../support/cli.ts';
import { site } from '../support/scratch.ts';

const SAMPLE = join(ROOT, 'tests/samples/suite');
const OTHER_VERSION = '1.56.1';
const DELAY_MS = 300;
const FORM = `<h1>Form</h1><form><label>Name <input></label><button data-qa="send" data-other="go">Send</button></form>
<script>document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  fetch('/save?delay=${DELAY_MS}').then(() => document.body.insertAdjacentHTML('beforeend', '<p role="status">Thanks, ' + event.target[0].value));
};</script>`;

/** `/meet` answers only when `overlap` requests are waiting. */
async function app(overlap: number) {
  const log: Record<string, string[]> = {};
  const waiting: (() => void)[] = [];
  const started = await site({
    '/': FORM,
    '/save': 'ok',
    '/second': 'ok',
    '/header': ({ headers }, response) => response.end(`${headers['x-suite']} ${headers.cookie}`),
    '/log': ({ url }, response) => {
      const query = new URL(url!, 'http://site').searchParams;
      (log[query.get('account')!] ??= []).push(query.get('event')!);
      response.end();
    },
    '/meet': (_, response) => {
      if (waiting.push(() => response.end()) === overlap) for (const answer of waiting.splice(0)) answer();
    },
  });
  const count = (path: string) => started.requests.filter((one) => one === `127.0.0.1${path}`).length;
  return { ...started, log, count };
}

/** What one of Playwright's workers, or one of busload's users, tells the server over these tests. */
function lifeOf(titles: string[]): string[] {
  const visits = titles.flatMap((title) => [
    'audit up',
    'beforeEach',
    `afterEach ${title}`,
    'audit down passed',
  ]);
  return ['account up', 'beforeAll', ...visits, 'afterAll', 'account down'];
}

describe(`a project with its own @playwright/test ${OTHER_VERSION}`, () => {
  const home = new Project({ 'package.json': '{}' });
  const modules = join(home.folder, 'node_modules');
  beforeAll(() => {
    const install = [
      'install',
      '--prefer-offline',
      '--no-audit',
      '--no-fund',
      `@playwright/test@${OTHER_VERSION}`,
    ];
    execFileSync('npm', install, {
      cwd: home.folder,
      env: { ...process.env, NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS },
    });
    cpSync(join(SAMPLE, 'packages'), modules, { recursive: true });
    for (const name of ['package.json', 'bin', 'dist'])
      cpSync(join(ROOT, name), join(modules, 'busload', name), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(modules, 'busload/node_modules'));
  });
  afterAll(() => home.remove());

  test.each(['module', 'commonjs'])('passes under both runners with the same files, as %s', async (type) => {
    cpSync(SAMPLE, join(home.folder, type), { recursive: true });
    home.write({ [`${type}/package.json`]: JSON.stringify({ type }) });
    const start = (program: string, args: string[], url: string) =>
      new Promise<Ended>((resolve) => {
        const env = { ...process.env, TMPDIR: home.temp, APP: url, CHROMIUM: findBrowser() };
        const options = { cwd: join(home.folder, type), env, timeout: 100_000 };
        const child = execFile(
          process.execPath,
          [join(modules, program), ...args],
          options,
          (_, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr, output: stderr + stdout }),
        );
      });

    const alone = await app(1);
    const played = await start('@playwright/test/cli.js', ['test', '--project', 'chrome'], alone.url);
    expect(played.code, played.output).toBe(0);
    const { config, stats, suites } = JSON.parse(played.stdout);
    expect([config.version, stats.expected, stats.skipped]).toEqual([OTHER_VERSION, 3, 3]);
    expect(alone.log).toEqual({ user0: lifeOf(['is sent', 'has no steps']), journey: ['7'] });
    expect(suites[1].specs).toMatchObject([
      {
        title: 'member',
        file: '../journeys/member.ts',
        tests: [{ results: [{ steps: [{ title: 'send' }] }] }],
      },
    ]);

    // One project takes the app from its config. In the other --url must win over a config that names the first app.
    const crowded = await app(3);
    const load = '--users 3 --visits 6 --workers 1 --allow-saturation --json --out out'.split(' ');
    const url = type === 'module' ? [] : ['--url', crowded.url];
    const heard = alone.requests.length;
    const loaded = await start(
      'busload/bin/busload.js',
      ['run', 'e2e/form.spec.ts', ...load, ...url],
      type === 'module' ? crowded.url : alone.url,
    );
    expect(loaded.code, loaded.output).toBe(0);
    expect(alone.requests.length).toBe(heard);
    const { scenarios, steps, http } = JSON.parse(loaded.stdout);
    expect(Object.entries<any>(scenarios).map(([name, { visits }]) => [name, visits.passed])).toEqual([
      ['form > is sent', 3],
      ['with other options > has no steps', 3],
    ]);
    expect(Object.keys(crowded.log).sort()).toEqual(['user0', 'user1', 'user2']);
    for (const life of Object.values(crowded.log)) {
      const titles = life.flatMap((event) => /^afterEach (.*)/.exec(event)?.[1] ?? []);
      expect([titles.length, life]).toEqual([2, lifeOf(titles)]);
    }

    expect(Object.keys(scenarios['form > is sent'].steps).sort()).toEqual(['open', 'open > heading', 'send']);
    expect(Object.keys(scenarios['with other options > has no steps'].steps).sort()).toEqual([
      'GET /log',
      'GET /meet',
      "click test id 'go'",
      "click text '…'",
      "fill label 'Name'",
      'goto /',
      'goto /second',
      'press Enter',
    ]);
    // The wait for the next element belongs to the click that caused it.
    for (const name of ['send', "click test id 'go'"])
      expect(steps[name].response.min).toBeGreaterThan(DELAY_MS - 5);
    for (const path of ['/meet', '/header', '/second', '/'])
      expect([path, http[`GET ${path}`].requests]).toEqual([path, crowded.count(path)]);
    expect(loaded.stderr).toContain('Of the projects "safari", "chrome", only "chrome" runs');
    expect(loaded.stderr).toContain(
      '"form > is skipped" (skip), "form > is broken" (fixme), "on phones > is tapped" (skip)',
    );
  });
});

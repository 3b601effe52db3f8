// Faults that hit busload itself: signals, its output, its disk, its ports, its files and its clock.
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { Summary } from '../../runner/core/summary.ts';
import { aftermath, expectCountsToAddUp, expectNothingLeft } from '../support/aftermath.ts';
import { block, journeyOf, type Project, type Started } from '../support/cli.ts';
import { fixture, project, site } from '../support/scratch.ts';
import { freePort, lacks } from '../support/servers.ts';

const IS_LINUX = process.platform === 'linux';
const EXIT_CODES = { SIGINT: 130, SIGTERM: 143, SIGHUP: 129, SIGKILL: null };
type Signal = keyof typeof EXIT_CODES;

/** Makes one request, and then does `rest`. */
function protocolJourney(rest = ''): string {
  return `import * as fs from 'node:fs'; import { ddpJourney } from 'busload';
    export default ddpJourney('test', async ({ http, ddp, step, think, visit }) => { await step('open', () => http.get('/')); ${rest} });`;
}
/** The first visit passes, and the second stays. */
const STAYS = `if (visit.id > 1) { console.log('WAITING'); await think('5m'); }`;

function configOf(keys: string, before = ''): string {
  return `import fs from 'node:fs'; ${before}; export default { ${keys} };`;
}

function start(
  folder: Project,
  url: string,
  flags: string[] = [],
  options: Parameters<Project['start']>[1] = {},
): Started {
  return folder.start(['run', 'j.ts', '--url', url, '--out', 'out', ...flags], options);
}

async function endOf(folder: Project, run: Started): Promise<Summary> {
  return aftermath(folder, { ...(await run.ended), out: 'out' });
}

/** One that comes within a second of the first would be taken for its echo. */
async function interruptTwice(run: Started): Promise<void> {
  run.child.kill('SIGINT');
  await run.printed(/Stopping/);
  await sleep(1100);
  run.child.kill('SIGINT');
}

describe('a signal during start-up sends no load, and leaves nothing', () => {
  const NEVER = `(console.log('STUCK'), new Promise(() => setInterval(() => {}, 1000)))`;
  const STUCK_IN = {
    'a journey file': {
      'j.ts': `import { writeSync } from 'node:fs'; writeSync(1, 'STUCK\\n'); for (;;) ${block(50)};`,
    },
    setup: { 'busload.config.ts': configOf(`server: { command: 'node app.cjs' }, setup: () => ${NEVER}`) },
  };

  async function stuck(files: Record<string, string>, app = '') {
    const port = await freePort();
    const folder = project({
      'j.ts': protocolJourney(),
      'app.cjs': `${app}; require('http').createServer(({ method }, response) => { if (method === 'GET') require('fs').writeFileSync('load', ''); response.end(); }).listen(${port}, '127.0.0.1');`,
      ...files,
    });
    return { folder, run: start(folder, `http://127.0.0.1:${port}`) };
  }

  async function expectCancelled(folder: Project, run: Started, signal: Signal) {
    const { code, output } = await run.ended;
    expect(code, output).toBe(EXIT_CODES[signal]);
    if (code) expect(output).toContain('Stopped before any load was sent.');
    await expectNothingLeft(folder);
    expect([folder.has('out'), folder.has('load')]).toEqual([false, false]);
  }

  test.each([
    ['SIGINT', 'a journey file'],
    ['SIGHUP', 'setup'],
    ['SIGKILL', 'a journey file'],
    ['SIGKILL', 'setup'],
  ] as const)('%s in %s that does not end', async (signal, place) => {
    const { folder, run } = await stuck(STUCK_IN[place]);
    await run.printed(/STUCK/);
    run.child.kill(signal);
    await expectCancelled(folder, run, signal);
  });

  test('SIGTERM while the server does not come up', async () => {
    const { folder, run } = await stuck(
      { 'busload.config.ts': configOf(`server: { command: 'node app.cjs' }`) },
      `require('fs').writeFileSync('started', ''); return setInterval(() => {}, 1000)`,
    );
    await expect.poll(() => folder.has('started'), { timeout: 60_000 }).toBe(true);
    run.child.kill('SIGTERM');
    await expectCancelled(folder, run, 'SIGTERM');
  });

  test('a second SIGINT gives up on the teardown', async () => {
    const { folder, run } = await stuck({
      'busload.config.ts': configOf(
        `server: { command: 'node app.cjs' }, setup: () => ${NEVER}, teardown: () => ${NEVER}`,
      ),
    });
    await run.printed(/STUCK/);
    await interruptTwice(run);
    await expectCancelled(folder, run, 'SIGINT');
    expect((await run.ended).output).toContain('teardown did not finish');
  });
});

describe('a signal during the load keeps the results so far', () => {
  const TEARDOWN = { 'busload.config.ts': configOf(`teardown: () => fs.writeFileSync('torn-down', '')`) };
  const inBrowser = (rest: string) => journeyOf(`await step('open', () => page.goto('/')); ${rest}`);
  /** After the second in which it began has been reported. */
  const BLOCKS = `if (visit.id > 1) { await think('1200ms'); await think(50); (await import('node:fs')).writeSync(1, 'WAITING\\n'); for (;;) ${block(50)}; }`;
  const SO_FAR = {
    status: 'interrupted',
    visits: { started: 2, passed: 1, interrupted: 1 },
    steps: { open: { passed: 2 } },
  };

  async function waiting(journey: string) {
    const folder = project({ 'j.ts': journey, ...TEARDOWN });
    const run = start(folder, (await site()).url, ['--visits', '5']);
    await run.printed(/WAITING/);
    return { folder, run };
  }

  test.each([
    ['SIGINT', inBrowser(STAYS)],
    ['SIGTERM', protocolJourney(STAYS)],
    ['SIGHUP', protocolJourney(STAYS)],
  ] as const)('%s, delivered twice as npx does', async (signal, journey) => {
    const { folder, run } = await waiting(journey);
    // A terminal that has hung up takes no more output.
    if (signal === 'SIGHUP') for (const stream of [run.child.stdout, run.child.stderr]) stream!.destroy();
    run.child.kill(signal);
    run.child.kill(signal);
    expect((await run.ended).code).toBe(EXIT_CODES[signal]);
    expect(await endOf(folder, run)).toMatchObject({ ...SO_FAR, reasons: [expect.stringContaining(signal)] });
    expect(folder.has('torn-down')).toBe(true);
  });

  test('a second SIGINT does not wait for a worker that is stuck', async () => {
    const { folder, run } = await waiting(protocolJourney(BLOCKS));
    await interruptTwice(run);
    const summary = await endOf(folder, run);
    expect(summary).toMatchObject(SO_FAR);
    expect(summary.reasons.join()).toMatch(/SIGINT.*did not stop, and was killed/);
  });

  test('after SIGKILL even a stuck worker goes, with its browser', async () => {
    const { folder, run } = await waiting(inBrowser(BLOCKS));

    run.child.kill('SIGKILL');
    expect((await endOf(folder, run)).status).toBe('interrupted');
  });

  test('after SIGKILL, "report" has all but the last two seconds of what the server saw', async () => {
    const servedAt: number[] = [];
    const app = await site({ '/': (_, response) => response.end(String(servedAt.push(Date.now()))) });
    const folder = project({ 'j.ts': protocolJourney() });
    const run = start(folder, app.url, ['--rate', '20/s', '--duration', '5m', '--workers', '2']);
    await expect.poll(() => servedAt.length, { timeout: 60_000 }).toBeGreaterThan(70);
    run.child.kill('SIGKILL');
    // By the last request, since a busy machine may have held both sides up.
    const lastAt = servedAt.at(-1)!;
    const { status, reasons, visits } = await endOf(folder, run);
    expect({ status, reasons }).toEqual({
      status: 'interrupted',
      reasons: [expect.stringContaining('a kill')],
    });
    expect(visits.passed).toBeGreaterThanOrEqual(servedAt.filter((at) => at < lastAt - 2000).length);
    expect(visits.passed).toBeLessThanOrEqual(servedAt.length);
  });
});

describe('a signal while the report is written costs the finished run nothing', () => {
  /** The config runs in busload's process, so it can send the signals between the report's writing and its naming. */
  function signalledBy(...signals: Signal[]): string {
    return configOf(
      `thresholds: { step: ['max<0.001'] }, teardown: () => new Promise((resolve) => setTimeout(resolve, ${signals.length > 1 ? 300_000 : 0}))`,
      `import { syncBuiltinESMExports } from 'node:module';
       const rename = fs.renameSync, [first, second] = ${JSON.stringify(signals)};
       if (second) process.once(first, () => setTimeout(() => process.kill(process.pid, second), 1100));
       fs.renameSync = (from, to) => {
         if (String(to).endsWith('report.html')) { fs.renameSync = rename; syncBuiltinESMExports(); process.kill(process.pid, first); }
         rename(from, to);
       };
       syncBuiltinESMExports()`,
    );
  }

  test.each(
    [['SIGINT'], ['SIGTERM'], ['SIGHUP'], ['SIGINT', 'SIGINT'], ['SIGKILL']].map(
      (signals) => [signals] as [Signal[]],
    ),
  )('%j', async (signals) => {
    const folder = project({ 'j.ts': protocolJourney(), 'busload.config.ts': signalledBy(...signals) });
    const { code, output } = await start(folder, (await site()).url).ended;
    expect(code, output).toBe(signals[0] === 'SIGKILL' ? null : 1);
    if (code) expect(output).toContain('Stopping…');
    // Killed, it has no exit code, and "report" gives the verdict that it would have had.
    else expect((await folder.cli('report', 'out')).code).toBe(0);
    expect(await aftermath(folder, { code: 1, output, out: 'out' })).toMatchObject({
      status: 'failed',
      visits: { passed: 1 },
    });
    expect(readdirSync(join(folder.folder, 'out')).filter((name) => name.endsWith('.partial'))).toEqual([]);
  });
});

describe('its output', () => {
  test('is closed: the run goes on to its verdict', async () => {
    const folder = project({ 'j.ts': protocolJourney(`console.log('x'.repeat(100_000));`) });
    const run = start(folder, (await site()).url, ['--visits', '5']);
    for (const stream of [run.child.stdout, run.child.stderr]) stream!.destroy();
    expect(await endOf(folder, run)).toMatchObject({ status: 'passed', visits: { passed: 5 } });
  });

  test.runIf(IS_LINUX)('cannot be written: a cut result does not exit 0', async () => {
    const folder = project({ 'j.ts': protocolJourney() });
    const via = ['sh', '-c', 'exec "$@" > /dev/full', 'sh'];
    const { code, stderr } = await start(folder, (await site()).url, ['--json'], { via }).ended;
    expect([code, folder.summary('out').status]).toEqual([4, 'passed']);
    expect(stderr).toMatch(/error +busload cannot go on: the disk is full/);
  });
});

const CAN_MOUNT = spawnSync('unshare', ['-Urm', 'mount', '-t', 'tmpfs', 'disk', '/mnt']).status === 0;

describe.runIf(CAN_MOUNT)('its disk', () => {
  /** `disk/` is a file system of this size that only the run sees. What the run wrote is copied out at the end. */
  function onDisk(folder: Project, url: string, size: string, ...flags: string[]): Started {
    const script = `mkdir disk; mount -t tmpfs -o size=${size} disk disk; "$@"; code=$?; cp -r disk/out . 2> /dev/null; exit $code`;
    return start(folder, url, [...flags, '--out', 'disk/out'], {
      via: ['unshare', '-Urm', 'sh', '-c', script, 'sh'],
    });
  }

  test('is full before the run: no load is sent', async () => {
    const [folder, app] = [project({ 'j.ts': protocolJourney() }), await site()];
    const { code, stderr } = await onDisk(folder, app.url, '1m').ended;
    expect({ code, requests: app.requests, hasRun: folder.has('out') }).toEqual({
      code: 2,
      requests: [],
      hasRun: false,
    });
    expect(stderr).toContain('the disk is full');
    await expectNothingLeft(folder);
  });

  test('fills during the load: the run stops, with all its results', async () => {
    const fill = `if (visit.id === 3) try { fs.writeFileSync('disk/filler', Buffer.alloc(9e6)); } catch {} await think(20);`;
    const [folder, app] = [project({ 'j.ts': protocolJourney(fill) }), await site()];
    const summary = await endOf(folder, onDisk(folder, app.url, '8m', '--users', '1', '--duration', '5m'));
    expect(summary).toMatchObject({
      status: 'invalid',
      reasons: [expect.stringContaining('the disk is full')],
    });
    expect(summary.steps.open!.passed).toBeGreaterThanOrEqual(
      app.requests.length - summary.visits.interrupted,
    );
    expect(summary.visits.passed).toBeGreaterThanOrEqual(2);
  });
});

describe.runIf(IS_LINUX)('its limits', () => {
  test('let nothing more be written: the results are on the screen, and the log opens', async () => {
    const folder = project({
      'j.ts': protocolJourney(`if (visit.id === 3) console.log('THIRD'); await think(20);`),
    });
    const run = start(folder, (await site()).url, ['--users', '1', '--duration', '5m', '--json']);
    await run.printed(/THIRD/);
    // The limit falls inside the next line.
    execFileSync('prlimit', [
      '--pid',
      String(run.child.pid),
      `--fsize=${folder.read('out/events.jsonl').length + 20}`,
    ]);
    const { code, stdout } = await run.ended;
    const shown: Summary = JSON.parse(stdout);
    expect([code, shown.status]).toEqual([3, 'invalid']);
    expect(shown.reasons.join()).toMatch(/as large as the system allows.*report could not be written/);
    expect(shown.visits.passed).toBeGreaterThanOrEqual(2);
    expectCountsToAddUp(shown);
    expect(readdirSync(join(folder.folder, 'out')).filter((name) => /partial|report/.test(name))).toEqual([]);
    expect((await aftermath(folder, { code: null, output: '', out: 'out' })).status).toBe('interrupted');
  });

  const FEW_FILES = { via: ['prlimit', '--nofile=400'] };
  const HOARD = `try { for (;;) fs.openSync('/dev/null'); } catch {}`;

  test.each([
    [
      'the coordinator',
      '',
      `setup() { const timer = setInterval(() => { if (fs.existsSync('out/run.json')) { clearInterval(timer); ${HOARD} } }, 20); }`,
    ],
    ['a worker', `${HOARD} await ddp.connect();`, ''],
  ])('leave %s no more files: the run is invalid, and the app is not blamed', async (_, rest, hooks) => {
    const folder = project({
      'j.ts': protocolJourney(`${rest} await think(50);`),
      'busload.config.ts': configOf(hooks),
    });
    const load = rest ? [] : ['--users', '2', '--duration', '5m'];
    const summary = await endOf(folder, start(folder, (await fixture()).url, load, FEW_FILES));
    expect(summary).toMatchObject({ status: 'invalid', visits: { failed: 0 } });
    expect(summary.reasons.join()).toMatch(/ran out of open files.*ulimit -n/);
  });

  test('leave it no more files during start-up', async () => {
    const app = await site();
    const folder = project({
      'j.ts': protocolJourney(),
      'busload.config.ts': configOf(`setup() { ${HOARD} }`),
    });
    const { code, stderr } = await start(folder, app.url, [], FEW_FILES).ended;
    expect({ code, requests: app.requests, hasRun: folder.has('out') }).toEqual({
      code: 4,
      requests: [],
      hasRun: false,
    });
    expect(stderr).toMatch(
      /^error +busload cannot go on: the process ran out of open files.*\nhint +raise "ulimit -n"\n$/,
    );
    await expectNothingLeft(folder);
  });
});

test.each([
  ['--dashboard', /the dashboard's port \d+ is in use/],
  ['--prometheus', /--prometheus cannot listen.*already in use/],
  ['--config', /something already listens at/],
])('a port that is taken (%s) is found before any load', async (flag, words) => {
  const app = await site();
  const folder = project({ 'j.ts': protocolJourney(), 'server.ts': configOf(`server: { command: 'true' }`) });
  const { code, stderr } = await start(folder, app.url, [
    flag,
    flag === '--config' ? 'server.ts' : String(app.port),
  ]).ended;
  expect({ code, requests: app.requests, hasRun: folder.has('out') }).toEqual({
    code: 2,
    requests: [],
    hasRun: false,
  });
  expect(stderr).toMatch(words);
  await expectNothingLeft(folder);
});

test.skipIf(lacks('faketime'))(
  'a clock that jumps by hours, either way, moves no time and no arrival',
  async () => {
    const [DELAY_MS, MINUTE_MS] = [300, 60_000];
    const folder = project({
      clock: '+0',
      'browser.ts': journeyOf(
        `await step('open', () => page.goto('/'));
       for (const _ of [1, 2]) {
         await step('click', async () => { await page.getByRole('button').click(); await page.getByText('Done').waitFor(); });
         const hours = [Date.now(), await page.evaluate(() => Date.now())].map((ms) => Math.round((ms - ${Date.now()}) / 3.6e6));
         console.log('HOURS', hours.join());
       }`,
        'browser',
      ),
      'j.ts': protocolJourney(`while (!fs.existsSync('done')) await step('wait', () => http.get('/slow'));`),
      'busload.config.ts': configOf(`scenarios: {
      browser: { journey: 'browser.ts', load: { users: 1, visits: 2 } },
      protocol: { journey: 'j.ts', load: { rate: '2/s', visits: 6 } },
    }`),
    });
    // Every answer that a page waits for comes after a jump.
    const jumps = ['+7200', '-10800', '+3600', '-3600'];

    const app = await site({
      '/': `<button onclick="result.textContent = ''; fetch('/jump').then(() => (result.textContent = 'Done'))">Go</button><p id="result">`,
      '/slow': (_, response) => setTimeout(() => response.end(), DELAY_MS),
      '/jump'(_, response) {
        folder.write({ next: jumps.shift()!, ...(jumps.length === 0 && { done: '' }) });
        renameSync(join(folder.folder, 'next'), join(folder.folder, 'clock'));
        setTimeout(() => response.end(), DELAY_MS);
      },
    });
    // The command sets the library up for its children only. With FAKETIME unset, that reads the file at every call.
    const run = folder.start(
      ['run', '--url', app.url, '--out', 'out', '--allow-saturation', '--workers', '1'],
      {
        via: ['faketime', '-m', '--exclude-monotonic', '-f', '+0', 'env', '-u', 'FAKETIME'],
        env: {
          FAKETIME_TIMESTAMP_FILE: join(folder.folder, 'clock'),
          FAKETIME_NO_CACHE: '1',
          FAKETIME_FORCE_MONOTONIC_FIX: '0',
        },
      },
    );
    const summary = await endOf(folder, run);
    // Node and the page both saw each jump, and the clicks were still timed by the page.
    expect((await run.ended).stdout.match(/(?<=HOURS ).*/g)).toEqual(['2,2', '-3,-3', '1,1', '-1,-1']);
    expect(summary).toMatchObject({
      status: 'passed',
      visits: { passed: 8, dropped: 0 },
      steps: { click: { driverClock: 0 } },
    });
    for (const name of ['click', 'wait'])
      expect(summary.steps[name]!.response.min).toBeGreaterThan(DELAY_MS - 5);
    const times = [
      ...JSON.stringify(summary, (key, value) => (/memory|bytes/i.test(key) ? undefined : value)).matchAll(
        /"(?:min|max|duration)":(-?[\d.]+)/g,
      ),
    ].map(([, ms]) => Number(ms));
    expect(times.length).toBeGreaterThan(30);
    expect(times.filter((ms) => ms < 0 || ms > 2 * MINUTE_MS)).toEqual([]);
  },
);

// A long run's report and history, and what open pages cost. `--set part=long` or `part=viewers` runs one of the two,
// and `part=protocol` only the dearer case of the second.
// `part=delay` measures the coordinator's event loop while a page watches; `--set cli=FILE` runs another build's main.js.
// `--set runs=DIR` keeps the long run there for the next time, and `--set hours=1` makes it shorter.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { type Browser, chromium, type Page } from 'playwright';
import { io } from 'socket.io-client';
import { renderReport } from '../../dist/dashboard/server/report.js';
import { Fold } from '../../dist/runner/metrics/fold.js';
import { Feed } from '../../dist/runner/outputs/feed.js';
import { storeResults } from '../../dist/runner/storage/results.js';
import { findBrowser } from '../../runner/chromium/find.ts';
import { Histogram } from '../../runner/metrics/histogram.ts';
import type { Batch, HistogramData } from '../../runner/core/events.ts';
import { Project, SURVEY } from '../support/cli.ts';
import { record, visitRecord } from '../support/feed.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

const STEPS = 50;
const SPIKE_MS = 29_000;

/** Every step ends five times a second, each time with one of ten methods. Times are lognormal, with p95 at 3.7 times the median. */
export function foldLongRun(seconds: number): Feed {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const pool = Array.from({ length: 20_000 }, (): HistogramData => {
    const histogram = new Histogram();
    for (let sample = 0; sample < 5; sample++)
      histogram.record(
        120 * Math.exp(0.8 * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random())),
      );
    return histogram.data();
  });
  const scenario = 'survey';
  const counts: Batch['counts'] = ['started', 'passed'].map((what) => [
    { metric: `visit.${what}`, scenario },
    5,
  ]);
  const timed: Batch['timings'][number][0][] = [{ metric: 'visit', scenario }];
  for (let index = 1; index <= STEPS; index++) {
    const [step, name] = [`step ${index}`, `method.${index % 10}`];
    counts.push(
      [{ metric: 'step.passed', name: step, scenario }, 5],
      [{ metric: 'ddp.method.calls', name, step, scenario }, 5],
    );
    for (const what of ['reached', 'entered', 'left'])
      counts.push([{ metric: `visit.${what}`, step, scenario }, 5]);
    for (const detail of ['sent', 'received'])
      counts.push(
        [{ metric: 'ddp.messages', detail, step, scenario }, 10],
        [{ metric: 'ddp.bytes', detail, step, scenario }, 1500],
      );
    for (const part of ['', '.wall', '.server', '.page'])
      timed.push({ metric: `step${part}`, name: step, scenario });
    for (const part of ['', '.result', '.updated'])
      timed.push({ metric: `ddp.method${part}`, name, step, scenario });
  }
  const run = record();
  run.plan.loads[0]!.durationMs = run.plannedMs = 1000 * seconds;
  const feed = new Feed(new Fold(run));
  for (let second = 0; second < seconds; second++) {
    const timings = timed.map((series): Batch['timings'][number] => [
      series,
      pool[Math.floor(random() * pool.length)]!,
    ]);
    if (second === Math.floor(0.61 * seconds))
      timings.push([
        { metric: 'step', name: 'step 37', scenario },
        { min: SPIKE_MS, max: SPIKE_MS, sum: SPIKE_MS, buckets: [SPIKE_MS, 1] },
      ]);
    feed.add({
      type: 'batch',
      source: 1,
      second,
      counts,
      timings,
      gauges: second ? {} : { users: [[0, 8]] },
      failures: [],
    });
    feed.add({
      type: 'probe',
      name: 'app',
      second,
      overMs: 1000,
      cpuMs: 300 + 200 * random(),
      memory: 2e8 + 100 * second,
    });
    feed.add({
      type: 'generator',
      second,
      overMs: 1000,
      cpuMs: 500,
      memory: 1e9,
      cores: 2,
      busy: 0.5,
      freeMemory: 4e9,
    });
  }
  return feed;
}

async function timeOpening(browser: Browser, url: string): Promise<string> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const began = performance.now();
  await page.goto(url, { waitUntil: 'commit' });
  const isPainted = () => {
    const canvas = document.querySelector<HTMLCanvasElement>(
      `canvas[aria-label*="step 37 peaked at 29.0 s"]`,
    );
    return canvas?.getContext('2d')!.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  };
  await page.waitForFunction(isPainted);
  const opened = performance.now();
  await page.evaluate(() => (location.hash += '&from=600&to=20000'));
  const range = await page.getByTestId('range').textContent();
  const ranged = performance.now();
  await page.close();
  return `opens with its spike in ${Math.round(opened - began)} ms; a range takes ${Math.round(ranged - opened)} ms (${/snap to \w+/.exec(range!)?.[0]})`;
}

function storeLongRun(folder: string, hours: number): void {
  const seconds = 3600 * hours;
  const before = process.cpuUsage().user;
  const feed = foldLongRun(seconds);
  const foldMs = (process.cpuUsage().user - before) / 1000;
  // The log itself would be some GB, and neither page reads it.
  mkdirSync(join(folder, 'artifacts'), { recursive: true });
  writeFileSync(join(folder, 'events.jsonl'), `${JSON.stringify({ type: 'run', run: feed.fold.run })}\n`);
  for (let id = 1; id <= 150; id++) {
    const [screenshot, failure] = [
      `artifacts/visit-${id}.jpg`,
      { step: null, message: `cause ${id % 30}`, location: null, source: null },
    ];
    writeFileSync(join(folder, screenshot), Buffer.alloc(60_000));
    feed.add({
      type: 'visit',
      second: id,
      visit: visitRecord(id, { outcome: 'failed', failure, screenshot }),
    });
  }
  feed.add({ type: 'end', elapsedMs: 1000 * seconds, interruptedBy: null });
  const storing = performance.now();
  storeResults(folder, feed, renderReport);
  const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;
  console.log(
    `${hours} h, ${STEPS} steps: folding takes ${(foldMs / seconds).toFixed(1)} ms of CPU a second, and storing ${Math.round(performance.now() - storing)} ms`,
  );
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  console.log(
    `heap ${megabytes(process.memoryUsage().heapUsed)} with ${feed.fold.timeline.moments.length} seconds; report.html ${megabytes(statSync(join(folder, 'report.html')).size)}`,
  );
}

async function long(browser: Browser, project: Project, runs: string, hours: number): Promise<void> {
  const folder = join(runs, 'long');
  if (!existsSync(folder)) storeLongRun(folder, hours);
  console.log(
    `report:  ${await timeOpening(browser, `${pathToFileURL(join(folder, 'report.html')).href}#-`)}`,
  );
  const [, url] = await project.start(['dashboard', runs, '--dashboard', '0']).printed(/Dashboard: (\S+)/);
  console.log(`history: ${await timeOpening(browser, `${url}#run=long`)}`);
}

/** Of one process, all its threads. Linux only. */
function cpuMsOf(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

/** Two like runs go side by side, and one is watched. Only the coordinator serves pages, so theirs are compared. */
async function viewers(
  browser: Browser,
  project: Project,
  name: string,
  flags: string[],
  seconds: number,
): Promise<void> {
  const [watched, alone] = await Promise.all(
    ['watched', 'alone'].map(async (side) => {
      const [app, out] = [await startFixture(), `${name} ${side}`.replace(/\W+/g, '-')];
      const run = project.start([
        'run',
        ...flags,
        '--url',
        app.url,
        '--duration',
        '1h',
        '--dashboard',
        '0',
        '--out',
        out,
      ]);
      return { ...run, app, out, url: (await run.printed(/Dashboard: (\S+)/))[1]! };
    }),
  );
  const pages: Page[] = [];
  for (let count = 0; count < 5; count++) {
    pages.push(await browser.newPage({ viewport: { width: 1440, height: 900 } }));
    await pages.at(-1)!.goto(watched!.url);
  }
  await sleep(15_000);
  const session = await browser.newBrowserCDPSession();
  const read = async () => [
    cpuMsOf(watched!.child.pid!),
    cpuMsOf(alone!.child.pid!),
    (await session.send('SystemInfo.getProcessInfo')).processInfo.reduce(
      (sum, { cpuTime }) => sum + 1000 * cpuTime,
      0,
    ),
  ];
  const before = await read();
  await sleep(1000 * seconds);
  const [withPages = NaN, without = NaN, ofPages = NaN] = (await read()).map(
    (ms, at) => (ms - before[at]!) / (10 * seconds),
  );
  for (const { child } of [watched!, alone!]) child.kill('SIGINT');
  await Promise.all([watched!, alone!].map(({ ended, app }) => ended.then(() => app.stop())));
  await Promise.all(pages.map((page) => page.close()));
  const [generator, added] = [project.summary(alone!.out).generator.cpu.mean!, withPages - without];
  const steps = [watched!, alone!].map(({ out }) =>
    Object.values(project.summary(out).steps).reduce((sum, { passed }) => sum + passed, 0),
  );
  console.log(
    `${name}: the generator uses ${generator}% of a core, and five pages add ${added.toFixed(2)} points, or ${((100 * added) / generator).toFixed(1)}%; ` +
      `in its own browser a page uses ${(ofPages / 5).toFixed(1)}% of a core; the two runs passed ${steps.join(' and ')} steps`,
  );
}

const MANY_STEPS = `import { ddpJourney } from 'busload';
export default ddpJourney('many', async ({ http, step, think }) => {
  for (let index = 1; index <= ${STEPS}; index++) {
    await step('step ' + index, () => http.get('/api/departures?stop=1'));
    await think(500, 1500);
  }
});`;

const MANY_SERIES = `import { ddpJourney } from 'busload';
export default ddpJourney('many', async ({ http, step, think, visit }) => {
  for (let index = 0; index < 20; index++) {
    await step('step ' + ((visit.id * 20 + index) % 200), () => http.get('/api/departures?stop=1'));
    await think(500, 1500);
  }
});`;

/**
 * Preloaded into the coordinator. A stall is the CPU time that its main thread used between two firings of a 2 ms
 * timer, which other programs on the machine do not lengthen as they do the wall time. Linux only.
 */
const stallMeter = (seconds: number) => `
  import { readFileSync } from 'node:fs';
  import { isMainThread } from 'node:worker_threads';
  const usedMs = () => parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8')) / 1e6;
  if (isMainThread) process.once('SIGUSR2', () => {
    const stalls = [], began = process.cpuUsage();
    let last = usedMs();
    const timer = setInterval(() => { const now = usedMs(); stalls.push(now - last); last = now; }, 2);
    setTimeout(() => {
      clearInterval(timer);
      const long = stalls.filter((ms) => ms > 10), { user, system } = process.cpuUsage(began);
      console.log('stalls: longest ' + Math.max(...stalls).toFixed(0) + ' ms; ' + long.length + ' over 10 ms, together ' +
        long.reduce((a, b) => a + b, 0).toFixed(0) + ' ms; process CPU ' + Math.round((user + system) / 1000) + ' ms, memory ' +
        Math.round(process.memoryUsage.rss() / 1e6) + ' MB;');
    }, ${1000 * seconds});
  });`;

async function coordinatorDelay(cli: string, seconds: number): Promise<void> {
  const project = new Project({ 'many.ts': MANY_SERIES, 'meter.mjs': stallMeter(seconds) });
  const app = await startFixture();
  const load = ['--users', '200', '--ramp', '2s', '--duration', `${seconds + 30}s`, '--dashboard', '0'];
  const child = spawn(
    process.execPath,
    ['--import', './meter.mjs', cli, 'run', 'many.ts', '--url', app.url, ...load],
    { cwd: project.folder, stdio: ['ignore', 'pipe', 'inherit'] },
  );
  const exited = once(child, 'exit');
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  const printed = async (pattern: RegExp) => {
    while (!pattern.test(output) && child.exitCode === null) await sleep(100);
    return pattern.exec(output)![1]!;
  };
  try {
    const page = io(await printed(/Dashboard: (\S+)/), { transports: ['websocket'], reconnection: false });
    let views = 0;
    page.on('view', (_json: string, confirm: () => void) => {
      views++;
      confirm();
    });
    await sleep(10_000);
    views = 0;
    child.kill('SIGUSR2');
    console.log(`200 steps, ${seconds} s, ${await printed(/(stalls: .*;)\n/)} the page got ${views} views`);
    page.close();
  } finally {
    child.kill('SIGINT');
    await exited;
    await app.stop();
    project.remove();
  }
}

export async function main({ set = [] }: Options): Promise<void> {
  const given = Object.fromEntries(set.map((pair) => pair.split('=')));
  const { part, runs, hours = '8', seconds = '60' } = given;
  if (part === 'delay') {
    const built = fileURLToPath(new URL('../../dist/runner/cli/main.js', import.meta.url));
    return coordinatorDelay(given.cli ?? built, Number(seconds));
  }
  const [browser, project] = [
    await chromium.launch({ executablePath: findBrowser() }),
    new Project({ 'many.ts': MANY_STEPS }),
  ];
  try {
    if (!part || part === 'long')
      await long(browser, project, resolve(runs ?? join(project.folder, 'runs')), Number(hours));
    if (part === 'long') return;
    if (part !== 'protocol')
      await viewers(
        browser,
        project,
        '10 browsers',
        [SURVEY, '--users', '10', '--ramp', '5s'],
        Number(seconds),
      );
    await viewers(
      browser,
      project,
      '500 protocol users, 50 steps',
      ['many.ts', '--users', '500', '--ramp', '4s'],
      Number(seconds),
    );
  } finally {
    project.remove();
    await browser.close();
  }
}

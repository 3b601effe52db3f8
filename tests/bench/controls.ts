// How soon the dashboard answers a press while the generator is loaded, and whether each press acts once.
// `--users N` sets the browsers' number, and `--cases N` the rounds of presses.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Browser, chromium, type Page } from 'playwright';
import { findBrowser } from '../../runner/chromium/find.ts';
import { Project, SURVEY } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

const TARGET_MS = 200;
const ROUND = ['Pause', 'Resume', 'Send'];

const MANY_STEPS = `import { ddpJourney } from 'busload';
export default ddpJourney('many', async ({ http, step, think }) => {
  for (let index = 1; index <= 50; index++) {
    await step('step ' + index, () => http.get('/api/departures?stop=1'));
    await think(100, 300);
  }
});`;

/**
 * Runs in the page. From the first press of the mouse, which the browser times before the page is free to handle it,
 * until a frame has been drawn with the button's new word, and one with the run's own record of the action.
 */
function timeNextPress(): Promise<{ signMs: number; confirmedMs: number }> {
  const marks = () => document.querySelectorAll('.marks .mark-action').length;
  const before = marks();
  const drawn = (isDue: () => boolean) =>
    new Promise<number>((resolve) => {
      const observer = new MutationObserver(() => {
        if (!isDue()) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      });
      observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    });
  const pressed = new Promise<number>((resolve) =>
    addEventListener('mousedown', ({ timeStamp }) => resolve(timeStamp), { once: true, capture: true }),
  );
  const sign = drawn(() => document.querySelector('.action[aria-disabled="true"]') !== null);
  return Promise.all([pressed, sign, drawn(() => marks() > before)]).then(([from, signAt, confirmedAt]) => ({
    signMs: signAt - from,
    confirmedMs: confirmedAt - from,
  }));
}

async function press(page: Page, name: string) {
  if (name === 'Send') {
    await page.getByLabel('Burst of').fill('1');
    await page.getByLabel('over', { exact: true }).fill('1s');
  }
  const button = page.getByRole('button', { name, exact: true });
  await button.hover();
  // At any moment between two updates.
  await sleep(1000 * Math.random());
  const times = await page.evaluateHandle(`({ done: (${timeNextPress.toString()})() })`);
  // Sent together, as a mouse does not wait for the page.
  await Promise.all(
    [1, 2].flatMap((clickCount) => [page.mouse.down({ clickCount }), page.mouse.up({ clickCount })]),
  );
  return times.evaluate((one) => (one as { done: ReturnType<typeof timeNextPress> }).done);
}

function spread(times: number[]): string {
  const sorted = times.toSorted((a, b) => a - b).map(Math.round);
  const at = (share: number) => sorted[Math.ceil(share * sorted.length) - 1]!;
  return `median ${at(0.5)} ms, p95 ${at(0.95)} ms, longest ${at(1)} ms (${(at(1) / TARGET_MS).toFixed(2)} of the target)`;
}

async function measure(browser: Browser, title: string, flags: string[], rounds: number): Promise<void> {
  const project = new Project({ 'many.ts': MANY_STEPS });
  const app = await startFixture();
  try {
    const fixed = '--ramp 5s --duration 1h --dashboard 0 --allow-saturation --out out'.split(' ');
    const run = project.start(['run', ...flags, '--url', app.url, ...fixed]);
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
    await page.goto((await run.printed(/Dashboard: (\S+)/))[1]!);
    await sleep(20_000);
    const times = [];
    for (let round = 0; round < rounds; round++)
      for (const name of ROUND) times.push(await press(page, name));
    await page.close();
    run.child.kill('SIGINT');
    await run.ended;
    const logged = project.read('out/events.jsonl').match(/"type":"control"/g)?.length;
    const { cpu, cores, saturatedSeconds } = project.summary('out').generator;
    console.log(
      `${title}: the generator used ${cpu.mean}% of ${100 * cores}%, and was saturated for ${saturatedSeconds} s`,
    );
    console.log(`  acknowledged: ${spread(times.map(({ signMs }) => signMs))}`);
    console.log(`  confirmed:    ${spread(times.map(({ confirmedMs }) => confirmedMs))}`);
    console.log(`  ${times.length} double clicks made ${logged} actions`);
  } finally {
    project.remove();
    await app.stop();
  }
}

export async function main({ users = '40', cases = '15' }: Options): Promise<void> {
  const browser = await chromium.launch({ executablePath: findBrowser() });
  try {
    await measure(browser, `${users} browsers`, [SURVEY, '--users', users], Number(cases));
    await measure(browser, '500 protocol users, 50 steps', ['many.ts', '--users', '500'], Number(cases));
  } finally {
    await browser.close();
  }
}

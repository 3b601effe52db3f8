// Light users beside browsers, on the survey app or with `--meteor URL --meteor URL`. `--set part=NAME` runs one part.
// Meteor needs a method `test.sleep`, which waits for as long as it is told.
import type { Summary } from '../../runner/core/summary.ts';
import { journeyOf, Project } from '../support/cli.ts';
import { setupOf } from './cost.ts';
import type { Options } from './main.ts';
import { busload, runTool, type Outcome } from './tools.ts';

const ENGINES = ['light', 'browser'];
const SIDES = ENGINES.map((engine) => busload('--engine', engine));
const [FEW, MANY] = [4, 40];
const DELAY_MS = 300;

const round = (value: number, digits: number) => Number(value.toFixed(digits));
const summaryOf = ({ stdout }: Outcome): Summary => JSON.parse(stdout);
const setting = ({ set }: Options, name: string) =>
  set?.find((one) => one.startsWith(`${name}=`))?.slice(name.length + 1);
const row = (measure: string, [light, browser]: number[], target: string) => ({
  measure,
  light: round(light!, 1),
  browser: round(browser!, 1),
  ratio: round(light! / browser!, 2),
  target,
});

/** How often each call was made. */
function callsOf({ http, ddp }: Summary): Record<string, number> {
  const calls = Object.entries({ ...ddp!.methods, ...ddp!.subscriptions }).map(([name, { calls }]) => [
    name,
    calls,
  ]);
  return Object.fromEntries([
    ...calls,
    ...Object.entries(http).map(([name, { requests }]) => [name, requests]),
  ]);
}

/** Both sides at the same time, since the machine's speed drifts. */
async function cost(options: Options) {
  const setup = setupOf({ users: '8', visits: '240', ...options });
  const outcomes = await Promise.all(
    SIDES.map((tool, side) => runTool(tool, { ...setup, meteorUrl: options.meteor?.[side] })),
  );
  const summaries = outcomes.map(summaryOf);
  const calls = summaries.map(callsOf);
  const differing = Object.keys({ ...calls[0], ...calls[1] }).filter(
    (name) => calls[0]![name] !== calls[1]![name],
  );
  const perVisit = (counts: (number | undefined)[]) => counts.map((count = 0) => count / setup.visits!);
  return [
    row(
      'CPU ms a visit',
      outcomes.map(({ cpuMsPerVisit }) => cpuMsPerVisit),
      'at most 1/3',
    ),
    row(
      'by generator.cpuMsPerVisit',
      summaries.map(({ generator }) => generator.cpuMsPerVisit!),
      'as above',
    ),
    row(
      "the server's CPU ms a visit",
      summaries.map(({ probes }) => probes.app!.cpuMsPerVisit!),
      '0.8 to 1.2',
    ),
    row(
      'calls a visit',
      perVisit(calls.map((counts) => Object.values(counts).reduce((a, b) => a + b))),
      'the same',
    ),
    ...differing.map((name) =>
      row(`of them ${name}`, perVisit(calls.map((counts) => counts[name])), 'the same'),
    ),
    ...(options.meteor
      ? []
      : [
          row(
            'Next, p50 ms',
            outcomes.map(({ medianMs }) => medianMs),
            `${setup.delayMs} + 25`,
          ),
        ]),
  ];
}

/** Meteor's survey has no planted delay, so the journey adds a button that calls the method `test.sleep`. */
async function timing({ meteor }: Options) {
  if (!meteor) return [];
  const button = `<button onclick="Meteor.call('test.sleep', ${DELAY_MS}, () => this.after('Woken'))">Sleep</button>`;
  const folder = new Project({
    'j.ts': journeyOf(`await page.goto('/');
      await page.getByText('Start survey').waitFor();
      await page.evaluate((html) => document.body.insertAdjacentHTML('beforeend', html), ${JSON.stringify(button)});
      await step('sleep', async () => { await page.getByText('Sleep').click(); await page.getByText('Woken').waitFor(); });`),
  });
  const summaries: Summary[] = [];
  for (const engine of ENGINES)
    summaries.push(
      (await folder.run('j.ts', '--url', meteor[0]!, '--engine', engine, '--visits', '20')).summary,
    );
  folder.remove();
  return [
    row(
      'the step, p95 ms',
      summaries.map(({ steps }) => steps.sleep!.response.p95!),
      `${DELAY_MS} + 25`,
    ),
    row(
      'the method, p95 ms',
      summaries.map(({ ddp }) => ddp!.methods['test.sleep']!.duration.p95!),
      `${DELAY_MS} + 25`,
    ),
  ];
}

/** One side at a time: processes that run together share memory. */
async function memory({ meteor }: Options) {
  const perUser = [];
  for (const tool of SIDES) {
    // Slow enough that all users are still there when the last has loaded its page.
    const crowd = (users: number) =>
      runTool(tool, {
        users,
        visits: users,
        thinkMs: meteor ? 3000 : 1200,
        withMemory: true,
        meteorUrl: meteor?.[0],
      });
    const [few, many] = [await crowd(FEW), await crowd(MANY)];
    perUser.push((many.peakPss - few.peakPss) / (MANY - FEW) / 1e6);
  }
  return [row('MB an extra user', perUser, 'at most 15')];
}

/**
 * Users at a human pace, with 4 s between actions, one side at a time. `--set light=N,N --set browser=N,N` gives the
 * sizes to try, from the smallest, until one is not valid.
 */
async function crowd(options: Options) {
  const most = [];
  for (const [side, engine] of ENGINES.entries()) {
    let valid = NaN;
    for (const users of setting(options, engine)?.split(',').map(Number) ?? []) {
      const setup = {
        users,
        thinkMs: 4000,
        delayMs: DELAY_MS,
        rampMs: 60_000,
        durationMs: 120_000,
        meteorUrl: options.meteor?.[0],
      };
      const outcome = await runTool(SIDES[side]!, setup);
      const { status, visits, steps, generator } = summaryOf(outcome);
      const facts = [
        `${visits.passed} of ${visits.started} passed, ${outcome.completed} stored`,
        `Next p95 ${steps.Next?.response.p95} ms`,
        `${generator.saturatedSeconds} s saturated`,
        `${Math.round(outcome.cpuMsPerVisit)} ms a visit`,
      ];
      console.log(`${users} ${engine} users: ${status}; ${facts.join('; ')}`);
      if (status !== 'passed') break;
      valid = users;
    }
    most.push(valid);
  }
  return most.every(Number.isNaN) ? [] : [row('users in a valid run', most, 'at least 2.5')];
}

export async function main(options: Options): Promise<void> {
  const rows = [];
  for (const part of [cost, timing, memory, crowd])
    if (part.name === (setting(options, 'part') ?? part.name)) rows.push(...(await part(options)));
  console.table(rows);
}

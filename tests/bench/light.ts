// Light users beside browsers, on the survey app or with `--meteor URL --meteor URL`. `--set part=NAME` runs one part.
import { setupOf } from './cost.ts';
import type { Options } from './main.ts';
import { busload, runTool, type Outcome } from './tools.ts';

const SIDES = [busload('--engine', 'light'), busload()];
const [FEW, MANY] = [4, 40];
const round = (value: number, digits = 0) => Number(value.toFixed(digits));
const row = (measure: string, [light, browser]: number[], target: string) => ({
  measure,
  light: round(light!, 1),
  browser: round(browser!, 1),
  ratio: round(light! / browser!, 2),
  target,
});

/** How often a visit makes each call. */
function callsOf({ stdout, completed }: Outcome): Record<string, number> {
  const { http, ddp } = JSON.parse(stdout);
  const calls = Object.entries<{ count: number }>({ ...http, ...ddp.methods, ...ddp.subscriptions });
  return Object.fromEntries(calls.map(([name, { count }]) => [name, round(count / completed, 2)]));
}

/** Both sides at the same time, since the machine's speed drifts. */
async function cost(options: Options) {
  const outcomes = await Promise.all(
    SIDES.map((tool, side) => runTool(tool, { ...setupOf(options), meteorUrl: options.meteor?.[side] })),
  );
  const each = (read: (outcome: Outcome) => number) => outcomes.map(read);
  return [
    row(
      'CPU ms a visit',
      each(({ cpuMsPerVisit }) => cpuMsPerVisit),
      'at most 0.33',
    ),
    row(
      'by generator.cpuMsPerVisit',
      each(({ stdout }) => JSON.parse(stdout).generator.cpuMsPerVisit),
      '',
    ),
    row(
      'Next, p50 ms',
      each(({ medianMs }) => medianMs),
      'within 25 of the delay',
    ),
  ];
}

/** One side at a time: processes that run together share memory. */
async function memory({ meteor }: Options) {
  const perUser = [];
  for (const tool of SIDES) {
    const crowd = (users: number) =>
      runTool(tool, {
        users,
        visits: users,
        thinkMs: meteor ? 4000 : 1500,
        withMemory: true,
        meteorUrl: meteor?.[0],
      });
    const [few, many] = [await crowd(FEW), await crowd(MANY)];
    perUser.push((many.peakPss - few.peakPss) / (MANY - FEW) / 1e6);
  }
  return [row('MB an extra user', perUser, 'at most 15')];
}

export async function main(options: Options): Promise<void> {
  const only = options.set?.find((setting) => setting.startsWith('part='))?.slice('part='.length);
  const rows = [];
  for (const part of [cost, memory])
    if (part.name === (only ?? part.name)) rows.push(...(await part(options)));
  console.table(rows);
}

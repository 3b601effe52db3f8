// Real one-minute --against runs on the survey app, beside a process that takes the CPU in random bursts.
// --set cases=same:10,slow:10,cpu:1,traffic:1  --set crowd=protocol|browser  --users N  --set together=1  --set from=0  --set keep=DIR
import { spawn } from 'node:child_process';
import { cpSync } from 'node:fs';

import { join } from 'node:path';
import { measureCells, measureLabel, preventsPass } from '../../runner/analysis/comparison/wording.ts';
import type { Summary } from '../../runner/core/summary.ts';
import { Project, ROOT, SURVEY } from '../support/cli.ts';
import { startFixture } from '../support/fixture.ts';
import type { Options } from './main.ts';

/** Spins for up to 2 s and rests for up to 2 s, and leaves with its parent. */
const NOISE = `process.on('disconnect', () => process.exit());
(function burst() {
  for (const until = Date.now() + 2000 * Math.random(); Date.now() < until; );
  setTimeout(burst, 2000 * Math.random());
})();`;

const CROWDS: Record<string, string[]> = {
  browser: [SURVEY, '--users', '4', '--ramp', '5s', '--think-scale', '0.1'],
  protocol: [join(ROOT, 'tests/gate/survey.ts'), '--users', '10', '--ramp', '2s', '--workers', '1'],
};

/** Both builds take this long over each step's method. */
const DELAY_MS = 100;
const METHODS = { start: 'responses.start', 'next page': 'answers.save', submit: 'responses.submit' };
type Step = keyof typeof METHODS;

function delays(slow?: Step, extraMs = 0): string[] {
  return Object.entries(METHODS).flatMap(([step, method]) => [
    '--delay',
    `${method}=${DELAY_MS + (step === slow ? extraMs : 0)}`,
  ]);
}

async function runPair(crowd: string[], newFlags: string[], duration: string, keep?: string) {
  const [old, fresh, folder] = [await startFixture(delays()), await startFixture(newFlags), new Project()];
  try {
    const flags = ['--url', fresh.url, '--against', old.url, '--duration', duration, '--out', 'out'];
    const { code, output } = await folder.cli('run', ...crowd, ...flags);
    if (!folder.has('out/summary.json')) throw new Error(output);
    if (keep) cpSync(join(folder.folder, 'out'), keep, { recursive: true });
    return { code, summary: folder.summary('out') };
  } finally {
    folder.remove();
    await Promise.all([old.stop(), fresh.stop()]);
  }
}

function describe({ comparison, visits, generator, probes }: Summary): string {
  const { verdict, measures } = comparison!;
  const moves = measures.flatMap(({ metric, statistic, change }) =>
    metric === 'step' && statistic === 'med' ? `${Math.round(100 * change!)}%` : [],
  );
  return [
    verdict,
    `${visits.passed} visits a side, cores ${Math.round(100 * (probes.app?.host?.busy?.mean ?? NaN))}% busy, saturated for ${generator.saturatedSeconds} s`,
    `the steps' medians moved by ${moves.join(', ')}`,
    ...measures
      .filter(preventsPass)
      .map((one) => `${measureLabel(one)} ${one.verdict} ${measureCells(one).change}`),
  ].join('; ');
}

export async function main({ set = [], users }: Options): Promise<void> {
  const given = new URLSearchParams(set.join('&'));
  const kindOfUser = given.get('crowd') ?? 'protocol';
  const crowd = [...CROWDS[kindOfUser]!, ...(users ? ['--users', users] : [])];
  const from = Number(given.get('from'));
  const cases = (given.get('cases') ?? 'same:10,slow:10,cpu:1,traffic:1').split(',').flatMap((one) => {
    const [kind, count] = one.split(':');
    return Array.from({ length: Number(count) }, (_, index) => ({ kind: kind!, round: from + index }));
  });
  // A protocol user's step is hardly more than its method's delay. A browser's is, so a quarter of it has to be measured.
  const isMeasured = kindOfUser === 'browser' && cases.some(({ kind }) => kind === 'slow');

  const noise = spawn(process.execPath, ['-e', NOISE], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  try {
    const usual = isMeasured ? (await runPair(crowd, delays(), '15s')).summary : undefined;
    const runCases = async (): Promise<void> => {
      for (let next; (next = cases.shift());) {
        const { kind, round } = next;
        const step = (Object.keys(METHODS) as Step[])[round % 3]!;
        const flags = {
          same: delays(),
          slow: delays(step, Math.round(0.25 * (usual?.steps[step]?.response.p50 ?? DELAY_MS))),
          cpu: [...delays(), '--cpu-after', 'answers.save=2'],
          traffic: [...delays(), '--copies', '2'],
        }[kind]!;
        const keep = given.has('keep') ? join(given.get('keep')!, `${kind}-${round}`) : undefined;
        const { code, summary } = await runPair(crowd, flags, '1m', keep);
        console.log(
          `${kind === 'slow' ? `slow "${step}"` : kind} ${round}: exit ${code}, ${describe(summary)}`,
        );
      }
    };
    await Promise.all(Array.from({ length: Number(given.get('together') ?? 1) }, runCases));
  } finally {
    noise.kill();
  }
}

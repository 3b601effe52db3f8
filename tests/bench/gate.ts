// Real one-minute --against runs on the survey app, beside a process that takes the CPU in random bursts.
// --set cases=same:10,slow:10,cpu:1,traffic:1  --set users=protocol|browser  --set from=0  --set keep=DIR
import { spawn } from 'node:child_process';
import { cpSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { measureLabel } from '../../runner/analysis/comparison/wording.ts';
import type { Summary } from '../../runner/model/summary.ts';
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
  browser: [SURVEY, '--users', '8', '--ramp', '5s', '--think-scale', '0.1'],
  protocol: [join(ROOT, 'tests/gate/survey.ts'), '--users', '20', '--ramp', '2s'],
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
  const noise = spawn(process.execPath, ['-e', NOISE], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  try {
    const flags = ['--url', fresh.url, '--against', old.url, '--duration', duration, '--out', 'out'];
    // The noise is there to saturate the cores now and then.
    const { code, output } = await folder.cli('run', ...crowd, ...flags, '--allow-saturation');
    if (!folder.has('out/summary.json')) throw new Error(output);
    if (keep) cpSync(join(folder.folder, 'out'), keep, { recursive: true });
    return { code, summary: folder.summary('out') };
  } finally {
    noise.kill();
    folder.remove();
    await Promise.all([old.stop(), fresh.stop()]);
  }
}

export async function main({ set = [] }: Options): Promise<void> {
  const given = new URLSearchParams(set.join('&'));
  const crowd = CROWDS[given.get('users') ?? 'protocol']!;
  const cases = (given.get('cases') ?? 'same:10,slow:10,cpu:1,traffic:1')
    .split(',')
    .map((one) => one.split(':'));
  const from = Number(given.get('from'));
  // A protocol user's step is hardly more than its method's delay. A browser's is, so a quarter of it has to be measured.
  const isBrowser = crowd === CROWDS.browser;
  let usual: Summary | undefined;
  for (const [kind, count] of cases) {
    for (let round = from; round < from + Number(count); round++) {
      const step = (Object.keys(METHODS) as Step[])[round % 3]!;
      if (kind === 'slow' && isBrowser) usual ??= (await runPair(crowd, delays(), '15s')).summary;
      const flags = {
        same: delays(),
        slow: delays(step, Math.round(0.25 * (usual?.steps[step]?.response.p50 ?? DELAY_MS))),
        cpu: [...delays(), '--cpu-after', 'answers.save=5'],
        traffic: [...delays(), '--copies', '2'],
      }[kind!]!;
      const keep = given.has('keep') ? join(given.get('keep')!, `${kind}-${round}`) : undefined;
      const { code, summary } = await runPair(crowd, flags, '1m', keep);
      if (kind === 'same' && isBrowser) usual = summary;
      const { verdict, measures } = summary.comparison!;
      const named = measures
        .filter((one) => one.verdict === 'regressed' || (one.verdict === 'inconclusive' && one.decides))
        .map((one) => `${measureLabel(one)} ${one.verdict} ${Math.round(100 * (one.change ?? 0))}%`);
      const title = kind === 'slow' ? `slow "${step}"` : kind;
      const facts = `${summary.visits.passed} visits a side, load ${loadavg()[0]!.toFixed(1)}`;
      console.log(`${title}: exit ${code}, ${verdict}; ${facts}; ${named.join('; ')}`);
    }
  }
}

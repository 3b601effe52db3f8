// Plays generated cases under Playwright's runner and under busload, and lists where they differ.
import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual, promisify, stripVTControlCharacters } from 'node:util';
import { findBrowser } from '../../../runner/chromium/find.ts';
import { Project, ROOT } from '../cli.ts';
import { startSite } from '../site.ts';
import { generate, type Action, type Case } from './generate.ts';

const BATCH = 210;
const STUCK_MS = 400;
/** On a busy machine, a call log may lack the lines for which the timeout left no time. Such cases are played again. */
const LONGER_STUCK_MS = [3000, 12_000];

const read = (name: string) => readFileSync(new URL(name, import.meta.url), 'utf8');

interface Outcome {
  value?: unknown;
  error?: string;
  /** What each event was, and where. */
  events: [string, string][];
  scrolled: string;
  values: string[];
  byPlaywright: boolean;
}

type Outcomes = Record<string, Outcome[]>;

export interface Difference {
  seed: string;
  target: Case['targets'][number];
  action: Action;
  playwright: unknown;
  busload: unknown;
}

export interface Setting {
  /** Of each runner. */
  users: number;
  /** Whether the two run side by side. */
  isTogether: boolean;
  flags?: string[];
  /** The folder of another build of busload. */
  root?: string;
}

async function playAll(
  runner: 'playwright' | 'busload',
  cases: Case[],
  stuckMs: number,
  setting: Setting,
): Promise<Outcomes> {
  const size = Math.min(BATCH, Math.ceil(cases.length / setting.users));
  const batches = Math.ceil(cases.length / size);
  const waiting = [...cases];
  const outcomes: Outcomes = {};
  const script = read('page.js');
  const site = await startSite({
    '/cases': (_, response) => response.end(JSON.stringify({ cases: waiting.splice(0, size), stuckMs })),
    '/outcomes': (request, response) =>
      void text(request).then((body) => response.end(void Object.assign(outcomes, JSON.parse(body)))),
    '*': ({ url }, response) => {
      const { targets } = generate(url!.split('/').at(-1)!);
      const body = `<body style="margin:0;height:3000px"><script>const TARGETS = ${JSON.stringify(targets)};${script}</script>`;
      response.setHeader('content-type', 'text/html').end(`<!doctype html>${body}`);
    },
  });
  const use = { baseURL: site.url, launchOptions: { executablePath: findBrowser() } };
  const project = new Project({
    'play.spec.mjs': read('play.spec.js'),
    'playwright.config.mjs': `export default ${JSON.stringify({ timeout: 0, use })}`,
  });
  symlinkSync(join(ROOT, 'node_modules'), join(project.folder, 'node_modules'));
  const users = String(Math.min(setting.users, batches));
  const argv = {
    // Each of Playwright's workers takes one repeat, and would be started anew for the next.
    playwright: [
      join(ROOT, 'node_modules/playwright/cli.js'),
      'test',
      '--workers',
      users,
      '--repeat-each',
      `${batches}`,
    ],
    busload: [
      ...[
        join(setting.root ?? ROOT, 'bin/busload.js'),
        'run',
        'play.spec.mjs',
        '--users',
        users,
        '--visits',
        `${batches}`,
      ],
      ...['--workers', '1', '--visit-timeout', '1h', '--allow-saturation', ...(setting.flags ?? [])],
    ],
  }[runner];
  try {
    const env = { ...process.env, TMPDIR: project.temp };
    const running = promisify(execFile)(process.execPath, argv, { cwd: project.folder, env, maxBuffer: 1e8 });
    const { stdout, stderr } = await running.catch((error) => error);
    if (Object.keys(outcomes).length < cases.length)
      throw new Error(`${runner} did not play every case:\n${stdout}${stderr}`);
    return outcomes;
  } finally {
    site.stop();
    project.remove();
  }
}

/** The distinct lines of a message, without what counts its retries. */
function linesOf(error = ''): string[] {
  const lines = stripVTControlCharacters(error)
    .split('\n')
    .map((line) => line.replace(/^\s*(- |\d+ × )?/, ''));
  return [...new Set(lines)].filter((line) => !/^(waiting \d+ms|retrying .*|)$/.test(line)).sort();
}

/** What must be the same whatever the machine's speed. */
function verdictOf(
  { value, error, events, scrolled, values }: Outcome,
  { isLoose }: Action,
  index: number,
): unknown {
  const kept = events
    .filter(([what]) => !isLoose || !what.startsWith('mousemove'))
    .map(([what, where]) => (isLoose ? what : `${what} at ${where}`));
  const failure = error && stripVTControlCharacters(error).split('\n')[0];
  return { value, failure, events: kept, values: values.slice(0, index + 1), scrolled: !isLoose && scrolled };
}

export async function compare(seeds: string[], setting: Setting) {
  const differences: Difference[] = [];
  const counts = { cases: seeds.length, actions: 0, failing: 0, byFastPath: 0, playedAgain: 0 };
  let cases = seeds.map(generate);
  for (const [round, stuckMs] of [STUCK_MS, ...LONGER_STUCK_MS].entries()) {
    if (cases.length === 0) break;
    const truth = playAll('playwright', cases, stuckMs, setting);
    if (!setting.isTogether) await truth;
    const [expected, found] = await Promise.all([truth, playAll('busload', cases, stuckMs, setting)]);
    const isLast = round === LONGER_STUCK_MS.length;
    cases = cases.filter(({ seed, actions, targets }) => {
      let isCutShort = false;
      for (const [index, action] of actions.entries()) {
        const [theirs, ours] = [expected[seed]![index]!, found[seed]![index]!];
        if (round === 0) {
          counts.actions++;
          counts.failing += Number(theirs.error !== undefined);
          counts.byFastPath += Number(theirs.byPlaywright && !ours.byPlaywright && ours.error === undefined);
        }
        const [playwright, busload] = [theirs, ours].map((one) => ({
          verdict: verdictOf(one, action, index),
          log: linesOf(one.error),
        }));
        if (isDeepStrictEqual(playwright, busload)) continue;
        // Only what two timeouts have cut off at different points gets another try.
        isCutShort = !isLast && action.isStuck && [theirs, ours].every(({ error }) => error !== undefined);
        if (!isCutShort) differences.push({ seed, target: targets[index]!, action, playwright, busload });
        break;
      }
      counts.playedAgain += Number(isCutShort && round === 0);
      return isCutShort;
    });
  }
  return { differences, counts };
}

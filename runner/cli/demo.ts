import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { Command } from 'commander';
import { ownGroup } from '../core/own-group.ts';
import { applyFlags, type Flags } from '../config/flags.ts';
import type { Settings } from '../config/settings.ts';
import { addRunFlags } from './flags.ts';
import { isAtTerminal, runInTerminal } from './run.ts';

const ROOT = dirname(createRequire(import.meta.url).resolve('busload/package.json'));

/** Saving answers is made costly, so that a crowd that two cores can send is enough to show on the server. */
const APP_FLAGS = ['--port', '0', '--cpu', 'answers.save=60'];

const DEMO: Settings = {
  entries: [{ journey: join(ROOT, 'journeys', 'survey.ts') }],
  load: { burst: 20, duration: '40s', front: '8s', tail: '16s' },
  thinkScale: 0.4,
  people: { speeds: 0.25 },
  thresholds: { 'step{name:next page}': 'p(95)<1000', 'cpu{probe:app}': 'avg<80' },
};

async function demo(flags: Flags): Promise<void> {
  // The app leaves by itself when this process does.
  const app = fork(join(ROOT, 'dist', 'fixtures', 'survey', 'server', 'main.js'), APP_FLAGS, {
    ...ownGroup(),
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  app.stderr?.pipe(process.stderr, { end: false });
  const exited = once(app, 'exit');
  try {
    const [line] = (await Promise.race([
      once(createInterface({ input: app.stdout ?? process.stdin }), 'line'),
      exited,
    ])) as unknown[];
    const url = /http:\S+/.exec(String(line))?.[0];
    if (!url) throw new Error('the survey app did not start');
    // Any load among the flags takes the place of the whole burst, its length included.
    const isOwnLoad = ['users', 'rate', 'burst', 'arrivals', 'duration'].some((key) => key in flags);
    const load = isOwnLoad ? { burst: DEMO.load?.burst } : DEMO.load;
    const settings = applyFlags({ ...DEMO, url, load, dashboard: !process.env.CI }, [], flags);
    await runInTerminal(settings, isAtTerminal());
  } finally {
    app.kill();
    await exited;
  }
}

export function demoCommand(): Command {
  const command = new Command('demo')
    .description('a burst against the bundled survey app, on the live dashboard')
    .addHelpText('after', '\nExample:\n  busload demo --burst 40 --duration 2m')
    .action(demo);
  addRunFlags(command)
    .options.find(({ long }) => long === '--config')
    ?.hideHelp();
  return command;
}

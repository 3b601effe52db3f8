// What a Socket.IO protocol visit costs beside a browser's. The sides run at the same time, each with its own server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { journeyOf, Project, ROOT } from '../support/cli.ts';
import type { Options } from './main.ts';
import { measure } from './measure.ts';

const BROWSER = journeyOf(`await step('open', async () => {
    await page.goto('/');
    await expect(page.getByText('The bus was clean')).toBeVisible();
  });
  for (const shown of ['The driver was friendly', 'Thank you']) {
    await think('300ms');
    await page.getByLabel('Agree', { exact: true }).check();
    await step('next', async () => {
      await page.getByRole('button', { name: 'Next' }).click();
      await expect(page.getByText(shown)).toBeVisible();
    });
  }`);

const protocolOf = (opening: string, options: string) => `import { protocolJourney } from 'busload';
export default protocolJourney('test', async ({ http, socketio, step, think, visit }) => {
  const socket = await step('open', async () => {
    ${opening}
    const socket = await socketio.connect('/', ${options});
    await socket.call('study:join', { pid: 'P' + visit.id });
    return socket;
  });
  for (const page of [0, 1]) {
    await think('300ms');
    await step('next', () => socket.call('answer:save', { page, rating: 'Agree' }));
  }
});`;

const JOURNEYS = {
  page: protocolOf("await http.page('/');", '{}'),
  socket: protocolOf('', '{}'),
  websocket: protocolOf('', "{ transports: ['websocket'] }"),
};

async function cpuMsPerVisit(journey: string, users: number, visits: number): Promise<number> {
  const app = spawn(process.execPath, [join(ROOT, 'tests/bench/peers/socketio-app.js')], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const project = new Project({ 'journey.ts': journey });
  try {
    const url = String((await once(app.stdout, 'data'))[0]).trim();
    const stats = async () => (await fetch(`${url}/stats`)).json();
    const load = ['--url', url, '--users', `${users}`, '--visits', `${visits}`, '--allow-saturation'];
    const argv = [process.execPath, join(ROOT, 'bin/busload.js'), 'run', 'journey.ts', ...load];
    const hasVisitor = async () => (await stats()).joined > 0;
    const { cpuMs, exitCode } = await measure({ argv, cwd: project.folder, env: {} }, hasVisitor);
    const { completed } = await stats();
    if (exitCode !== 0 || completed !== visits)
      throw new Error(`${completed} of ${visits} studies were completed`);
    return cpuMs / completed;
  } finally {
    app.kill();
    project.remove();
  }
}

/** `--tool page`, `socket` or `websocket` runs one pair. */
export async function main({ users = '100', visits = '6000', tool }: Options): Promise<void> {
  const rows = [];
  for (const [name, journey] of Object.entries(JOURNEYS).filter(([name]) => name === (tool ?? name))) {
    const [own, browser] = await Promise.all([
      cpuMsPerVisit(journey, Number(users), Number(visits)),
      cpuMsPerVisit(BROWSER, 1, 36),
    ]);
    rows.push({
      journey: name,
      'CPU ms a visit': Number(own.toFixed(2)),
      "a browser's": Math.round(browser),
      ratio: `1/${Math.round(browser / own)}`,
    });
  }
  console.table(rows);
}

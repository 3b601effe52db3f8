// Users who share a browser do not spoil each other's figures.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { fixture, project } from '../support/scratch.ts';

const mayRaisePriority =
  process.platform === 'linux' &&
  Number(spawnSync('nice', ['-n', '-1', 'nice']).stdout) < getPriority() &&
  spawnSync('setpriv', ['--bounding-set', '-sys_nice', 'true']).status === 0;

function threadsUnder(pid: number): { name: string; nice: number }[] {
  try {
    return readdirSync(`/proc/${pid}/task`).flatMap((thread) => {
      const read = (file: string) => readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8');
      const [, name, fields] = /\((.*)\) (.*)/.exec(read('stat'))!;
      const children = read('children').split(' ').filter(Boolean).map(Number);
      return [{ name: name!, nice: Number(fields!.split(' ')[16]) }, ...children.flatMap(threadsUnder)];
    });
  } catch {
    return [];
  }
}

test.runIf(mayRaisePriority)("under root, one user's drawing does not outrank another's answer", async () => {
  const app = await fixture();
  const body = `await page.goto('/'); await page.screenshot(); console.log('drawn'); await think('5m');`;
  const run = project({ 'j.ts': journeyOf(body) }).start(['run', 'j.ts', '--url', app.url]);
  await run.printed(/drawn/);
  let threads: ReturnType<typeof threadsUnder> = [];
  await expect
    .poll(() => (threads = threadsUnder(run.child.pid!)).map(({ name }) => name), { timeout: 20_000 })
    .toEqual(expect.arrayContaining(['Compositor', 'VizCompositorTh']));
  expect(threads.filter(({ nice }) => nice < getPriority())).toEqual([]);
  run.child.kill('SIGINT');
  expect((await run.ended).code).toBe(130);
});

test('of visits that are cut off together, none closes while another waits for an answer', async () => {
  const app = await fixture('--delay', 'responses.start=60000');
  const body = `
    await page.goto('/');
    if (visit.user === 1) await page.getByRole('button', { name: 'Start survey' }).click();
    else page.on('close', () => console.log('closed at', Date.now()));
    console.log('ready', visit.user);
    await think('5m');`;
  const folder = project({ 'j.ts': journeyOf(body) });
  const run = folder.start(['run', 'j.ts', '--url', app.url, '--users', '2', '--workers', '1', '--out', 'r']);
  await Promise.all([run.printed(/ready 1/), run.printed(/ready 2/)]);
  const cutAt = Date.now();
  run.child.kill('SIGINT');
  const [, closedAt] = await run.printed(/closed at (\d+)/);
  await run.ended;
  // The first visit stays for a second, in vain.
  expect(Number(closedAt) - cutAt).toBeGreaterThan(950);
  expect(folder.summary('r').visits).toMatchObject({ started: 2, interrupted: 2 });
  expect(folder.summary('r').ddp!.methods['responses.start']).toMatchObject({
    calls: 1,
    cancelled: 1,
    unanswered: 0,
  });
});

import { expect, test } from 'vitest';
import { aftermath } from '../support/aftermath.ts';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';

async function runBody(body: string, ...flags: string[]) {
  const folder = project({ 'j.ts': journeyOf(body) });
  const result = await folder.run('j.ts', '--url', (await site()).url, ...flags);
  await aftermath(folder, result);
  return result;
}

test("a worker is killed, and the other worker's results are kept", async () => {
  const { code, summary, stdout } = await runBody(
    `if (visit.id === 1) process.kill(process.pid, 'SIGKILL');`,
    ...['--users', '2', '--visits', '4', '--workers', '2'],
  );
  expect(code).toBe(3);
  expect(summary.visits).toMatchObject({ started: 4, passed: 3, interrupted: 1 });
  expect(stdout).toMatch(/Worker \d was killed by SIGKILL/);
});

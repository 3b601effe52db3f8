// Generated pages and actions under Playwright and under busload. Every outcome, event and call log must be the same.
import { spawn } from 'node:child_process';
import { compare } from '../support/differential/compare.ts';
import type { Options } from './main.ts';

/** `--hogs N` loads the machine: N processes spin, and the two runners run side by side. */
export async function main({
  cases = '5000',
  seed = 'a',
  users = '3',
  hogs = '0',
  root,
}: Options): Promise<void> {
  const spin = 'const parent = process.ppid; while (process.ppid === parent) for (let i = 0; i < 1e8; i++);';
  const spinning = Array.from({ length: Number(hogs) }, () => spawn(process.execPath, ['-e', spin]));
  try {
    const seeds = Array.from({ length: Number(cases) }, (_, index) => `${seed}-${index}`);
    const { differences, counts } = await compare(seeds, {
      users: Number(users),
      isTogether: spinning.length > 0,
      root,
    });
    for (const difference of differences) console.log(JSON.stringify(difference));
    console.table([{ ...counts, differences: differences.length }]);
    if (differences.length > 0) process.exitCode = 1;
  } finally {
    for (const hog of spinning) hog.kill();
  }
}

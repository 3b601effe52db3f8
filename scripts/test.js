// Runs every check and test. The tests that measure time run one after another and leave half of the machine idle,
// so what has no deadline runs meanwhile, in one process at a time and at the lowest priority.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const TIMED = ['vitest run --project alone', 'playwright test'];
const UNTIMED = ['node scripts/check.js', 'vitest run --project untimed --maxWorkers 1'];
/** These fill both cores, so they start when the rest have ended. */
const TOGETHER = ['vitest run --project together'];
const AT_LOWEST_PRIORITY = process.platform === 'win32' ? '' : 'nice -n 19 ';

/** @type {string[]} */
const results = [];

/**
 * @param {string} command
 * @param {boolean} isBackground If so, its output is printed in one piece when it ends.
 */
async function run(command, isBackground) {
  const startedAt = Date.now();
  const child = isBackground
    ? spawn(AT_LOWEST_PRIORITY + command, { shell: true })
    : spawn(command, { shell: true, stdio: 'inherit' });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (text) => (output += text));
  const [code] = await once(child, 'close');
  process.stdout.write(output);
  if (code !== 0) process.exitCode = 1;
  results.push(
    `${code === 0 ? 'passed' : 'FAILED'}  ${command} (${Math.round((Date.now() - startedAt) / 1000)} s)`,
  );
}

/**
 * @param {string[]} commands
 * @param {boolean} isBackground
 */
async function runInTurn(commands, isBackground = false) {
  for (const command of commands) await run(command, isBackground);
}

await Promise.all([runInTurn(TIMED), runInTurn(UNTIMED, true)]);
await runInTurn(TOGETHER);
console.log(`\n${results.join('\n')}`);

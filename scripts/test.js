// Runs every check and test. Most tests share the cores, and what has no deadline gets the CPU that they leave. The
// tests that measure time come last and have the machine to themselves, since busload notices any other load.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';

const TIMED = ['vitest run --project timed --project alone'];
// These flags take a quarter off the checks' CPU.
const CHECK = 'node --max-semi-space-size=128 --single-threaded-gc scripts/check.js';
const UNTIMED = [CHECK, 'vitest run --project untimed --maxWorkers 1'];

const TOGETHER = ['vitest run --project together', 'playwright test'];
const AT_LOWEST_PRIORITY = process.platform === 'win32' ? '' : 'nice -n 19 ';

/** @type {string[]} */
const results = [];
/** @type {string[]} */
const failedTests = [];

/**
 * Vitest's report of what failed. It is repeated last, since a CI may keep only the end of a log.
 * @param {string} output
 */
function failuresIn(output) {
  return /Failed (Tests|Suites) [^]{0,4000}/.exec(output)?.[0] ?? '';
}

/**
 * The names of the tests that failed, which go at the very end, since a report may be cut in the middle.
 * @param {string} output
 */
function failedTestsIn(output) {
  return stripVTControlCharacters(output).match(/^ FAIL .*/gm) ?? [];
}

/**
 * @param {string} command
 * @param {boolean} isBackground If so, its output is printed in one piece when it ends.
 */
async function run(command, isBackground) {
  const startedAt = Date.now();
  const child = isBackground
    ? spawn(AT_LOWEST_PRIORITY + command, { shell: true })
    : spawn(command, { shell: true, stdio: process.stdout.isTTY ? 'inherit' : 'pipe' });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on('data', (text) => (output += text));
    if (!isBackground) stream?.pipe(process.stdout, { end: false });
  }
  const [code] = await once(child, 'close');
  if (isBackground) process.stdout.write(output);
  if (code !== 0) {
    process.exitCode = 1;
    results.unshift(failuresIn(output));
    failedTests.push(...failedTestsIn(output));
  }
  results.push(
    `${code === 0 ? 'passed' : 'FAILED'}  ${command} (${Math.round((Date.now() - startedAt) / 1000)} s)`,
  );
}

/** @param {string[]} commands */
async function runInTurn(commands) {
  for (const command of commands) await run(command, false);
}

await Promise.all([runInTurn(TOGETHER), ...UNTIMED.map((command) => run(command, true))]);
await runInTurn(TIMED);
console.log(`\n${[...results, ...failedTests].join('\n')}`);

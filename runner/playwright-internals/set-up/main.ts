// The process in which Playwright's own runner does all that a config asks for around its tests.
import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../core/errors.ts';
import { OUTPUT_DIR_VARIABLE } from '../../core/suite.ts';
import { common, locationOfConfig, type ResolvedConfig } from '../loader.ts';
import { requireInternal } from '../test-runner.ts';
import { LOAD_PROJECT, readOrder, RELEASE_FILE, type ToSetUp } from './messages.ts';
import { report, state } from './reporter.ts';

/** How long the teardown gets when the coordinator has gone. */
const ORPHANED_MS = 60_000;

interface Runner {
  testRunner: { runAllTestsWithConfig(config: ResolvedConfig, options: object): Promise<string> };
}

const order = readOrder();

function stop(): void {
  if (state.isLoading && existsSync(order.folder)) writeFileSync(join(order.folder, RELEASE_FILE), '');
  // Playwright listens for it once it has begun, and then tears down what it has set up.
  else if (!state.isLoading && !process.emit('SIGINT')) process.exit(1);
}

async function run(): Promise<string> {
  const outputDir = join(order.folder, 'test-results');
  process.env[OUTPUT_DIR_VARIABLE] = outputDir;
  const reporter = [[fileURLToPath(new URL('reporter.js', import.meta.url))]];
  const overrides = { outputDir, reporter, globalTimeout: 0, maxFailures: 0, failOnFlakyTests: false };
  const config = await common().configLoader.loadConfig(locationOfConfig(order.config), overrides);
  Object.assign(config, { captureGitInfo: { commit: false, diff: false } });
  config.config.shard = null;
  const { testRunner } = requireInternal<Runner>('runner/index.js');
  return testRunner.runAllTestsWithConfig(config, { projectFilter: [LOAD_PROJECT] });
}

subscribe('child_process', (message) => {
  const { process: child } = message as { process: ChildProcess };
  child.once('spawn', () => report({ type: 'child', pid: child.pid ?? 0, isRunning: true }));
  child.once('close', () => report({ type: 'child', pid: child.pid ?? 0, isRunning: false }));
});
// On exit, Playwright ends the servers and the browsers that it has started.
process.on('message', (message: ToSetUp) => (message === 'stop' ? stop() : process.exit(1)));
process.on('disconnect', () => {
  stop();
  setTimeout(() => process.exit(1), ORPHANED_MS);
});
const status = await run().catch((error: unknown) => report({ type: 'error', message: messageOf(error) }));
// The messages before this one must have left.
const exit = (): never => process.exit(status === 'passed' ? 0 : 1);
if (process.connected) process.send?.({ type: 'output', text: '' }, exit);
else exit();

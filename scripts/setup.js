// Gets a checkout ready to run: packages, a build, a browser, and with --light Lightpanda. Needs nothing but Node and npm.
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/**
 * When a file, or anything in a folder, last changed; 0 if it is missing.
 * @param {string} path
 * @returns {number}
 */
function changedAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(path).map((name) => changedAt(join(path, name))));
}

/** @param {string} command */
function run(command) {
  const { status } = spawnSync(command, { shell: true, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing packages…');
  run('npm ci --include=dev --ignore-scripts');
}
const sources = ['runner', 'dashboard', 'fixtures', 'scripts', 'package-lock.json'];
if (changedAt('dist/.built') < Math.max(...sources.map(changedAt))) {
  console.error('Building…');
  run('node scripts/build.js');
}
run(`node bin/busload.js doctor --install${process.argv.includes('--light') ? '' : ' --no-light'}`);

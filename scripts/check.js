// The format, the linter, the types and the import rules. The linter takes as long as the rest, so it runs beside them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** @param {string} command */
async function run(command) {
  const [code] = await once(spawn(command, { shell: true, stdio: 'inherit' }), 'exit');
  if (code !== 0) process.exitCode = 1;
}

await Promise.all([
  run('eslint .'),
  run('prettier --check --log-level warn . && tsc --noEmit && depcruise runner dashboard fixtures journeys'),
]);

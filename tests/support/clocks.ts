import { spawn } from 'node:child_process';
import { once } from 'node:events';

/**
 * The environment of a machine whose clock is 30 s ahead, for Node and its browsers alike. The faketime command only
 * lends it: as a parent it would not pass a kill on. It removes its shared memory when its input ends.
 */
export async function ahead(onTestFinished) {
  const lender = spawn('faketime', [
    '-m',
    '--exclude-monotonic',
    '-f',
    '+30',
    'sh',
    '-c',
    'env | grep -i faketime; cat',
  ]);
  onTestFinished(() => void lender.stdin.end());
  const [env] = await once(lender.stdout.setEncoding('utf8'), 'data');
  const pairs = [...env.matchAll(/^(LD_PRELOAD|FAKETIME\w*)=(.*)/gm)].map((match) => match.slice(1));
  return { ...Object.fromEntries(pairs), FAKETIME_FORCE_MONOTONIC_FIX: '0' };
}

// Where it may, as under root, Chromium gives the threads that draw six times the CPU of those that carry a page's
// messages and run its scripts. With many pages, answers then wait behind other users' frames, and the app is blamed.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const CAP_SYS_NICE = 1n << 23n;
const WITHOUT_THE_RIGHT = ['--bounding-set', '-sys_nice', '--inh-caps', '-sys_nice', '--'];

let canDropTheRight: boolean | undefined;

function mayRaisePriority(): boolean {
  try {
    const [, capabilities] = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
    return (BigInt(`0x${capabilities}`) & CAP_SYS_NICE) !== 0n;
  } catch {
    // This is not Linux.
    return false;
  }
}

/** The command, such that nothing that it starts can raise its own priority. Unchanged without util-linux's `setpriv`. */
export function atOnePriority(program: string, args: string[]): [program: string, args: string[]] {
  canDropTheRight ??= mayRaisePriority() && spawnSync('setpriv', [...WITHOUT_THE_RIGHT, 'true']).status === 0;
  return canDropTheRight ? ['setpriv', [...WITHOUT_THE_RIGHT, program, ...args]] : [program, args];
}

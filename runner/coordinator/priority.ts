// Keeps all of a browser's threads at one priority.
// Where it has the right to, as under root, Chromium gives the threads that draw six times the CPU of those that carry a page's
// messages and run its scripts. With many pages, answers then wait behind other users' frames, and the app is blamed.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const CAP_SYS_NICE = 1n << 23n;
const DROP_SYS_NICE = ['--bounding-set', '-sys_nice', '--inh-caps', '-sys_nice', '--'];

let canDropSysNice: boolean | undefined;

function mayRaisePriority(): boolean {
  try {
    const [, capabilities] = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
    return (BigInt(`0x${capabilities}`) & CAP_SYS_NICE) !== 0n;
  } catch {
    // This is not Linux.
    return false;
  }
}

/** Wraps a command so that nothing it starts can raise its own priority. It needs util-linux's `setpriv` for that. */
export function atOnePriority(program: string, args: string[]): [program: string, args: string[]] {
  canDropSysNice ??= mayRaisePriority() && spawnSync('setpriv', [...DROP_SYS_NICE, 'true']).status === 0;
  return canDropSysNice ? ['setpriv', [...DROP_SYS_NICE, program, ...args]] : [program, args];
}

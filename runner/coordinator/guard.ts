// What must happen even if this process is killed outright. A shell waits on a pipe from it, which then closes.
import { spawn } from 'node:child_process';

/** Returns the way to call it off. */
function guard(script: string, argument: string): () => void {
  if (process.platform === 'win32') return () => undefined;
  const shell = spawn('sh', ['-c', `read _; ${script}`, argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  }).on('error', () => undefined);
  return () => void (shell.pid && shell.kill());
}

const KILL_IN_5_S = 'for _ in 1 2 3 4 5; do sleep 1; kill -s 0 -- "-$0" || exit; done; kill -s KILL -- "-$0"';

/** Ends the group that `pid` leads. One that `notices` by itself is not asked to, and only killed if it stays. */
export function guardGroup(pid: number, { notices = false } = {}): () => void {
  if (!(pid > 1)) return () => undefined;
  return guard(notices ? KILL_IN_5_S : `kill -s TERM -- "-$0"; ${KILL_IN_5_S}`, String(pid));
}

/** Removes a temporary folder, once those who write to it have had their time to go. */
export function guardFolder(folder: string): () => void {
  return guard('for _ in 1 2 3 4 5 6 7; do sleep 1; [ -d "$0" ] || exit; done; rm -rf -- "$0"', folder);
}

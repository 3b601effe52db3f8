// Cleanup that happens even if this process is killed outright: a detached shell waits on a pipe from this process,
// and runs its script when the pipe closes.
import { spawn } from 'node:child_process';

/** Returns a function that cancels the cleanup. */
function onProcessDeath(script: string, argument: string): () => void {
  if (process.platform === 'win32') return () => undefined;
  const shell = spawn('sh', ['-c', `read _; ${script}`, argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  }).on('error', () => undefined);
  return () => {
    if (shell.pid) shell.kill();
  };
}

const KILL_IN_5_S = 'for _ in 1 2 3 4 5; do sleep 1; kill -s 0 -- "-$0" || exit; done; kill -s KILL -- "-$0"';

/** Ends the process group that `pid` leads. A group that `exitsByItself` gets no SIGTERM, only SIGKILL if it stays. */
export function guardGroup(pid: number, { exitsByItself = false } = {}): () => void {
  if (!(pid > 1)) return () => undefined;
  return onProcessDeath(exitsByItself ? KILL_IN_5_S : `kill -s TERM -- "-$0"; ${KILL_IN_5_S}`, String(pid));
}

/** Removes a temporary folder, once the processes that write to it have had time to end. */
export function guardFolder(folder: string): () => void {
  return onProcessDeath(
    'for _ in 1 2 3 4 5 6 7; do sleep 1; [ -d "$0" ] || exit; done; rm -rf -- "$0"',
    folder,
  );
}

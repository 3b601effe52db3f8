// Forks a worker process on this machine, and makes sure that it and its browsers end.
import { fork, spawnSync, type ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { MAX_HEADER_BYTES } from '../core/header-limit.ts';
import { ownGroup } from '../core/own-group.ts';
import type { FromWorker, ToWorker, Transport } from '../core/messages.ts';
import { monotonicMs } from '../core/clock.ts';
import { batchingSender } from '../core/outbox.ts';
import { guardGroup } from './cleanup-guard.ts';
import { CrashOutput } from './crash-output.ts';
import { atOnePriority } from './priority.ts';

const HALT_MS = 2000;
const NODE_FLAGS = [
  '--trace-sigint',
  // worker/heap.ts decides when the young generation may grow.
  '--min-semi-space-size=16',
  '--max-semi-space-size=128',
  // For every request that Node makes for a user: a protocol user's, a light user's sockets, and `page.request`.
  `--max-http-header-size=${MAX_HEADER_BYTES}`,
];

export interface WorkerLink extends Transport<FromWorker, ToWorker> {
  pid: number;
  kill(): void;
  /** Ends a worker that is stuck. Resolves to where in the user's code that was, if Node could tell. */
  halt(): Promise<string | null>;
}

/** Ends a process that was started as the leader of a group, with all that it started. */
export function killGroup(pid: number, signal: NodeJS.Signals = 'SIGKILL'): void {
  if (!(pid > 1)) return;
  if (process.platform === 'win32') spawnSync('taskkill', ['/pid', String(pid), '/T', '/F']);
  else {
    try {
      process.kill(-pid, signal);
    } catch {
      // It has ended by itself.
    }
  }
}

/** As `killGroup`, also for a child that may have exited. Windows then has no group left, and reuses the pid at once. */
export function killGroupOf(child: ChildProcess, signal?: NodeJS.Signals): void {
  const hasExited = child.exitCode !== null || child.signalCode !== null;
  if (!hasExited || process.platform !== 'win32') killGroup(child.pid ?? 0, signal);
}

/** `print` gets each line that the journeys print. */
export function forkWorker(print: (line: string) => void): WorkerLink {
  const [execPath, execArgv] = atOnePriority(process.execPath, NODE_FLAGS);
  const child = fork(fileURLToPath(new URL('../worker/main.js', import.meta.url)), {
    // In a group of its own, so that Ctrl-C reaches only the coordinator, which then stops it in order.
    ...ownGroup(),
    execPath,
    execArgv,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const crashOutput = new CrashOutput();
  if (child.stdout) createInterface(child.stdout).on('line', print);
  if (child.stderr)
    createInterface(child.stderr).on('line', (line) => {
      if (!crashOutput.take(line)) print(line);
    });
  const browsers = new Set<number>();
  const onMessage = (listener: (message: FromWorker) => void): void => {
    // busload sends lists. Anything else is from a journey's own `process.send`.
    child.on(
      'message',
      (messages) => Array.isArray(messages) && messages.forEach((one: FromWorker) => listener(one)),
    );
  };
  onMessage((message) => {
    if (message.type !== 'browser') return;
    if (message.running) browsers.add(message.pid);
    else browsers.delete(message.pid);
  });
  const pid = child.pid ?? 0;
  // A journey that never yields keeps its worker from noticing that the coordinator has gone.
  child.once('exit', guardGroup(pid, { exitsByItself: true }));
  const ended = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(`could not start: ${error.message}`));
    // What a journey has started may hold the worker's output open, so that `close` would never come.
    child.once('exit', () => {
      killGroupOf(child);
      for (const browser of browsers) killGroup(browser);
    });
    child.once('exit', (code, signal) => {
      const report = (): void => resolve(crashOutput.reason(code, signal));
      child.once('close', report);
      setTimeout(report, 500).unref();
    });
  });
  const send = batchingSender<ToWorker>(
    (messages) => child.connected && child.send(messages, () => undefined),
    queueMicrotask,
  );
  return {
    pid,
    send: (message) =>
      send(
        message.type === 'start'
          ? { ...message, monotonicMs: monotonicMs() + message.epochMs - Date.now() }
          : message,
      ),
    onMessage,
    onClose: (listener) => void ended.then(listener),
    kill: () => child.kill('SIGKILL'),
    async halt() {
      // With --trace-sigint, Node prints the stack before it exits.
      child.kill('SIGINT');
      const force = setTimeout(() => child.kill('SIGKILL'), HALT_MS);
      await ended;
      clearTimeout(force);
      return crashOutput.location;
    },
  };
}

// The app under test: starting it, if the config says how, and making sure that it can be reached.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { withoutUrlCredentials } from '../core/url-credentials.ts';
import { MAX_HEADER_BYTES } from '../core/header-limit.ts';
import { ownGroup } from '../core/own-group.ts';
import { UsageError } from '../core/errors.ts';
import type { ServerSpec } from '../core/job.ts';
import { shortageOf } from '../core/shortage.ts';
import { formatDuration } from '../core/format.ts';
import { publicUrl } from '../storage/record.ts';
import { guardGroup } from './cleanup-guard.ts';
import { killGroupOf } from './local-worker.ts';

const CONNECT_MS = 10_000;
const STOP_MS = 5000;
const KEPT_OUTPUT = 2000;
export const NOT_LISTENING = 'nothing is listening there';

/** Why a connection to the URL fails, if it does. No request is sent, so the app counts only the load's requests. */
export async function whyUnreachable(url: string): Promise<string | undefined> {
  const { hostname, port, protocol } = new URL(url);
  // Chromium takes every name under .localhost for loopback, which the system's resolver may not.
  const host = hostname.endsWith('.localhost') ? 'localhost' : hostname.replace(/[[\]]/g, '');
  const socket = connect({
    host,
    port: Number(port || (protocol === 'https:' ? 443 : 80)),
    autoSelectFamily: true,
  });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MS) });
    return undefined;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const known = {
      ECONNREFUSED: NOT_LISTENING,
      ENOTFOUND: 'no such host',
      ABORT_ERR: 'it did not answer',
    };
    return known[code as keyof typeof known] ?? message;
  } finally {
    socket.destroy();
  }
}

export async function checkReachable(url: string): Promise<void> {
  const problem = await whyUnreachable(url);
  if (!problem) return;
  throw new UsageError(
    `cannot reach ${publicUrl(url)}: ${problem}`,
    'start the app, correct --url, or let the config\'s "server" start it',
  );
}

/** Whether the app answers HTTP. A proxy such as Meteor's listens long before the app behind it is ready. */
export async function answers(url: string): Promise<boolean> {
  const request = url.startsWith('https:') ? (await import('node:https')).request : httpRequest;
  return new Promise((resolve) => {
    const options = {
      method: 'HEAD',
      rejectUnauthorized: false,
      agent: false,
      maxHeaderSize: MAX_HEADER_BYTES,
      signal: AbortSignal.timeout(CONNECT_MS),
    };
    // A 401 is an answer too, and Node throws on a password with a stray `%`.
    request(withoutUrlCredentials(url), options, (response) =>
      resolve((response.resume().statusCode ?? 502) < 502),
    )
      .on('error', () => resolve(false))
      .end();
  });
}

async function whyNotStarted(child: ChildProcess): Promise<never> {
  const [error] = (await once(child, 'error')) as [Error];
  if (shortageOf(error)) throw error;
  throw new UsageError(`the server command could not start: ${error.message}`, 'check server.cwd');
}

function groupIsAlive(pid: number): boolean {
  try {
    return process.kill(process.platform === 'win32' ? pid : -pid, 0);
  } catch {
    return false;
  }
}

/**
 * Starts the app and resolves to its pid once it answers, or to undefined if a running app is reused. The function that
 * stops the app goes to `defer` before anything can fail.
 */
export async function startServer(
  server: ServerSpec,
  url: string,
  defer: (undo: () => Promise<void>) => void,
  signal: AbortSignal,
): Promise<number | undefined> {
  if (!(await whyUnreachable(url))) {
    if (server.reuse) return undefined;
    throw new UsageError(
      `something already listens at ${publicUrl(url)}, so the test would not be of the app that "server" starts`,
      'stop it, or set server.reuseExistingServer',
    );
  }
  const child = spawn(server.command, {
    shell: true,
    cwd: server.cwd,
    env: { ...process.env, ...server.env },
    ...ownGroup(),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  // A child that did not start has no pid and no streams, and emits the reason as an error.
  const pid = child.pid ?? (await whyNotStarted(child));
  let output = '';
  let failure: string | undefined;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-KEPT_OUTPUT)));
  }

  child.once('close', (code, by) => (failure ??= `ended (${by ?? `code ${code}`}) before the app answered`));
  const kill = (): void => killGroupOf(child);
  process.once('exit', kill);
  const unguard = guardGroup(pid);
  defer(async () => {
    killGroupOf(child, 'SIGTERM');
    for (const end = performance.now() + STOP_MS; groupIsAlive(pid) && performance.now() < end;)
      await sleep(25);
    kill();
    process.off('exit', kill);
    unguard();
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
  });

  const deadline = performance.now() + server.timeoutMs;
  while (!signal.aborted && !(await answers(url))) {
    if (performance.now() > deadline)
      failure ??= `did not answer at ${publicUrl(url)} within ${formatDuration(server.timeoutMs)}`;
    if (failure) {
      const lastLines = output.trim().split('\n').slice(-8).join('\n');
      throw new UsageError(
        `the server command ${failure}`,
        lastLines ? `it printed:\n${lastLines}` : 'check server.command, url and server.timeout',
      );
    }
    await sleep(100);
  }
  return pid;
}

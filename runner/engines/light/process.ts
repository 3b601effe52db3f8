// One Lightpanda, for one visit. A process shares its HTTP cache among all its pages, so visits cannot share one.
import { spawn } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { LIGHTPANDA_ENV } from '../../lightpanda/find.ts';
import { CdpConnection } from './cdp.ts';
import type { LightOptions } from './options.ts';

export interface Lightpanda {
  cdp: CdpConnection;
  /** Ends it, and removes its files. */
  close(): Promise<void>;
}

export interface ProcessReports {
  /** It has ended, and was not told to. */
  died(): void;
  /** A page or a worker has opened a WebSocket. */
  socketOpened(): void;
}

const FLAGS = [
  // A journey's timeouts decide how long a server or a script may take.
  ...['--http-timeout', '0', '--http-connect-timeout', '0', '--watchdog-ms', '0'],
  // Chromium opens six connections to a host, beside its WebSockets. Here those count too.
  ...['--http-max-host-open', '8', '--ws-max-concurrent', '64'],
  ...['--cdp-max-message-size', String(2 ** 26), '--disable-metrics'],
  ...[
    '--log-level',
    'info',
    '--log-filter',
    '-all',
    '--log-filter',
    '+note',
    '--log-filter',
    '+websocket',
    '--log-filter',
    '+app',
  ],
];

function flagsOf({ use, runsWorkers }: LightOptions): string[] {
  const resources = ['iframe', 'image', 'stylesheet', ...(runsWorkers ? ['worker'] : [])];
  return [
    ...resources.flatMap((name) => ['--load-resources', name]),
    ...(use.locale ? ['--locale', use.locale] : []),
    ...(use.timezoneId ? ['--timezone', use.timezoneId] : []),
    ...(use.ignoreHTTPSErrors ? ['--insecure-disable-tls-host-verification'] : []),
  ];
}

/** The process joins the worker's group, so whatever ends a worker ends it too. */
export async function launchLightpanda(
  path: string,
  tempDir: string,
  options: LightOptions,
  reports: ProcessReports,
): Promise<Lightpanda> {
  const folder = await mkdtemp(join(tempDir, 'l'));
  const socketPath = join(folder, 'cdp');
  const child = spawn(
    path,
    ['serve', '--unix-socket', socketPath, '--http-cache-dir', folder, ...FLAGS, ...flagsOf(options)],
    {
      // None of this process's variables: they may hold secrets, or name a proxy.
      env: { ...LIGHTPANDA_ENV, HOME: folder, TZ: process.env.TZ },
      stdio: ['ignore', 'ignore', 'pipe'],
    },
  );
  let lastLine = '';
  let isClosing = false;
  const ended = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(error.message));
    child.once('close', (code, signal) => resolve(lastLine || `it ended with ${signal ?? code}`));
  });
  const close = async (): Promise<void> => {
    isClosing = true;
    child.kill('SIGKILL');
    await ended;
    await rm(folder, { recursive: true, force: true });
  };
  try {
    await new Promise<void>((resolve, reject) => {
      void ended.then((reason) => reject(new Error(reason)));
      createInterface(child.stderr).on('line', (line) => {
        lastLine = line;
        if (line.includes('$msg="server running"')) resolve();
        else if (line.includes('$scope=websocket $level=info $msg="connected"')) reports.socketOpened();
      });
    });
    const cdp = await CdpConnection.open(socketPath, () => {
      if (!isClosing) reports.died();
    });
    return { cdp, close };
  } catch (error) {
    await close();
    throw error;
  }
}

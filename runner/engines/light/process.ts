// One Lightpanda process. It shares its HTTP cache among all its pages, so it serves one visit at a time.
import { spawn, type ChildProcess } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { LIGHTPANDA_ENV } from '../../lightpanda/find.ts';
import type { NetworkProxy, ProxyPort } from '../network/proxy.ts';
import type { LightOptions } from './options.ts';

const FLAGS = [
  // A journey's timeouts decide how long a server or a script may take.
  '--http-timeout 0 --http-connect-timeout 0 --watchdog-ms 0',
  // Chromium opens six connections to a host, beside its WebSockets. Here those count too.
  '--http-max-host-open 8 --ws-max-concurrent 64',
  `--cdp-max-message-size ${2 ** 26} --disable-metrics`,
  '--log-level info --log-filter -all --log-filter +note --log-filter +websocket --log-filter +app',
].flatMap((line) => line.split(' '));
/** Together these save about an eighth of the engine's CPU on Meteor. */
const V8_FLAGS = [
  // No threads of V8's own for each user, and no garbage collections but those that are needed.
  '--single-threaded --no-memory-reducer --no-incremental-marking',
  // A visit is short and keeps no compiled code, so only a function that is very hot repays optimizing.
  '--invocation-count-for-feedback-allocation=64 --invocation-count-for-maglev=8000 --invocation-count-for-turbofan=60000',
].join(' ');

function flagsOf({ use, runsWorkers }: LightOptions): string[] {
  const resources = ['iframe', 'image', 'stylesheet', ...(runsWorkers ? ['worker'] : [])];
  return [
    ...FLAGS,
    ...['--v8-flags-unsafe', V8_FLAGS],
    ...resources.flatMap((name) => ['--load-resources', name]),
    ...(use.locale ? ['--locale', use.locale] : []),
    ...(use.timezoneId ? ['--timezone', use.timezoneId] : []),
    ...(use.ignoreHTTPSErrors ? ['--insecure-disable-tls-host-verification'] : []),
  ];
}

export class Lightpanda {
  /** How many WebSockets its pages and workers have opened. */
  sockets = 0;
  visits = 0;
  readonly socketPath: string;
  /** Resolves when it has ended: to the last that it said, or to how it ended. */
  readonly ended: Promise<string>;
  private readonly child: ChildProcess;
  private readonly ready: Promise<void>;

  private constructor(
    program: string,
    private readonly folder: string,
    readonly options: LightOptions,
    readonly proxyPort: ProxyPort | undefined,
    usesHttp2: boolean,
  ) {
    this.socketPath = join(folder, 'cdp');
    const args = ['serve', '--unix-socket', this.socketPath, '--http-cache-dir', folder, ...flagsOf(options)];
    if (!usesHttp2) args.push('--http-version', '1.1');
    if (proxyPort) args.push('--http-proxy', `socks5h://127.0.0.1:${proxyPort.port}`);
    // It joins the worker's process group, so whatever ends a worker ends it too.
    const child = spawn(program, args, {
      // None of this process's variables: they may hold secrets, or name a proxy.
      env: { ...LIGHTPANDA_ENV, HOME: folder, TZ: process.env.TZ },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.child = child;
    let lastLine = '';
    this.ended = new Promise((resolve) => {
      child.once('error', (error) => resolve(error.message));
      child.once('close', (code, signal) => resolve(lastLine || `it ended with ${signal ?? code}`));
    });
    this.ready = new Promise((resolve, reject) => {
      void this.ended.then((reason) => reject(new Error(reason)));
      if (!child.stderr) return;
      createInterface(child.stderr).on('line', (line) => {
        lastLine = line;
        if (line.includes('$msg="server running"')) resolve();
        else if (line.includes('$scope=websocket $level=info $msg="connected"')) this.sockets++;
      });
    });
  }

  static async launch(
    program: string,
    tempDir: string,
    options: LightOptions,
    proxy: NetworkProxy | undefined,
    usesHttp2: boolean,
  ): Promise<Lightpanda> {
    const folder = await mkdtemp(join(tempDir, 'l'));
    const proxyPort = await proxy?.open({});
    proxyPort?.slowTo(options.network);
    const lightpanda = new Lightpanda(program, folder, options, proxyPort, usesHttp2);
    void lightpanda.ended.then(() => proxyPort?.close());
    await lightpanda.ready;
    return lightpanda;
  }

  /** Ends it, and removes its files. */
  async close(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.ended;
    await rm(this.folder, { recursive: true, force: true });
  }
}

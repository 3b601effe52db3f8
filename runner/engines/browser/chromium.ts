// Launches a worker's Chromium, with the flags that make it cheaper and that block hosts.
import { mkdtempSync, statfsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright';
import { playwrightTest } from '../../playwright-internals/test-runner.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { WorkerSetup } from '../../core/messages.ts';
import { endpointsOf, PANEL_HOSTS } from '../../core/hosts.ts';
import type { Hosts } from '../../core/plan.ts';
import { needsProxy } from '../network/proxy.ts';
import { defaultFlags } from '../../playwright-internals/server/hooks.ts';

export interface Chromium {
  browser: Browser;
  pid: number;
  /** The blank page that a browser starts with. */
  firstPage: Page;
  ping(): Promise<unknown>;
  /** Ends it at once, with all its processes. */
  kill(): void;
  close(): Promise<void>;
}

/**
 * Savings that a page cannot see: no processes of their own for the GPU and the network, a frame that is kept from a
 * page's blank first document to the app's, and no extra garbage collections while a user thinks. Chromium reads only
 * the last list of features, so Playwright's own are repeated.
 */
export async function economyFlags(browserPath: string): Promise<string[]> {
  const defaults = await defaultFlags(playwrightTest().chromium);
  const extended = (flag: string, feature: string): string[] =>
    defaults.filter((given) => given.startsWith(flag)).map((given) => `${given},${feature}`);
  // Measured, and known to be safe, only here.
  if (process.platform !== 'linux' || !/headless.shell/.test(browserPath)) return [];
  return [
    '--in-process-gpu',
    '--js-flags=--no-memory-reducer --no-memory-reducer-for-small-heaps',
    ...extended('--enable-features=', 'NetworkServiceInProcess2'),
    ...extended('--disable-features=', 'RenderDocument'),
  ];
}

/** Blocks by failing the name's look-up. That also stops WebSockets and workers, and unlike `route()` keeps the cache on. */
export function blockingFlags({ block, allow, replaced = [] }: Hosts, hasProxy = false): string[] {
  const spellings = (hosts: string[]): string[] =>
    hosts.map((host) => host.replace(/[[\]]/g, '')).flatMap((host) => [host, `${host}.`]);
  const rules = allow
    ? ['MAP * ~NOTFOUND', ...spellings(allow).map((host) => `EXCLUDE ${host}`)]
    : spellings([...PANEL_HOSTS, ...block]).map((host) => `MAP ${host} ~NOTFOUND`);
  rules.unshift(...replaced.flatMap(endpointsOf).map((endpoint) => `MAP ${endpoint} ~NOTFOUND`));
  // busload's own proxy must be within reach, and does the blocking itself.
  if (hasProxy) rules.push('EXCLUDE 127.0.0.1');
  // A proxy from the environment or the desktop would look names up itself, and be measured as a part of the app.
  return [`--host-resolver-rules=${rules.join(', ')}`, '--proxy-server=direct://'];
}

function hasRoomInSharedMemory(): boolean {
  try {
    const { bavail, bsize } = statfsSync('/dev/shm');
    return bavail * bsize > 2e9;
  } catch {
    return false;
  }
}

/** Playwright makes the browser the leader of a group, except on Windows, where its processes follow it. */
function kill(pid: number): void {
  for (const target of pid > 1 ? [-pid, pid] : []) {
    try {
      process.kill(target, 'SIGKILL');
      return;
    } catch {
      // There is no such group, or it has ended.
    }
  }
}

/** Starts a browser that keeps all its files under the run's temporary folder, where the coordinator can find them. */
async function launchOnce({ browserPath, tempDir, plan }: WorkerSetup): Promise<Chromium> {
  const folder = mkdtempSync(join(tempDir, 'b'));
  try {
    const context = await playwrightTest().chromium.launchPersistentContext(join(folder, 'profile'), {
      executablePath: browserPath,
      headless: !plan.headed,
      artifactsDir: join(folder, 'files'),
      env: { ...process.env, TMPDIR: folder },
      args: [
        '--disable-quic',
        ...(await economyFlags(browserPath)),
        ...blockingFlags(plan.hosts, needsProxy(plan)),
      ],
      // Playwright assumes a container's tiny /dev/shm, and has shared memory put on disk instead.
      ignoreDefaultArgs: hasRoomInSharedMemory() ? ['--disable-dev-shm-usage'] : [],
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
    const browser = context.browser() as Browser;
    const cdp = await browser.newBrowserCDPSession();
    const { processInfo } = await cdp.send('SystemInfo.getProcessInfo');
    const pid = processInfo.find(({ type }) => type === 'browser')?.id ?? 0;
    return {
      browser,
      pid,
      firstPage: context.pages()[0] ?? (await context.newPage()),
      ping: () => cdp.send('Browser.getVersion'),
      kill: () => kill(pid),
      async close() {
        await browser.close();
        await rm(folder, { recursive: true, force: true, maxRetries: 3 });
      },
    };
  } catch (error) {
    const lines = messageOf(error).split('\n');
    const cause =
      lines.find((line) => /\[err\].*(error|fatal)/i.test(line) && !line.includes('dbus')) ?? lines[0] ?? '';
    throw new UsageError(`the browser ${browserPath} did not start: ${cause.trim()}`, 'run "busload doctor"');
  }
}

/** Tries twice: on a busy machine, about one start in some hundreds fails for no lasting reason. */
export function launchChromium(workerSetup: WorkerSetup): Promise<Chromium> {
  return launchOnce(workerSetup).catch(() => launchOnce(workerSetup));
}

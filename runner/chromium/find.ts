// Finds a Chromium, Chrome or Edge on this machine.
import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';

const require = createRequire(import.meta.url);

// The headless shell comes first everywhere: a visit in full Chromium costs about three times as much.
const ON_PATH = [
  'chromium-headless-shell',
  'chrome-headless-shell',
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
  'microsoft-edge',
];

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function playwrightFolder(): string {
  return dirname(require.resolve('playwright-core/package.json'));
}

export function cacheFolder(): string {
  const { env, platform } = process;
  if (platform === 'darwin') return join(homedir(), 'Library', 'Caches');
  if (platform === 'win32') return env.LOCALAPPDATA ?? join(homedir(), 'AppData', 'Local');
  return env.XDG_CACHE_HOME ?? join(homedir(), '.cache');
}

/** The path of the program inside one of Playwright's full builds. */
function fullProgram(): string {
  const app = 'Google Chrome for Testing';
  if (process.platform === 'darwin') return `${app}.app/Contents/MacOS/${app}`;
  return process.platform === 'win32' ? 'chrome.exe' : 'chrome';
}

/** Where `playwright install` puts its builds. Asking Playwright itself would add most of a second to every start. */
function playwrightBuilds(): { shells: string[]; full: string[] } {
  const { env, platform } = process;
  const root =
    env.PLAYWRIGHT_BROWSERS_PATH === '0'
      ? join(playwrightFolder(), '.local-browsers')
      : resolve(env.PLAYWRIGHT_BROWSERS_PATH ?? join(cacheFolder(), 'ms-playwright'));
  const { browsers } = JSON.parse(readFileSync(join(playwrightFolder(), 'browsers.json'), 'utf8')) as {
    browsers: { name: string; revision: string }[];
  };
  const revision = (of: string): string => browsers.find(({ name }) => name === of)?.revision ?? '';
  const program = platform === 'win32' ? 'chrome-headless-shell.exe' : 'chrome-headless-shell';
  const builds = ['linux64', 'linux-arm64', `mac-${process.arch}`, 'win64'];
  return {
    shells: builds.map((build) =>
      join(
        root,
        `chromium_headless_shell-${revision('chromium-headless-shell')}`,
        `chrome-headless-shell-${build}`,
        program,
      ),
    ),
    full: builds.map((build) =>
      join(root, `chromium-${revision('chromium')}`, `chrome-${build}`, fullProgram()),
    ),
  };
}

function systemBuilds(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const programFiles = ['PROGRAMFILES', 'PROGRAMFILES(X86)', 'LOCALAPPDATA'].flatMap(
    (name) => process.env[name] ?? [],
  );
  return [
    ...ON_PATH.flatMap((name) => folders.map((folder) => join(folder, name))),
    ...['Chromium', 'Google Chrome', 'Microsoft Edge'].map(
      (app) => `/Applications/${app}.app/Contents/MacOS/${app}`,
    ),
    ...programFiles.flatMap((folder) => [
      join(folder, 'Google', 'Chrome', 'Application', 'chrome.exe'),
      join(folder, 'Microsoft', 'Edge', 'Application', 'msedge.exe'),
    ]),
  ];
}

/** The browser to use: a configured one, else Playwright's own build, else the system's. */
export function findBrowser(configured = process.env.BUSLOAD_BROWSER): string | undefined {
  if (!configured) {
    const { shells, full } = playwrightBuilds();
    return [...shells, ...systemBuilds(), ...full].find(isProgram);
  }
  if (isProgram(configured)) return resolve(configured);
  throw new UsageError(
    `the browser ${configured} is not a program`,
    'correct --browser, the config\'s "browser" or BUSLOAD_BROWSER, or remove it to let busload find one',
  );
}

export function requireBrowser(configured?: string): string {
  const path = findBrowser(configured);
  if (path !== undefined) return path;
  throw new UsageError('no Chromium, Chrome or Edge was found', 'run: npx busload doctor --install');
}

export function isHeadlessShell(path: string): boolean {
  return /headless.shell/.test(path);
}

/** A browser that can show a window, which the headless shell cannot. */
export function findWindowedBrowser(configured = process.env.BUSLOAD_BROWSER): string {
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY)
    throw new UsageError(
      '--headed needs a display, and there is none',
      'use --trace, which shows the visit afterwards',
    );
  const own = configured ? findBrowser(configured) : undefined;
  const path = [own ?? '', ...playwrightBuilds().full, ...systemBuilds()].find(
    (one) => isProgram(one) && !isHeadlessShell(one),
  );
  if (path) return path;
  throw new UsageError(
    '--headed needs a full Chromium, Chrome or Edge, and none was found',
    'install one, name it with --browser, or run: npx playwright install chromium',
  );
}

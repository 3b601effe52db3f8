import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { UsageError } from '../core/errors.ts';
import { findBrowser, playwrightFolder } from './find.ts';

const APT_INSTALL = ['install', '-y', '--no-install-recommends'];
// Without a font, text has no size and nothing on a page counts as visible.
const FONTS = 'fonts-liberation';
const MAX_REASON_LENGTH = 200;

function isDebianLike(): boolean {
  try {
    return /^ID(_LIKE)?=.*\b(debian|ubuntu)\b/m.test(readFileSync('/etc/os-release', 'utf8'));
  } catch {
    return false;
  }
}

/** Runs an installer in silence. Returns why it failed, in one line, or undefined if it did not. */
function failureOf(program: string, args: string[]): string | undefined {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
    env,
  });
  if (status === 0) return undefined;
  const printed = stripVTControlCharacters(`${stderr}\n${stdout}`);
  // The first error is the cause. Playwright's begin with "Error:", and apt's with "E:".
  const cause = /^(?:\w*Error|E): (.+)/m.exec(printed)?.[1] ?? error?.message ?? 'it gave no reason';
  return cause.slice(0, MAX_REASON_LENGTH);
}

function installWithApt(): string | undefined {
  failureOf('apt-get', ['update']);
  const install = (name: string): string | undefined => failureOf('apt-get', [...APT_INSTALL, name, FONTS]);
  return install('chromium-headless-shell') && install('chromium');
}

export function browserStarts(path: string): boolean {
  // On Windows `--version` opens a window and never returns.
  return process.platform === 'win32' || spawnSync(path, ['--version'], { timeout: 30_000 }).status === 0;
}

function workingBrowser(): string | undefined {
  const path = findBrowser();
  return path && browserStarts(path) ? path : undefined;
}

/** What the user can run, with the rights that busload lacks. */
function manualCommand(cli: string, isDownloaded: boolean): string {
  if (isDownloaded) return `sudo "${process.execPath}" "${cli}" install-deps chromium-headless-shell`;
  if (isDebianLike())
    return `sudo apt-get update && sudo apt-get ${APT_INSTALL.join(' ')} chromium-headless-shell ${FONTS}`;
  return `node "${cli}" install chromium-headless-shell`;
}

/** Gets a browser onto this machine and returns its path. Only `doctor --install` may call this. */
export function installBrowser(say: (line: string) => void): string {
  const cli = join(playwrightFolder(), 'cli.js');
  const mayUseApt = isDebianLike() && process.getuid?.() === 0;

  say("No working browser found. Downloading Playwright's headless Chromium, which may take some minutes…");
  const downloadFailure = failureOf(process.execPath, [cli, 'install', 'chromium-headless-shell']);
  const downloaded = downloadFailure === undefined;
  if (downloaded && !workingBrowser() && mayUseApt) {
    say('Installing the system libraries that it needs, with apt-get…');
    failureOf(process.execPath, [cli, 'install-deps', 'chromium-headless-shell']);
  }
  let problem = downloaded
    ? 'it was downloaded, but does not start'
    : `the download failed (${downloadFailure})`;
  if (!workingBrowser() && mayUseApt) {
    say(`Installing the distribution's Chromium with apt-get instead, since ${problem}…`);
    const aptFailure = installWithApt();
    problem += aptFailure
      ? `, and apt-get failed (${aptFailure})`
      : ", and the distribution's does not start";
  }

  const path = workingBrowser();
  if (path) return path;
  const command = manualCommand(cli, downloaded);
  throw new UsageError(
    `could not install a browser: ${problem}`,
    `${downloaded || isDebianLike() ? 'run' : 'install Chrome or Edge, or run'}: ${command}`,
  );
}

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { findBrowser, playwrightFolder } from './find.ts';

const APT_INSTALL = ['install', '-y', '--no-install-recommends'];
// Without a font, text has no size and nothing on a page counts as visible.
const FONTS = 'fonts-liberation';

function isDebianLike(): boolean {
  try {
    return /^ID(_LIKE)?=.*\b(debian|ubuntu)\b/m.test(readFileSync('/etc/os-release', 'utf8'));
  } catch {
    return false;
  }
}

function succeeds(program: string, args: string[]): boolean {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  return spawnSync(program, args, { stdio: ['ignore', 2, 2], env }).status === 0;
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

  say("No working browser found. Downloading Playwright's headless Chromium…");
  const downloaded = succeeds(process.execPath, [cli, 'install', 'chromium-headless-shell']);
  if (downloaded && !workingBrowser() && mayUseApt) {
    say('Installing the system libraries that it needs, with apt-get…');
    succeeds(process.execPath, [cli, 'install-deps', 'chromium-headless-shell']);
  }
  if (!workingBrowser() && mayUseApt) {
    say("That did not work. Installing the distribution's Chromium with apt-get instead…");
    succeeds('apt-get', ['update']);
    for (const name of ['chromium-headless-shell', 'chromium'])
      if (succeeds('apt-get', [...APT_INSTALL, name, FONTS])) break;
  }

  const path = workingBrowser();
  if (path) return path;
  const command = manualCommand(cli, downloaded);
  throw new UsageError('could not install a browser', `run: ${command}`);
}

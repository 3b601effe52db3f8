// Finds how a folder's npm packages are installed.
import { posix } from 'node:path';
import { parse } from 'jsonc-parser';
import { readText } from '../../probes/hosts/processes.ts';
import { foldersUpFrom, type Repository } from './repository.ts';

export interface Manifest {
  scripts?: Record<string, string>;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  workspaces?: unknown;
  meteor?: { mainModule?: unknown };
}

export interface Installer {
  manager: 'npm' | 'pnpm' | 'yarn';
  command: string;
  /** Where the command runs: the folder itself, or the root of its workspace. */
  folder: string;
}

const COMMANDS = [
  ['pnpm-lock.yaml', 'pnpm', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn', 'yarn install --frozen-lockfile'],
  ['package-lock.json', 'npm', 'npm ci'],
  ['npm-shrinkwrap.json', 'npm', 'npm ci'],
] as const;

export function manifestOf(repository: Repository, folder: string): Manifest {
  return (parse(repository.read(folder, 'package.json')) as Manifest | undefined) ?? {};
}

const GIT_SOURCE = /^(git(\+\w+)?:|git@|(github|gitlab|bitbucket|gist):|\w[\w.-]*\/[\w.-]+(#|$))|\.git(#|$)/;
const URL_SOURCE = /^https?:/;

/** The settings without which npm 12 refuses a dependency from git or from a URL. An older npm ignores them. */
function npmSettingsFor({ dependencies, devDependencies }: Manifest): string[] {
  const sources = Object.values({ ...dependencies, ...devDependencies });
  const others = sources.filter((source) => !GIT_SOURCE.test(source));
  return [
    ...(others.length < sources.length ? ['allow-git=root'] : []),
    ...(others.some((source) => URL_SOURCE.test(source)) ? ['allow-remote=root'] : []),
  ];
}

/** Those that the text of an .npmrc leaves open. */
function unsetIn(npmrc: string, settings: string[]): string[] {
  return settings.filter((setting) => !new RegExp(`^\\s*${setting.split('=')[0]}\\s*=`, 'm').test(npmrc));
}

/** Flags for npm, to install the packages of `own` from `folder`. What an .npmrc says there is left as it is. */
function npmFlags(repository: Repository, own: string, folder: string): string {
  const settings = new Set([own, folder].flatMap((one) => npmSettingsFor(manifestOf(repository, one))));
  return unsetIn(repository.read(folder, '.npmrc'), [...settings])
    .map((setting) => ` --${setting}`)
    .join('');
}

export function installerOf(repository: Repository, own: string): Installer {
  const has = (folder: string, name: string): boolean => repository.files.includes(posix.join(folder, name));
  const isWorkspace = (folder: string): boolean =>
    has(folder, 'pnpm-workspace.yaml') || manifestOf(repository, folder).workspaces !== undefined;
  for (const folder of foldersUpFrom(own).filter((one) => one === own || isWorkspace(one))) {
    const [lockFile, manager, command] = COMMANDS.find(([name]) => has(folder, name)) ?? [];
    if (!lockFile || !manager || !command) continue;
    if (manager === 'npm') return { manager, command: command + npmFlags(repository, own, folder), folder };
    // Yarn 2 renamed the flag.
    const isNewYarn = manager === 'yarn' && /^__metadata:/m.test(repository.read(folder, lockFile));
    return { manager, command: isNewYarn ? 'yarn install --immutable' : command, folder };
  }
  return {
    manager: 'npm',
    command: `npm install --no-package-lock${npmFlags(repository, own, own)}`,
    folder: own,
  };
}

/** After an install from git or a URL, npm 12 refuses every later install in the folder that lacks the same flag. */
export function npmSteps(): string[] {
  const manifest = (parse(readText('package.json') ?? '') as Manifest | undefined) ?? {};
  return unsetIn(readText('.npmrc') ?? '', npmSettingsFor(manifest)).map(
    (setting) =>
      `Add the line ${setting} to .npmrc. Without it, npm 12 installs nothing more in this folder.`,
  );
}

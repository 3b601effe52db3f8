// Puts the gate's script together from the files in shell/.
import { readFileSync } from 'node:fs';
import { DATABASE_PATTERN } from './databases.ts';
import type { App } from './find-app.ts';
import type { Installer } from './packages.ts';
import { pathBetween } from './repository.ts';

export const SCRIPT = 'ci/load-gate.sh';

/**
 * What a runner with two cores carries beside the two builds. A visit's CPU does not depend on its pauses, so the pace
 * bounds the load, and short pauses give many samples from few users.
 */
export const LOADS = {
  browsers: '--users 6 --pace 8s --ramp 8s --think-scale 0.1',
  protocol: '--users 32 --pace 4s --ramp 4s --think-scale 0.1',
};
export const LENGTH = '--duration 1m --max-duration 10m --warmup 15s';

export interface Gate {
  app: App;
  /** For the app's packages. */
  installer: Installer;
  databases: string[];
  /** Flags of `busload run`. */
  load: string;
}

/** A word for bash, whatever it holds. */
export function shellQuote(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A file of shell/, with each `@name@` replaced by its value. */
function fill(name: string, values: Record<string, string>): string {
  return readFileSync(new URL(`shell/${name}.sh`, import.meta.url), 'utf8')
    .replaceAll('\r\n', '\n')
    .replace(/@(\w+)@/g, (placeholder, key: string) => values[key] ?? placeholder);
}

/** The installer's command, for a shell that is in this folder. */
export function installFrom(from: string, { command, folder }: Installer): string {
  if (from === folder) return command;
  return `(cd ${shellQuote(pathBetween(from, folder))} && ${command})`;
}

function valuesFor({ app, installer }: Gate): Record<string, string> {
  const install = installFrom(app.folder, installer);
  switch (app.kind) {
    case 'meteor':
      return {
        settings: shellQuote(app.settings),
        // The npm of an older release cannot run `ci` with a newer lock file.
        install:
          installer.manager === 'npm' && installer.folder === app.folder
            ? installer.command.replace(/^npm (ci|install --no-package-lock)/, 'meteor npm install')
            : install,
      };
    case 'node':
      return { manager: installer.manager, install };
    case 'otree':
      return { session: shellQuote(app.session), room: shellQuote(app.room) };
    case 'streamlit':
      return { main: shellQuote(`./${app.main}`) };
    case 'unknown':
      return {};
  }
}

export function gateScript(gate: Gate): string {
  return fill('load-gate', {
    load: gate.load,
    protocolLoad: LOADS.protocol,
    length: LENGTH,
    databases: `'${gate.databases.join(' ')}'`,
    databasePattern: DATABASE_PATTERN,
    app: shellQuote(gate.app.folder),
    functions: fill(gate.app.kind, valuesFor(gate)).trimEnd(),
  });
}

// Finds Lightpanda, the engine of light users. It is a separate program under the AGPL: never bundle or link it.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cacheFolder } from '../chromium/find.ts';
import { UsageError } from '../core/errors.ts';

/** Light users work around the gaps of this version, so no other will do. */
export const VERSION = '1.0.2';
export const LICENCE = 'AGPL-3.0';
/** Without these it reports its use and its crashes to its makers. */
export const LIGHTPANDA_ENV = { LIGHTPANDA_DISABLE_TELEMETRY: 'true', LIGHTPANDA_DISABLE_CORE_DUMP: 'true' };
export const INSTALL = 'run: npx busload doctor --install';

export function installedPath(): string {
  return join(cacheFolder(), 'busload', `lightpanda-${VERSION}`);
}

/** The one that `BUSLOAD_LIGHTPANDA` names, or else the one that `doctor --install` fetched. Throws if it is unfit. */
export function findLightpanda(): string | undefined {
  const named = process.env.BUSLOAD_LIGHTPANDA;
  const path = named ? resolve(named) : installedPath();
  if (!named && !existsSync(path)) return undefined;
  const { stdout, stderr, error, status } = spawnSync(path, ['version'], {
    env: LIGHTPANDA_ENV,
    encoding: 'utf8',
    timeout: 30_000,
  });
  const hint = named ? 'correct BUSLOAD_LIGHTPANDA, or remove it' : `delete it, and ${INSTALL}`;
  if (status !== 0)
    throw new UsageError(
      `the Lightpanda ${path} does not start: ${error?.message ?? stderr.trim().split('\n', 1)[0]}`,
      hint,
    );
  if (stdout.trim() !== VERSION)
    throw new UsageError(`${path} is not Lightpanda ${VERSION}, which light users need`, hint);
  return path;
}

export function requireLightpanda(): string {
  const path = findLightpanda();
  if (path === undefined)
    throw new UsageError('light users need Lightpanda, which is not installed', INSTALL);
  return path;
}

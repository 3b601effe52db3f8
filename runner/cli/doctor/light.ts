import { messageOf, UsageError } from '../../core/errors.ts';
import { findLightpanda, INSTALL, LICENCE, VERSION } from '../../lightpanda/find.ts';
import { installLightpanda } from '../../lightpanda/install.ts';
import type { Check } from './checks.ts';

/** Never an error: only light users need it. */
export async function checkLightpanda(install: boolean): Promise<Check> {
  const name = 'light';
  try {
    if (install && findLightpanda() === undefined) await installLightpanda((line) => console.error(line));
    const path = findLightpanda();
    if (path === undefined)
      return {
        name,
        status: 'warning',
        message: 'Lightpanda is not installed, so there are no light users',
        fix: INSTALL,
      };
    return {
      name,
      status: 'ok',
      message: `Lightpanda ${VERSION} (${LICENCE}) for light users, ${path}`,
      fix: null,
    };
  } catch (error) {
    const fix = (error instanceof UsageError && error.hint) || INSTALL;
    return { name, status: 'warning', message: `There are no light users: ${messageOf(error)}`, fix };
  }
}

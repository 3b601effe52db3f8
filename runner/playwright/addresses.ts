// A test that names its host goes there, whatever the run's URL. Its numbers would then be taken for the app's.
import { UsageError } from '../core/errors.ts';
import { codeOf } from './function-source.ts';

const ABSOLUTE_GOTO = /\.goto\(\s*(['"`])(https?:\/\/[^'"`]*)\1/g;

export function originOf(address: unknown, base?: string): string | undefined {
  const url = typeof address === 'string' ? URL.parse(address, base) : null;
  return url?.protocol.startsWith('http') ? url.origin : undefined;
}

/** Refuses a test that spells out the app's address, as a recorded one does, when the run is aimed at another. */
export function checkAddresses(bodies: object[], ownBaseURL: unknown, app: string | undefined): void {
  const named = bodies
    .flatMap((body) => [...codeOf(body).matchAll(ABSOLUTE_GOTO)])
    .flatMap(([, , address = '']) => (/\/\/[^/]*\$\{/.test(address) ? [] : (originOf(address) ?? [])));
  // Beside a baseURL, any other host is a second site, such as one for signing in.
  const meant = ownBaseURL ? named.find((origin) => origin === originOf(ownBaseURL)) : named[0];
  if (!meant || named.some((origin) => origin === originOf(app))) return;
  throw new UsageError(
    `it opens ${meant}, but the run's URL is ${originOf(app)}`,
    `give page.goto() only the path, so that the run decides where the load goes; or give --url ${meant}`,
  );
}

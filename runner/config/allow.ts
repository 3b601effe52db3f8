// The failures of calls that a run expects.
import type { Allow } from '../core/calls.ts';
import { UsageError } from '../core/errors.ts';

export type AllowConfig = Record<string, (string | number)[]>;

/** Both a route and a code may hold colons. The last colon before a space divides them, or else the last single colon. */
function split(text: string): [name: string, codes: string[]] {
  const [, name = '', codes = ''] = /^(.*): (.*)$/s.exec(text) ?? /^(.*[^:/]):(?!:)(.*)$/s.exec(text) ?? [];
  const list = codes.split(',').map((code) => code.trim());
  if (name.trim() !== '' && !list.includes('')) return [name.trim(), list];
  throw new UsageError(
    `--allow "${text}": it needs a call's name, a colon and a code`,
    "write it as 'login: 403', or 'GET /ads/*: *'",
  );
}

/** The flags add to the config's. */
export function overlayAllow(own: AllowConfig = {}, flags: string[] = []): AllowConfig {
  const all = new Map(Object.entries(own));
  for (const [name, codes] of flags.map(split)) all.set(name, [...(all.get(name) ?? []), ...codes]);
  return Object.fromEntries(all);
}

export function resolveAllow(given: AllowConfig = {}): Allow {
  return Object.fromEntries(Object.entries(given).map(([name, codes]) => [name, codes.map(String)]));
}

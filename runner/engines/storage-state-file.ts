// Reads a `storageState` file for users that have no browser to read it.
import { readFileSync } from 'node:fs';
import type { BrowserContextOptions } from 'playwright';
import { UsageError } from '../core/errors.ts';
import { isObject, parseJson } from '../redaction/shapes.ts';

export type SavedState = Partial<Exclude<NonNullable<BrowserContextOptions['storageState']>, string>>;

/** Whether it is absent, or a list of objects that have text under these keys. Every worker would pay for loading zod. */
function isListWith(list: unknown, ...keys: string[]): list is Record<string, unknown>[] | undefined {
  const fits = (item: unknown): boolean =>
    isObject(item) && keys.every((key) => typeof item[key] === 'string');
  return list === undefined || (Array.isArray(list) && list.every(fits));
}

function isCookie({ domain, url, expires }: Record<string, unknown>): boolean {
  const place = typeof domain === 'string' ? `https://${domain.replace(/^\./, '')}/` : url;
  return typeof place === 'string' && URL.canParse(place) && typeof (expires ?? 0) !== 'object';
}

function problemOf(state: unknown): string | undefined {
  if (state === undefined) return 'is not JSON';
  if (!isObject(state)) return 'is not an object';
  const { cookies, origins } = state;
  if (!isListWith(cookies, 'name', 'value') || !(cookies ?? []).every(isCookie))
    return 'has damaged "cookies"';
  const isWhole =
    isListWith(origins, 'origin') &&
    (origins ?? []).every(({ localStorage }) => isListWith(localStorage, 'name', 'value'));
  return isWhole ? undefined : 'has damaged "origins"';
}

/** No error quotes the file, which holds secrets. */
export function readStateFile(path: string): SavedState {
  const state = parseJson(new TextDecoder().decode(readFileSync(path)));
  const problem = problemOf(state);
  if (problem === undefined) return state as SavedState;
  throw new UsageError(
    `the storageState file ${path} ${problem}`,
    "save it again with Playwright's context.storageState({ path })",
  );
}

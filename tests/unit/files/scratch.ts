import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect } from 'vitest';
import { UsageError } from '../../../runner/core/errors.ts';

export const folder = mkdtempSync(join(tmpdir(), 'busload-files-'));
afterAll(() => rmSync(folder, { recursive: true }));

export function save(content: string | Buffer, name = 'file.csv'): string {
  const path = join(folder, name);
  writeFileSync(path, content);
  return path;
}

export function sample(name: string): string {
  return fileURLToPath(new URL(`../../samples/files/${name}`, import.meta.url));
}

/** What the user would read: the message and the hint. */
export async function refusal(reading: Promise<unknown>): Promise<string> {
  const outcome = await reading.catch((error: unknown) => error);
  expect(outcome).toBeInstanceOf(UsageError);
  const { message, hint } = outcome as UsageError;
  expect(hint).toBeTruthy();
  return `${message} | ${hint}`;
}

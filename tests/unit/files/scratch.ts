import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { UsageError } from '../../../runner/core/errors.ts';

/** Empty at the start of each test file: tests/support/setup.ts makes and removes it. */
export const folder = join(tmpdir(), `busload-files-${randomUUID()}`);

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

// Runs the user's shell commands: one that prints a count, or one that disrupts the app.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readSync, fstatSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ownGroup } from '../core/own-group.ts';
import type { ShellCommand } from '../core/job.ts';
import { guardGroup } from './cleanup-guard.ts';
import { killGroupOf } from './local-worker.ts';

const KEPT_BYTES = 2000;
const MAX_OUTPUT_BYTES = 100e6;
const CHECK_MS = 200;

function tailOf(file: number): string {
  const bytes = Buffer.alloc(KEPT_BYTES);
  const length = readSync(file, bytes, 0, KEPT_BYTES, Math.max(0, fstatSync(file).size - KEPT_BYTES));
  return bytes.toString('utf8', 0, length).trim();
}

/**
 * The line that says why a command failed. Node, psql and sqlite3 follow it with a stack, a version or a pointer. It is
 * left whole, since half a secret could not be scrubbed.
 */
function causeIn(printed: string): string | undefined {
  const lines = printed.split(/\r?\n/);
  return lines.findLast((line) => /^(\S+ )?\S*(error|exception)\b/i.test(line)) ?? lines.at(-1);
}

/**
 * Resolves to the end of what the command printed. If it fails, the error's message completes "The command …".
 * Aborting ends it with all that it has started. Otherwise what it has started, such as a new server, lives on.
 */
export async function runShell({ command, cwd }: ShellCommand, signal: AbortSignal): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'busload-command-'));
  // Files and not pipes: a server that the command starts would hold a pipe open, and die when it closes.
  const [out, errors] = ['out', 'errors'].map((name) => openSync(join(folder, name), 'a+')) as [
    number,
    number,
  ];
  const child = spawn(command, { shell: true, cwd, ...ownGroup(), stdio: ['ignore', out, errors] });
  const kill = (): void => killGroupOf(child);
  const unguard = guardGroup(child.pid ?? 0);
  const isFlooded = (): boolean => fstatSync(out).size + fstatSync(errors).size > MAX_OUTPUT_BYTES;
  const check = setInterval(() => isFlooded() && kill(), CHECK_MS);
  try {
    const [code, by] = (await once(child, 'exit', { signal })) as [number | null, string | null];
    if (code === 0) return tailOf(out);
    if (isFlooded()) throw new Error('printed over 100 MB');
    const cause = causeIn(tailOf(errors));
    throw new Error(`ended with ${by ?? `code ${code}`}${cause ? `: ${cause}` : ''}`);
  } finally {
    if (signal.aborted) kill();
    unguard();
    clearInterval(check);
    for (const file of [out, errors]) closeSync(file);
    // Windows keeps a file that a server still writes to.
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  }
}

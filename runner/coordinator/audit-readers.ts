// Reads what the app holds: keys from the config's function, or a count from a command. What these throw completes
// "The audit …".
import { once } from 'node:events';
import { runInNewContext } from 'node:vm';
import { hashOfKey, textOfKey } from '../audit/keys.ts';
import type { AuditKeys } from '../core/audit.ts';
import { describeError, locationOf } from '../core/failure.ts';
import { formatDuration } from '../core/format.ts';
import type { ShellCommand } from '../core/job.ts';
import { runShell } from './shell.ts';

/** Its message holds nothing that the app stores. `printed` may, and is for the terminal alone. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly printed?: string,
  ) {
    super(message);
  }
}

export class TimedOut extends Unreadable {}

/** Gives `read` a signal that aborts when its time is up, or with `stop`. */
export async function readInTime<Value>(
  timeoutMs: number,
  stop: AbortSignal | undefined,
  read: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const own = new AbortController();
  const abort = (): void => own.abort();
  const timer = setTimeout(abort, timeoutMs);
  stop?.addEventListener('abort', abort);
  try {
    stop?.throwIfAborted();
    const reading = read(own.signal);
    await Promise.race([reading, once(own.signal, 'abort')]);
    own.signal.throwIfAborted();
    return await reading;
  } catch (error) {
    if (stop?.aborted) throw new Unreadable('was stopped');
    if (
      own.signal.aborted ||
      (error as NodeJS.ErrnoException | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
    )
      throw new TimedOut(`gave no answer within ${formatDuration(timeoutMs)} (timeouts.audit)`);
    if (error instanceof Unreadable) throw error;
    const location = locationOf(error);
    throw new Unreadable(`failed: ${describeError(error)}${location ? ` (${location})` : ''}`);
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener('abort', abort);
  }
}

function isList(value: unknown): value is AuditKeys {
  const isObject = typeof value === 'object' && value !== null && !ArrayBuffer.isView(value);
  return isObject && (Symbol.iterator in value || Symbol.asyncIterator in value);
}

/** Resolves to the keys' hashes. A record that has no key is not of this run, and is left out. */
export async function readKeys(
  read: () => unknown,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<BigUint64Array> {
  // Only this timeout can end a function that never awaits.
  const keys: unknown = await runInNewContext('read()', { read }, { timeout: Math.ceil(timeoutMs) });
  if (!isList(keys))
    throw new Unreadable(`returned ${keys === null ? 'null' : typeof keys}, and not a list of keys`);
  const deadline = performance.now() + timeoutMs;
  let hashes = new BigUint64Array(Array.isArray(keys) ? keys.length + 1 : 1024);
  let count = 0;
  let seen = 0;
  let hasMissing = false;
  const add = (key: unknown): void => {
    signal.throwIfAborted();
    if (++seen % 1024 === 0 && performance.now() > deadline)
      throw new TimedOut(`was still giving keys after ${formatDuration(timeoutMs)} (timeouts.audit)`);
    hasMissing ||= key === undefined || key === null;
    if (key === undefined || key === null || key === '') return;
    const text = textOfKey(key);
    if (text === undefined)
      throw new Unreadable(
        `returned a list with a value of type ${typeof key}; give each record's key, as text or a number`,
      );
    if (count === hashes.length) {
      const larger = new BigUint64Array(2 * count);
      larger.set(hashes);
      hashes = larger;
    }
    hashes[count++] = hashOfKey(text);
  };
  if (Symbol.iterator in keys) for (const key of keys) add(key);
  else for await (const key of keys) add(key);
  if (hasMissing && count === 0)
    throw new Unreadable('returned only empty keys; check the name of their field');
  return hashes.subarray(0, count);
}

export async function readCount(command: ShellCommand, signal: AbortSignal): Promise<number> {
  const printed = await runShell(command, signal).catch((error: Error) => {
    throw new Unreadable(error.message);
  });
  if (/^\d{1,15}$/.test(printed)) return Number(printed);
  throw new Unreadable(
    printed ? 'printed something other than one whole number' : 'printed no number',
    printed,
  );
}

// A key may be personal, so only a hash of it leaves the worker.
import { hash } from 'node:crypto';

/** Among a million saved keys and a million others, two of 64 bits are alike once in 10 million runs. */
const HASH_BYTES = 8;
/** A key's hash, and then its visit's id. */
export const RECORD_BYTES = HASH_BYTES + 4;

/** Undefined for what cannot be a key. An object with a text of its own, such as MongoDB's `ObjectId`, can. */
export function textOfKey(key: unknown): string | undefined {
  if (typeof key === 'string') return key === '' ? undefined : key;
  if (typeof key === 'bigint' || Number.isFinite(key)) return String(key);
  if (typeof key !== 'object' || key === null || Array.isArray(key) || !('toString' in key)) return undefined;
  const text = (key as { toString(): string }).toString();
  return text.startsWith('[object ') ? undefined : text;
}

export function hexOf(key: string): string {
  return hash('sha256', key).slice(0, 2 * HASH_BYTES);
}

export function hashOfKey(key: string): bigint {
  return BigInt(`0x${hexOf(key)}`);
}

export function packRecord(key: string, visit: number): string {
  return hexOf(key) + visit.toString(16).padStart(8, '0');
}

export function hashAt(records: Buffer, offset: number): bigint {
  return records.readBigUInt64BE(offset);
}

export function visitAt(records: Buffer, offset: number): number {
  return records.readUInt32BE(offset + HASH_BYTES);
}

import { randomFillSync } from 'node:crypto';

/** Filled in bulk: one call to the system's generator costs as much as a hundred ids. */
const pool = new Uint32Array(1024);
let used = pool.length;

/** 32 random bits that do not depend on the run's seed. */
export function randomBits(): number {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  return pool[used++] as number;
}

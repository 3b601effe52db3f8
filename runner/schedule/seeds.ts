import { createHash } from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';

/** Draws numbers in [0, 1). */
export type Source = () => number;

/**
 * The stream of numbers that a seed gives for one purpose. Each purpose has its own, so that drawing more of one
 * (another think time) shifts no other (the answers). Hashed, because neighbouring seeds give related streams.
 */
export function stream(seed: string, ...purpose: (string | number)[]): Source {
  const hash = createHash('sha256')
    .update(JSON.stringify([seed, ...purpose]))
    .digest();
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => hash.readInt32LE(offset)));
  return () => uniformFloat64(generator);
}

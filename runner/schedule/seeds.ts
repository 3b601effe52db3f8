import { hash } from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';

/** Draws numbers in [0, 1). */
export type RandomSource = () => number;

/**
 * The stream of numbers that a seed gives for one purpose. Each purpose has its own, so that drawing more of one
 * (another think time) shifts no other (the answers). Hashed, because neighbouring seeds give related streams.
 */
export function seededStream(seed: string, ...purpose: (string | number)[]): RandomSource {
  // Most streams of a visit are never drawn from.
  let generator: Generator | undefined;
  return () => uniformFloat64((generator ??= generatorFor([seed, ...purpose])));
}

type Generator = ReturnType<typeof xoroshiro128plusFromState>;

function generatorFor(key: (string | number)[]): Generator {
  const digest = hash('sha256', JSON.stringify(key), 'buffer');
  return xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
}

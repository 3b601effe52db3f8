// A journey's `random`, drawn from one of the visit's seeded streams.
import type { RandomSource } from '../schedule/seeds.ts';
import type { Random } from './journey.ts';

const WORDS = (
  'the a and but very quite really too not was felt seemed looked video question survey page answer ride driver ' +
  'seat sound picture story clear short long easy hard slow quick quiet loud smooth rough good fine odd useful ' +
  'more less often never again overall maybe because when after before I it this that liked found expected noticed'
).split(' ');

const MAX_WORDS = 1_000_000;

export function createRandom(source: RandomSource): Random {
  const int: Random['int'] = (min, max) => {
    if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || min > max) {
      throw new RangeError(`random.int(${min}, ${max}): give two whole numbers, the smaller first`);
    }
    return min + Math.floor(source() * (max - min + 1));
  };
  const pick = <Item>(list: readonly Item[]): Item => {
    if (!(list?.length > 0)) throw new RangeError('random.pick(): the list is empty');
    return list[int(0, list.length - 1)] as Item;
  };
  return {
    int,
    pick,
    float: () => source(),
    chance(probability) {
      if (!(probability >= 0 && probability <= 1)) {
        throw new RangeError(`${probability} is not a probability: give a number from 0 to 1`);
      }
      return source() < probability;
    },
    text(words) {
      if (!Number.isSafeInteger(words) || words < 0 || words > MAX_WORDS)
        throw new RangeError(`random.text(${words}): give a number of words, up to 1,000,000`);
      const text = Array.from({ length: words }, () => pick(WORDS)).join(' ');
      return text && `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
    },
  };
}

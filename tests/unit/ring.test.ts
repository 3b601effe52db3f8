import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Ring } from '../../runner/worker/ring.ts';

test('a ring holds the first and the last rows of a plain list', () => {
  const rows = fc.array(fc.tuple(fc.integer(), fc.boolean()), { maxLength: 30, size: 'max' });
  fc.assert(
    fc.property(fc.nat(4), fc.integer({ min: 1, max: 5 }), rows, (head, tail, given) => {
      const ring = new Ring<[number, boolean]>(tail, head);
      const all: [number, boolean][] = [];
      for (const row of given) {
        if (row[1] && all.pop()) ring.replaceLatest(row);
        else ring.add(row);
        all.push(row);
      }
      const kept = all.filter((_, index) => index < head || index >= all.length - tail);
      expect([ring.list(), ring.omitted]).toEqual([kept, all.length - kept.length]);
    }),
    { seed: 1 },
  );
});

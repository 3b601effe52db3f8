import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import { VisitAllocator } from '../../runner/coordinator/visit-allocator.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { extents } from '../../runner/schedule/loads.ts';
import { dealRows, dealShares, owns } from '../../runner/schedule/shares.ts';

const ROWS = 400;
const loadOfAtLeast = (min) =>
  fc.oneof(
    fc.record({ users: fc.integer({ min: 1, max: 9 }), visits: fc.integer({ min, max: 60 }) }),
    fc.record({ users: fc.integer({ min: 1, max: 9 }), duration: fc.constant('1m') }),
    fc.record({ burst: fc.integer({ min, max: 60 }) }),
  );

test('machines that each have their own desk make the whole plan, with no id or row twice, and only rows that they were sent', async () => {
  const weights = fc.array(fc.integer({ min: 1, max: 8 }), { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(
    // Two scenarios share the first load by 3 to 1, and each must get a visit.
    loadOfAtLeast(4),
    loadOfAtLeast(1),
    weights,
    fc.constantFrom('unique', 'user'),
    async (top, own, weights, mode) => {
      const entries = [{ journey: 'a.ts', weight: 3 }, { journey: 'b.ts' }, { journey: 'c.ts', load: own }];
      const { schedule: plan } = await resolveSchedule({ entries, load: top, seed: 's' });
      plan.data = [{ path: 'rows.csv', sha256: '', rows: ROWS, mode }];
      for (const index of [0, 2]) plan.scenarios[index].data = 0;
      const shares = dealShares(plan, weights);
      const [owners] = dealRows(plan, shares);
      const tickets = weights.flatMap((_, index) => {
        const machine = { index, of: weights.length, shares: shares[index] };
        const table = {
          has: (row) => owners[row] === index,
          row: (row) => (expect(owners[row]).toBe(index), {}),
        };
        const recorder = new Recorder(0, () => 0);
        const desk = new VisitAllocator(
          { plan, tables: [table], machine },
          { app: recorder, old: recorder },
          { closed() {}, warn() {}, fellShort() {} },
        );
        return extents(plan).flatMap(({ users, visits }, load) => {
          const mine = Array.from({ length: users || visits }, (_, at) => at + 1).filter((nth) =>
            owns({ ...machine, index: 0, of: 1 }, load, nth),
          );
          const claims = (users ? Array(60).fill(mine).flat() : mine).map((nth) => ({ load, nth, dueMs: 0 }));
          const added = users ? [] : [1, 2].map((nth) => ({ load, nth, dueMs: 0, extra: true }));
          return [...claims, ...added].flatMap((claim) => {
            const ticket = desk.claim(1, 0, claim);
            return ticket ? { ...ticket, load, extra: claim.extra } : [];
          });
        });
      });
      expect(new Set(tickets.map(({ id }) => id)).size).toBe(tickets.length);
      extents(plan).forEach(({ visits }, load) => {
        if (visits !== null)
          expect(tickets.filter((one) => one.load === load && !one.extra)).toHaveLength(visits);
      });
      const readers = new Map();
      for (const { rowIndex, id, user } of tickets.filter(({ rowIndex }) => rowIndex !== null)) {
        const reader = mode === 'user' ? user : id;
        expect(readers.get(rowIndex) ?? reader).toBe(reader);
        readers.set(rowIndex, reader);
      }
    },
  );
  await fc.assert(property, { seed: 12, numRuns: 60 });
});

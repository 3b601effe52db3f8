import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ClaimBatcher, batchingPauseMs } from '../../runner/worker/claim-batcher.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

test.each([
  [1000, 99, 0],
  [100, 5000, 0],
  [500, 100, 10],
  [60_000, 5000, 20],
])('after a visit of %i ms among %i, a user rests %i ms', (lastVisitMs, visits, ms) => {
  expect(batchingPauseMs(lastVisitMs, visits)).toBe(ms);
});

test('errands keep their order, and leave together in time for the most urgent', () => {
  const sent: string[] = [];
  const errands = new ClaimBatcher(({ request }) => sent.push(`${request}@${Date.now()}`), Date.now);
  const plan = [
    [0, 20],
    [2, 12],
    [5, 25],
    [30, 50],
    [31, 31],
    [40, 60],
  ];
  plan.forEach(([at, byMs], request) =>
    setTimeout(() => errands.add({ type: 'release', request }, byMs), at),
  );
  vi.advanceTimersByTime(100);
  expect(sent).toEqual(['0@9', '1@9', '2@9', '3@31', '4@31', '5@57']);
});

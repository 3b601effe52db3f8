import { expect, test } from 'vitest';
import { parseThreshold } from '../../runner/gate/parse.ts';

test('a metric that only the exports offer is no threshold, and leaves its name to a journey', () => {
  expect(parseThreshold('users', 'max<5')).toMatchObject({ metric: 'custom', tags: { name: 'users' } });
  expect(parseThreshold('throughput', 'count>5')).toMatchObject({ metric: 'custom' });
  expect(() => parseThreshold('ddp.connect', 'max<5')).toThrow('there is no metric "ddp.connect"');
});

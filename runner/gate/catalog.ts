// The metrics that a threshold can ask about.
import type { Threshold } from '../model/plan.ts';

type Tag = keyof Threshold['tags'];

export type Kind = 'time' | 'count' | 'level' | 'custom';

const NAMED: Tag[] = ['name', 'scenario'];
const CALLED: Tag[] = ['name', 'scenario', 'step'];
const TIMED: [string, Tag[]][] = [
  ['visit', NAMED],
  ['step', NAMED],
  ['ddp.method', CALLED],
  ['ddp.subscription', CALLED],
  ['http', CALLED],
];

export const METRICS = new Map<string, { kind: Kind; tags: Tag[] }>([
  ...TIMED.flatMap(([metric, tags]) => [
    [metric, { kind: 'time', tags }] as const,
    [`${metric}.failed`, { kind: 'count', tags }] as const,
  ]),
  ...['ttfb', 'fcp', 'lcp', 'cls', 'inp'].map((vital) => [`vitals.${vital}`, { kind: 'time', tags: NAMED }] as const),
  ['video.startup', { kind: 'time', tags: ['scenario'] }],
  ['video.stall', { kind: 'time', tags: ['scenario'] }],
  ['visit.dropped', { kind: 'count', tags: NAMED }],
  ['visit.abandoned', { kind: 'count', tags: NAMED }],
  ['page.errors', { kind: 'count', tags: ['scenario', 'step'] }],
  ['console.errors', { kind: 'count', tags: ['scenario', 'step'] }],
  ['custom', { kind: 'custom', tags: NAMED }],
  ['cpu', { kind: 'level', tags: ['probe'] }],
  ['memory', { kind: 'level', tags: ['probe'] }],
  ['ddp.sessions', { kind: 'level', tags: [] }],
]);

const SPREAD = ['avg', 'min', 'max', 'med', 'p(N)'];

export const TESTS: Record<Kind, string[]> = {
  time: [...SPREAD, 'count', 'perSecond'],
  count: ['count', 'perSecond', 'rate'],
  level: SPREAD,
  custom: [...SPREAD, 'count', 'perSecond', 'rate'],
};

// The metrics that a threshold can ask about.
import { CALL_KINDS } from '../core/calls.ts';
import type { Threshold } from '../core/plan.ts';

type Tag = keyof Threshold['tags'];

export type Kind = 'time' | 'count' | 'level' | 'custom';

const BY_SCENARIO: Tag[] = ['scenario'];
const NAMED: Tag[] = ['name', 'scenario'];
const CALLED: Tag[] = ['name', 'scenario', 'step'];
const TIMED: [string, Tag[]][] = [
  ['visit', NAMED],
  ['step', NAMED],
  ...[...CALL_KINDS, 'call'].map((kind): [string, Tag[]] => [kind, CALLED]),
];

export const METRICS = new Map<string, { kind: Kind; tags: Tag[] }>([
  ...TIMED.flatMap(([metric, tags]) => [
    [metric, { kind: 'time', tags }] as const,
    [`${metric}.failed`, { kind: 'count', tags }] as const,
  ]),
  ...['ttfb', 'fcp', 'lcp', 'cls', 'inp'].map(
    (vital) => [`vitals.${vital}`, { kind: 'time', tags: BY_SCENARIO }] as const,
  ),
  ['video.startup', { kind: 'time', tags: BY_SCENARIO }],
  ['video.stall', { kind: 'time', tags: BY_SCENARIO }],
  ['visit.dropped', { kind: 'count', tags: NAMED }],
  ['visit.abandoned', { kind: 'count', tags: NAMED }],
  ['page.errors', { kind: 'count', tags: BY_SCENARIO }],
  ['console.errors', { kind: 'count', tags: BY_SCENARIO }],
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

import type { FunnelRow } from '../core/view.ts';
import type { Totals } from './totals.ts';

/** How far a scenario's visits got, step by step. `present` are the totals that tell who is there now, the warm-up's included; leave it out once nobody is. */
export function funnelOf(totals: Totals, scenario: string, present?: Totals[]): FunnelRow[] {
  const metrics = ['visit.reached', 'visit.left', 'visit.failed', 'visit.abandoned'];
  const steps = new Set(
    [...(present ?? []), totals].flatMap((one) =>
      metrics.flatMap((metric) => one.values('step', metric, { scenario })),
    ),
  );
  const rows = [...steps].map((step): FunnelRow => {
    const count = (what: string, of = totals): number => of.count(`visit.${what}`, { scenario, step });
    return {
      step,
      reached: count('reached'),
      now: present?.reduce((sum, one) => sum + count('entered', one) - count('left', one), 0) ?? null,
      passed: totals.count('step.passed', { scenario, name: step }),
      failed: count('failed'),
      abandoned: count('abandoned'),
    };
  });
  // A log from before these counts has failures, but no step to place them at.
  if (rows.length === 0) return rows;
  const outside = (what: 'failed' | 'abandoned'): number =>
    rows.reduce((rest, row) => rest - row[what], totals.count(`visit.${what}`, { scenario }));
  const failed = outside('failed');
  const abandoned = outside('abandoned');
  if (failed <= 0 && abandoned <= 0) return rows;
  const reached = totals.count('visit.started', { scenario });
  return [
    { step: null, reached, now: null, passed: Math.max(0, reached - failed - abandoned), failed, abandoned },
    ...rows,
  ];
}

// The builds that a run sends its load to: the app, and with --against an older build too. Code that treats them
// alike goes through this list, and need not know how many there are.
import type { Plan } from './plan.ts';

export type TargetName = 'app' | 'old';

export interface TargetRole {
  name: TargetName;
  /** Spread into the target's events and visit assignments. */
  mark: { old?: true };
}

export type Endpoint = Pick<Plan, 'url' | 'probes'>;
export type RunTarget = TargetRole & Endpoint;

export const APP: TargetRole = { name: 'app', mark: {} };
export const OLD_BUILD: TargetRole = { name: 'old', mark: { old: true } };

/** The app comes first. */
export function targetsOf({ url, probes, against }: Pick<Plan, 'url' | 'probes' | 'against'>): RunTarget[] {
  const app = { ...APP, url, probes };
  return against ? [app, { ...OLD_BUILD, ...against }] : [app];
}

/** The plan, with each target's URL and probes replaced. */
export function mapTargets(plan: Plan, change: (endpoint: Endpoint) => Endpoint): Plan {
  const { url, probes, against } = plan;
  return { ...plan, ...change({ url, probes }), against: against && change(against) };
}

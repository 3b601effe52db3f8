import type { Plan } from '../model/plan.ts';

/** `isChosen` says that the user gave the number of workers. */
export function planLimits(plan: Plan, _isChosen: boolean): { workers: number; warnings: string[] } {
  return { workers: plan.workers, warnings: [] };
}

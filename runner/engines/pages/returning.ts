// Which visits are made by a person who has been here before, and so begin with that person's cache and storage.
import type { Plan, VisitAssignment } from '../../core/plan.ts';
import { seededStream } from '../../schedule/seeds.ts';

export interface Returning {
  /** The key under which the person's profile is kept between visits. */
  owner: string;
  /** The visit takes up a profile that an earlier one left. */
  reusesProfile: boolean;
  /** The visit leaves its profile for a later one. */
  keepsProfile: boolean;
}

/** Whether the scenario's visits arrive on a schedule, and are not made by a fixed set of users. */
export function isOpenLoad({ loads, scenarios }: Plan, { scenario }: VisitAssignment): boolean {
  return loads[scenarios[scenario]?.load ?? 0]?.shape.kind !== 'users';
}

/** A returning user keeps one profile from visit to visit. A returning arrival takes over one that was left. */
export function returningOf(plan: Plan, assignment: VisitAssignment, presetId: number): Returning {
  const { id, user, scenario } = assignment;
  const share = plan.scenarios[scenario]?.people.returning ?? 0;
  if (isOpenLoad(plan, assignment)) {
    // Drawn, since arrivals are dealt evenly to scenarios too, and two even patterns could fall in step.
    const reusesProfile = seededStream(plan.seed, id, 'returning')() < share;
    return { owner: `${presetId}`, reusesProfile, keepsProfile: share > 0 };
  }
  // Spread evenly over the users, so that the share holds among a few.
  const offset = share > 0 ? seededStream(plan.seed, 'returning')() : 0;
  const returns = Math.floor(user * share + offset) > Math.floor((user - 1) * share + offset);
  return { owner: `${presetId} ${user}`, reusesProfile: returns, keepsProfile: returns };
}

// What a watcher should be told before an action is carried out, since it would surprise them afterwards.
import { type Action, steeredLoad } from '../core/control.ts';
import { formatCount, formatDuration, plural } from '../core/format.ts';
import type { Plan } from '../core/plan.ts';
import type { Fold } from '../metrics/fold.ts';
import { peopleCutOff } from '../schedule/extra-bursts.ts';
import { turnsPerVisit } from '../schedule/pairs.ts';
import type { LoadAction } from './steering.ts';

export const inSeconds = (ms: number): string => formatDuration(1000 * Math.round(ms / 1000));

export function doubtOfComparison({ run, isSteered }: Fold): string | undefined {
  return run.plan.comparison?.allowMismatch === false && !isSteered
    ? 'A run that is steered cannot be compared, so this one will have no verdict.'
    : undefined;
}

export function doubtOfGroups(action: LoadAction, plan: Plan): string | undefined {
  const sizes = plan.scenarios.filter(({ load }) => load === steeredLoad(plan)).map(({ group = 1 }) => group);
  const size = Math.max(...sizes);
  const whole = size * turnsPerVisit(plan);
  if (size === 1) return undefined;
  if (action.kind === 'users' && action.users < whole)
    return `It takes ${plural(whole, 'user')} to fill a group, so no more visits will be made.`;
  if (action.kind !== 'burst' || action.people % whole === 0) return undefined;
  return `Only a multiple of ${formatCount(whole)} fills its groups, so some will wait in vain.`;
}

/** What the end of the load will do to a burst, unless the burst is sure to fit in before it. */
export function doubtOfEnd(
  burst: Extract<Action, { kind: 'burst' }>,
  plan: Plan,
  atMs: number,
  endMs: number,
): string | undefined {
  const { shape, visits } = plan.loads[steeredLoad(plan)]!;
  const leftMs = endMs - atMs;
  if (visits !== null)
    return shape.kind === 'users'
      ? `The load ends once its users have begun ${plural(visits, 'visit')}, and those who are due later will not come.`
      : `The load ends after ${plural(visits, 'visit')}, the burst's included, and those who are due later will not come.`;
  if (leftMs === Infinity)
    return `The run will go on until the burst is over, for ${inSeconds(burst.overMs)} or more.`;
  if (burst.overMs <= leftMs) return undefined;
  const late = peopleCutOff(burst, leftMs);
  const who =
    late > 0
      ? `about ${formatCount(late)} of these ${formatCount(burst.people)} will`
      : 'the last of these may';
  return `The load ends at ${inSeconds(endMs)}, so ${who} not come.`;
}

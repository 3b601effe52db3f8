// Which step a call belongs to, also when several run side by side.
import type { StepRun, StepWait } from './steps.ts';

/** Whether `step` is `outer`, or is nested in it. */
function isWithin(step: StepRun | undefined, outer: StepRun): boolean {
  for (let at = step; at; at = at.parent) if (at === outer) return true;
  return false;
}

function isRunningAt({ began, ended }: StepRun, at: number): boolean {
  return began.at <= at + 1 && at <= (ended?.at ?? Infinity);
}

function runsBeside(one: StepRun, other: StepRun): boolean {
  const overlaps =
    one.began.at < (other.ended?.at ?? Infinity) && other.began.at < (one.ended?.at ?? Infinity);
  return overlaps && !isWithin(one, other) && !isWithin(other, one);
}

/** When the step last sent the tab an input; 0 if it only read or waited there, and -1 if it did not use the tab. */
function lastUse({ activities }: StepRun, page: object, at: number): number {
  let last = -1;
  for (const activity of activities) {
    if (activity.page !== page || activity.began.at > at + 1) continue;
    const { actedAt = Infinity } = activity;
    last = Math.max(last, actedAt <= at + 1 ? actedAt : 0);
  }
  return last;
}

/**
 * `steps` are in the order of their start. Among steps that run side by side, a tab's call goes to the one that last
 * acted in that tab, and to none if the tab is only used by one that has ended.
 */
export function ownerOf(
  steps: readonly StepRun[],
  at: number,
  page: object | undefined,
): StepRun | undefined {
  const latest = steps.findLast((step) => isRunningAt(step, at));
  if (!latest || !page) return latest;
  const others = steps.filter((step) => runsBeside(step, latest) && lastUse(step, page, at) >= 0);
  if (others.length === 0) return latest;
  // Innermost first, since a parent has all the activities of its children.
  const users = [latest, ...others.toReversed()].filter((step) => isRunningAt(step, at));
  const last = Math.max(0, ...users.map((step) => lastUse(step, page, at)));
  return users.find((step) => lastUse(step, page, at) === last);
}

/** The waits that a step may be waiting for: its own, and those that were left open before it began. */
export function waitsOf(step: StepRun, waits: readonly StepWait[]): StepWait[] {
  return waits.filter(
    ({ owner, from }) =>
      isWithin(owner, step) || (from < step.began.at && !(owner && runsBeside(owner, step))),
  );
}

// Refuses a load that cannot fill its journeys' groups.
import { UsageError } from '../core/errors.ts';
import { formatCount, plural } from '../core/format.ts';
import type { Load, Scenario, Schedule } from '../core/plan.ts';
import { extents, usersLoop } from '../schedule/loads.ts';
import { turnsPerVisit, visitOfTurn } from '../schedule/pairs.ts';
import type { Roster } from '../schedule/roster.ts';
import { Seating } from '../schedule/seating.ts';

/** Whether the user chose the number of visits. One that follows from a rate or a file may leave a remainder. */
function isCounted({ shape, visits }: Load, planned: number): boolean {
  return shape.kind === 'burst' || shape.kind === 'users' || visits === planned;
}

function checkAtOnce({ name, group = 1 }: Scenario, load: Load, users: number, builds: number): void {
  const needed = group * builds;
  const perBuild = builds > 1 ? ', and --against needs one for each build' : '';
  if (usersLoop(load) && users < needed)
    throw new UsageError(
      `"${name}" is made by groups of ${formatCount(group)}${perBuild}, but the load has ${plural(users, 'user')}`,
      `give it at least ${formatCount(needed)}, as with --users ${needed}`,
    );
  if ((load.maxUsers ?? Infinity) < needed)
    throw new UsageError(
      `"${name}" is made by groups of ${formatCount(group)}${perBuild}, but maxUsers is ${load.maxUsers}`,
      `raise --max-users to at least ${needed}`,
    );
}

export function checkGroups(schedule: Schedule, roster: Roster, warnings: string[]): void {
  const grouped = schedule.scenarios.filter(({ group }) => group !== undefined);
  if (grouped.length === 0) return;
  const seating = new Seating(schedule, roster);
  const builds = turnsPerVisit(schedule);
  extents(schedule).forEach(({ users, visits }, index) => {
    const load = schedule.loads[index] as Load;
    for (const scenario of grouped) if (scenario.load === index) checkAtOnce(scenario, load, users, builds);
    const [only, ...others] = schedule.scenarios.filter((scenario) => scenario.load === index);
    const spare = only?.group && others.length === 0 && usersLoop(load) ? users % only.group : 0;
    if (spare > 0)
      warnings.push(
        `${plural(users, 'user')} do not make whole groups of ${only?.group}, so at most ${formatCount(users - spare)} are at the app at once.`,
      );
    const turns = visits ?? load.visits;
    if (!turns) return;
    const last = visitOfTurn(schedule, turns);
    const { size } = seating.seatOf(index, last) ?? {};
    const more = seating.lastTurnOf(index, last);
    if (size === undefined || more === turns) return;
    const fewer = more - size * builds;
    if (fewer > 0 && !isCounted(load, turns)) return;
    const { name } = schedule.scenarios[roster.scenarioOf(index, last)] as Scenario;
    throw new UsageError(
      `${plural(turns, 'visit')} cannot fill the groups of "${name}", which have ${formatCount(size)} members${builds > 1 ? ' for each build' : ''}`,
      `send ${[fewer, more].filter(Boolean).map(formatCount).join(' or ')}`,
    );
  });
}

// Divides one load between a few browsers and their replays. No I/O.
import type { LoadConfig } from '../config/types.ts';
import { UsageError } from '../core/errors.ts';
import type { Load, UsersShape } from '../core/plan.ts';
import { formatCount } from '../core/format.ts';
import { peakUsers } from '../schedule/users.ts';

export function checkShare(browsers: number, people: number, who: string): void {
  if (browsers < people) return;
  throw new UsageError(
    `--browsers ${browsers} leaves none of the load's ${formatCount(people)} ${who} for a cheaper kind of user`,
    'raise the load, such as --users 2000 --browsers 10, or leave out --browsers',
  );
}

/** Two loads that add up to the given one at every stage. The browsers keep their share, but are never all gone. */
export function splitUsers(
  given: LoadConfig,
  load: Load<UsersShape>,
  browsers: number,
): [LoadConfig, LoadConfig] {
  const users = peakUsers(load.shape);
  checkShare(browsers, users, 'users');
  if (load.visits !== null && load.visits < users) {
    throw new UsageError(
      `${formatCount(load.visits)} visits are too few for ${formatCount(users)} users`,
      'raise --visits, or give a --duration instead',
    );
  }
  const share = (amount: number): number =>
    amount > 0 ? Math.max(1, Math.round((amount * browsers) / users)) : 0;
  const side = (part: (amount: number) => number): LoadConfig => {
    const visits = load.visits === null ? {} : { visits: part(load.visits) };
    if (!given.stages && !given.stepping) return { ...given, users: part(users), ...visits };
    const stages = load.shape.stages.flatMap(({ durationMs, from, to }, index, all) => [
      ...(from === (all[index - 1]?.to ?? 0) ? [] : [{ duration: 0, users: part(from) }]),
      { duration: durationMs, users: part(to) },
    ]);
    return {
      start: given.start,
      pace: given.pace,
      duration: load.durationMs ?? undefined,
      stages,
      ...visits,
    };
  };
  return [side(share), side((amount) => amount - share(amount))];
}

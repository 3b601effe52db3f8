import type { ShareChange, FunctionTime, ProfileDifference, ProfileSummary } from '../core/probes.ts';

/** So many are kept of those that grew most, and so many of those that shrank most. */
const KEPT_FUNCTIONS = 20;

type Side = Pick<ProfileSummary, 'durationMs' | 'owners' | 'functions'>;

function changes<Timed extends { ms: number }>(
  sides: Record<keyof ShareChange, Side>,
  rowsOf: (side: Side) => Timed[],
  keyOf: (row: Timed) => string,
): (Omit<Timed, 'ms'> & ShareChange)[] {
  const found = new Map<string, Omit<Timed, 'ms'> & ShareChange>();
  // The later profile goes first, so that its locations are the ones shown.
  for (const side of ['after', 'before'] as const) {
    for (const row of rowsOf(sides[side])) {
      const { ms, ...rest } = row;
      const change = found.get(keyOf(row)) ?? { ...rest, before: 0, after: 0 };
      change[side] += (100 * ms) / sides[side].durationMs;
      found.set(keyOf(row), change);
    }
  }
  const round = (percent: number): number => Math.round(10 * percent) / 10;
  return [...found.values()]
    .sort((a, b) => b.after - b.before - (a.after - a.before))
    .map((change) => ({ ...change, before: round(change.before), after: round(change.after) }));
}

/** Between two versions of an app a function keeps its name, but seldom its line or its folder. */
function identity({ name, location, owner }: FunctionTime): string {
  return JSON.stringify([owner.kind, owner.name, name, location.replace(/^.*\/|:\d+$/g, '')]);
}

/** Functions of one name in one file, most of them anonymous, count as one, which has no one line. */
function merged(functions: FunctionTime[]): FunctionTime[] {
  const counts = new Map<string, number>();
  for (const one of functions) counts.set(identity(one), (counts.get(identity(one)) ?? 0) + 1);
  return functions.map((one) =>
    counts.get(identity(one)) === 1 ? one : { ...one, location: one.location.replace(/:\d+$/, '') },
  );
}

/** What grew and what shrank from one profile to another, of one run or of two. */
export function profileDifference(before: Side, after: Side): ProfileDifference {
  const sides = { before, after };
  return {
    owners: changes(
      sides,
      ({ owners }) => owners,
      ({ kind, name }) => `${kind} ${name}`,
    ),
    functions: changes(sides, ({ functions }) => merged(functions), identity).filter(
      ({ before, after }, index, { length }) =>
        index < KEPT_FUNCTIONS || (index >= length - KEPT_FUNCTIONS && after < before),
    ),
  };
}

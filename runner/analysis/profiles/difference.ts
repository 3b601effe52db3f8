import type { Change, ProfileDifference, ProfileSummary } from '../../model/probes.ts';

const KEPT_FUNCTIONS = 20;

type Side = Pick<ProfileSummary, 'durationMs' | 'owners' | 'functions'>;

function changes<Row extends { ms: number }>(
  sides: Record<keyof Change, Side>,
  rowsOf: (side: Side) => Row[],
  keyOf: (row: Row) => string,
): (Omit<Row, 'ms'> & Change)[] {
  const found = new Map<string, Omit<Row, 'ms'> & Change>();
  // The later profile goes first, so that its locations are the ones shown.
  for (const side of ['after', 'before'] as const) {
    for (const row of rowsOf(sides[side])) {
      const { ms, ...rest } = row;
      const change = found.get(keyOf(row)) ?? { ...rest, before: 0, after: 0 };
      change[side] = Math.round(10 * (change[side] + (100 * ms) / sides[side].durationMs)) / 10;
      found.set(keyOf(row), change);
    }
  }
  return [...found.values()].sort((a, b) => b.after - b.before - (a.after - a.before));
}

/** What grew from one profile to another, of one run or of two. */
export function profileDifference(before: Side, after: Side): ProfileDifference {
  const sides = { before, after };
  return {
    owners: changes(
      sides,
      ({ owners }) => owners,
      ({ kind, name }) => `${kind} ${name}`,
    ),
    functions: changes(
      sides,
      ({ functions }) => functions,
      // Between two versions of an app a function keeps its name, but seldom its line or its folder.
      ({ name, location, owner }) =>
        JSON.stringify([owner.kind, owner.name, name, location.replace(/^.*\/|:\d+$/g, '')]),
    ).slice(0, KEPT_FUNCTIONS),
  };
}

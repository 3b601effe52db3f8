// What only some visits did becomes a condition, which holds for about the same share of replays.
import { areSame, isSubset, type Visits } from '../capture/align.ts';
import type { CapturedVisit } from '../capture/types.ts';
import type { Code, Variable } from '../code/code.ts';
import type { RecordedVisit } from './recorded-visit.ts';

export interface Condition extends Variable {
  /** The visits for which it held. */
  visits: Visits;
  /** The visits that came to the point where it is tested. */
  among: Visits;
  /** The browser journey's own `random.chance` decided it, so that its probability is known and not estimated. */
  isExact?: boolean;
}

export function isCondition(variable: Variable): variable is Condition {
  return 'among' in variable;
}

/** The browser journey's `random.chance` that fell one way in exactly the condition's visits, if there is one. */
function chanceBehind({ visits, among }: Condition): { key: string; probability: number } | undefined {
  const [first] = among;
  for (const [key, { call, given }] of first?.draws ?? []) {
    for (const side of call === 'chance' ? [true, false] : []) {
      if ([...among].every((visit) => visit.draws.get(key)?.value === (visits.has(visit) === side)))
        return { key, probability: side ? Number(given[0]) : 1 - Number(given[0]) };
    }
  }
  return undefined;
}

function chance(probability: number): string {
  return `random.chance(${Number(probability.toPrecision(3))})`;
}

export class BranchConditions {
  private readonly all: Condition[] = [];

  constructor(readonly recorded: RecordedVisit) {}

  of(visits: Visits, among: Visits): Condition {
    const known = this.all.find((one) => areSame(one.visits, visits) && areSame(one.among, among));
    if (known) return known;
    const condition: Condition = { hint: 'branch', visits, among };
    condition.isExact = chanceBehind(condition) !== undefined;
    this.all.push(condition);
    return condition;
  }

  /**
   * Gives each its value, in clauses of the wider ones. So what went together in the recording goes together in a
   * replay, what excluded each other still does, and a call that needs another's result is never made without it.
   */
  define(used: Condition[]): void {
    const widestFirst = this.all
      .filter((one) => used.includes(one))
      .sort((a, b) => b.visits.size - a.visits.size);
    widestFirst.forEach((condition, index) => {
      const own = chanceBehind(condition);
      const clauses: Code[] = [];
      let pool: CapturedVisit[] = [...condition.among];
      for (const wider of widestFirst.slice(0, index)) {
        // Two draws of the journey's own are independent, however they happened to fall.
        if (own && chanceBehind(wider)?.key !== own.key) continue;
        const side = isSubset(condition.visits, wider.visits);
        const rest = pool.filter((visit) => wider.visits.has(visit) === side);
        if (!isSubset(new Set(pool), wider.among) || rest.length === pool.length) continue;
        if (!isSubset(condition.visits, new Set(rest))) continue;
        wider.isPinned = true;
        clauses.push([side ? '' : '!', wider]);
        pool = rest;
      }
      if (pool.length > condition.visits.size)
        clauses.push(own ? chance(own.probability) : this.recorded.isOneOf(condition.visits, new Set(pool)));
      condition.value = clauses.flatMap((clause, nth) => (nth > 0 ? [' && ', clause] : [clause]));
    });
  }
}

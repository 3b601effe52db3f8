// The browser journey's seeded choices. A replay makes them anew, from the whole range and not only from what was seen.
import type { Draw } from '../../core/notes.ts';
import type { CapturedVisit, Json } from '../capture/types.ts';
import { call, member, type Code, type Variable } from '../code/code.ts';
import { same, valueAt, type CodeScope, type Origin } from './origins.ts';

type Draws = Map<CapturedVisit, Draw>;

/** `random.int(2, 5)`, if that is what gave each of these visits its number. */
export function intBehind(numbers: Map<CapturedVisit, number>): Code | undefined {
  const [first] = numbers.keys();
  for (const [key, { call: kind, given }] of first?.draws ?? []) {
    const fits = ([visit, number]: [CapturedVisit, number]): boolean =>
      visit.draws.get(key)?.value === number && same(visit.draws.get(key)?.given as Json, given as Json);
    if (kind === 'int' && [...numbers].every(fits)) return call('random.int', ...given.map(String));
  }
  return undefined;
}

/** The expression for the number of words that `random.text` was asked for. */
function wordsOf(draws: Draws): Code {
  const counts = new Map([...draws].map(([visit, { given }]) => [visit, Number(given[0])]));
  const least = Math.min(...counts.values());
  const most = Math.max(...counts.values());
  return least === most ? String(least) : (intBehind(counts) ?? call('random.int', `${least}`, `${most}`));
}

function originOfDraw(draws: Draws, { call: kind, given }: Draw, scope: CodeScope): Origin {
  const isOfRecords = kind === 'pick' && given.some((item) => typeof item === 'object' && item !== null);
  let variable: Variable | undefined;
  const draw = (isSecret: boolean): Variable => {
    if (isOfRecords) return { hint: 'choice', value: call('random.int', '0', String(given.length - 1)) };
    if (kind === 'pick')
      return { hint: 'choice', value: call('random.pick', scope.list(given as Json[], 'choices', isSecret)) };
    if (kind === 'text') return { hint: 'text', value: call('random.text', wordsOf(draws)) };
    return { hint: 'drawn', value: call(`random.${kind}`, ...given.map(String)) };
  };
  return {
    valueIn: (visit) => draws.get(visit)?.value as Json | undefined,
    code(path, isSecret) {
      variable ??= scope.bind(draw(isSecret));
      if (!isOfRecords) return member(variable, path);
      // Only the fields that are sent are written down: an account's password may stand beside its name.
      const column = given.map((item) => valueAt(item as Json, path) ?? null);
      return [
        scope.list(column, `${path.findLast((key) => typeof key === 'string') ?? 'choice'}s`, isSecret),
        '[',
        variable,
        ']!',
      ];
    },
  };
}

export class Choices {
  private readonly used = new Map<string, { origin: Origin; visits: Set<CapturedVisit> }>();
  /** Kept until a draw is used, since the slots of a call ask for the same visits. */
  private latest: { key: string; origins: Origin[] } | undefined;

  /** The draws that all of `visits` made. Those that no call has used yet come first. */
  origins(visits: CapturedVisit[], scope: CodeScope): Origin[] {
    const key = visits.map(({ id }) => id).join();
    if (this.latest?.key !== key) this.latest = { key, origins: this.findOrigins(visits, scope) };
    return this.latest.origins;
  }

  private findOrigins(visits: CapturedVisit[], scope: CodeScope): Origin[] {
    const fresh: Origin[] = [];
    const again: Origin[] = [];
    for (const [key, first] of visits[0]?.draws ?? []) {
      const known = this.used.get(key);
      if (known && visits.every((visit) => known.visits.has(visit))) {
        again.push(known.origin);
        continue;
      }
      const draws: Draws = new Map();
      for (const visit of visits) {
        const draw = visit.draws.get(key);
        if (draw && (draw.call === 'text' || same(draw.given as Json, first.given as Json)))
          draws.set(visit, draw);
      }
      if (draws.size < visits.length) continue;
      const origin = originOfDraw(draws, first, scope);
      fresh.push({
        isDrawn: true,
        valueIn: (visit, at) =>
          (draws.get(visit)?.at ?? Infinity) <= at ? origin.valueIn(visit, at) : undefined,
        code: (path, isSecret) => {
          this.used.set(key, { origin, visits: new Set(visits) });
          this.latest = undefined;
          return origin.code(path, isSecret);
        },
      });
    }
    // The latest draw is the likeliest cause.
    return [...fresh.reverse(), ...again];
  }
}

/** A sentence for each `random.chance` that always fell the same way, and so hid a branch. */
export function unseenBranches(visits: CapturedVisit[]): string[] {
  const chances = new Map<string, { probability: number; outcomes: Set<unknown> }>();
  for (const { call: kind, given, location, value } of visits.flatMap(({ draws }) => [...draws.values()])) {
    const probability = Number(given[0]);
    if (kind !== 'chance' || probability === 0 || probability === 1) continue;
    const chance = chances.get(location) ?? { probability, outcomes: new Set() };
    chances.set(location, chance);
    chance.outcomes.add(value);
  }
  return [...chances]
    .filter(([, { outcomes }]) => outcomes.size === 1)
    .map(
      ([location, { probability, outcomes }]) =>
        `The chance of ${probability} at ${location} ${outcomes.has(true) ? 'always' : 'never'} came true, so the other way is not recorded. Record more --visits.`,
    );
}

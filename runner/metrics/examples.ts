// The single visits that a page can open: some examples of each cause of failure, and the slowest.
import type { VisitRecord } from '../core/evidence.ts';
import { getOrCreate } from '../core/maps.ts';

const EXAMPLES_PER_CAUSE = 5;
/** The most examples that are kept. Past half of that, only a cause that has none yet gets one. */
const MAX_EXAMPLES = 300;
/** How many of the slowest are kept in each scenario. With one list, a crowd of protocol users would push out the few browsers. */
const SLOWEST = 10;

type Cause = { scenario: string; step: string | null; message: string; location: string | null };

export function causeKey({ scenario, step, message, location }: Cause): string {
  return JSON.stringify([scenario, step, message, location]);
}

export class Examples {
  private readonly byCause = new Map<string, VisitRecord[]>();
  private readonly slowest = new Map<string, VisitRecord[]>();
  private examples = 0;

  add(visit: VisitRecord): void {
    const { scenario, failure } = visit;
    const others = (this.slowest.get(scenario) ?? []).filter(({ id }) => id !== visit.id);
    if (!failure) {
      this.slowest.set(
        scenario,
        [...others, visit].sort((a, b) => b.waitedMs - a.waitedMs).slice(0, SLOWEST),
      );
      return;
    }
    if (this.examples >= MAX_EXAMPLES) return;
    const examples = getOrCreate(this.byCause, causeKey({ scenario, ...failure }), () => []);
    if (examples.length >= (this.examples < MAX_EXAMPLES / 2 ? EXAMPLES_PER_CAUSE : 1)) return;
    this.slowest.set(scenario, others);
    examples.push(visit);
    this.examples++;
  }

  /** The first of every list, then the second, and so on: whoever has room only for some takes them from the front. */
  get all(): VisitRecord[] {
    const lists = [...this.slowest.values(), ...this.byCause.values()];
    return Array.from({ length: SLOWEST }, (_, rank) => lists.flatMap((list) => list[rank] ?? [])).flat();
  }
}

// Stretches of a run in seconds, and arithmetic over them.
/** The seconds from `from` up to, and without, `to`. */
export interface Period {
  from: number;
  to: number;
}

export function lengthOf({ from, to }: Period): number {
  return Math.max(0, to - from);
}

/** About equal parts, which begin at multiples of `grain` from the period's start. */
export function split(period: Period, parts: number, grain = 1): Period[] {
  const edge = (at: number): number =>
    period.from + grain * Math.round((at * lengthOf(period)) / parts / grain);
  return Array.from({ length: parts }, (_, at) => ({
    from: edge(at),
    to: Math.min(period.to, edge(at + 1)),
  }));
}

export function sumOver(bySecond: number[], { from, to }: Period): number {
  let total = 0;
  for (let second = from; second < to; second++) total += bySecond[second] ?? 0;
  return total;
}

export function meanOver(bySecond: number[], period: Period): number {
  return sumOver(bySecond, period) / Math.max(1, lengthOf(period));
}

/** The mean over the items that have a value. */
export function meanOf<Item>(items: Item[], value: (item: Item) => number | undefined): number | undefined {
  let total = 0;
  let count = 0;
  for (const item of items) {
    const one = value(item);
    if (one === undefined) continue;
    total += one;
    count++;
  }
  return count === 0 ? undefined : total / count;
}

/** The first item with the highest value. */
export function maxBy<Item>(items: readonly Item[], value: (item: Item) => number): Item | undefined {
  let best: Item | undefined = undefined;
  let most: number = -Infinity;
  for (const item of items) {
    const one = value(item);
    if (!(one > most)) continue;
    best = item;
    most = one;
  }
  return best;
}

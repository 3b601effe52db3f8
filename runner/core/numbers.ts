/** Rounds to a thousandth, which for times is a microsecond. */
export function round(value: number): number {
  return Math.round(value * 1000) / 1000;
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function sumOf<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

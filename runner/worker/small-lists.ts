// Lists that nearly always hold one item or none, of which a worker has several for each visit. `push` would make
// room for 16 more, and `concat` and `filter` are slow for lists this short.

export const NONE: readonly never[] = [];

export function including<Item>(list: readonly Item[], item: Item): readonly Item[] {
  return list.length === 0 ? [item] : list.concat([item]);
}

export function without<Item>(list: readonly Item[], item: Item): readonly Item[] {
  return list.length === 1 && list[0] === item ? NONE : list.filter((other) => other !== item);
}

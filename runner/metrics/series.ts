import type { Series } from '../model/events.ts';

export function keyOf({ metric, name, scenario, step, detail, warmup }: Series): string {
  return JSON.stringify([metric, name, scenario, step, detail, warmup]);
}

export function entry<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

// A slot is one place in a call's parameters, with the value that each visit sent there.
import type { AlignedNode } from '../capture/align.ts';
import type { CapturedEvent, Json } from '../capture/types.ts';
import type { Slot } from './origins.ts';
import { isSecretUnder } from './secrets.ts';

export function slotOf<Kind extends CapturedEvent, Value>(
  { seen }: AlignedNode<Kind>,
  where: string,
  read: (event: Kind) => Value,
): Slot<Value> {
  const samples = [...seen].map(([visit, event]) => ({ visit, at: event.at, value: read(event) }));
  return { samples, where, name: '', isSecret: false };
}

/** The slot inside a slot, over the visits that have it. */
export function inside<Outer>(
  slot: Slot<Outer>,
  key: string | number,
  read: (value: Outer) => Json | undefined,
): Slot {
  const samples = slot.samples.flatMap((sample) => {
    const value = read(sample.value);
    return value === undefined ? [] : [{ ...sample, value }];
  });
  const name = typeof key === 'number' ? slot.name : key;
  return {
    samples,
    name,
    where: typeof key === 'number' ? `${slot.where}[${key}]` : `${slot.where}.${key}`,
    isSecret: slot.isSecret || samples.some(({ value }) => isSecretUnder(name, value)),
  };
}

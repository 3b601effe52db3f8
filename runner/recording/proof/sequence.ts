// Whether replays asked for the browsers' pages and made their calls, as often and in the same order.
import { plural } from '../../core/format.ts';
import { byName, type Effect, type Sides } from './effects.ts';

type Named = Map<string, Effect[]>;

function differingCount(name: string, browsers: Named[], replay: Named): string[] {
  const [count = 0, ...others] = browsers.map((named) => named.get(name)?.length ?? 0);
  const copies = replay.get(name)?.length ?? 0;
  if (copies === 0) return [`every browser sent ${name}, and a replay did not`];
  const differs = others.every((other) => other === count) && copies !== count;
  return differs ? [`every browser sent ${name} ${plural(count, 'time')}, and a replay ${copies}`] : [];
}

function differingOrder(writes: string[], browsers: Named[], replay: Named): string[] {
  const first = (named: Named, name: string): { at: number; doneAt: number } =>
    named.get(name)?.[0]?.event ?? { at: NaN, doneAt: NaN };
  return writes.flatMap((earlier) =>
    writes.flatMap((later) =>
      browsers.every((named) => first(named, earlier).doneAt < first(named, later).at) &&
      first(replay, later).at < first(replay, earlier).at
        ? `every browser sent ${earlier} before ${later}, and a replay after it`
        : [],
    ),
  );
}

/** For visits that went to their ends. What only some browsers did is a branch, which a replay need not take. */
export function differingSequences(sides: Sides): string[] {
  const browsers = sides.browsers.map(byName);
  const common = [...(browsers[0] ?? [])].filter(([name]) => browsers.every((named) => named.has(name)));
  const writes = common.flatMap(([name, [effect]]) => (effect?.writes ? name : []));
  return sides.replays
    .map(byName)
    .flatMap((replay) => [
      ...common.flatMap(([name]) => differingCount(name, browsers, replay)),
      ...differingOrder(writes, browsers, replay),
    ]);
}

import type { Series } from '../core/events.ts';
import { getOrCreate } from '../core/maps.ts';

type Branch = Map<unknown, unknown>;

const newBranch = (): Branch => new Map();

function branch(parent: Branch, tag: string | undefined): Branch {
  return getOrCreate(parent, tag, newBranch) as Branch;
}

/** Values by series, whether of the warm-up or not. A tree, since making a key for every series of every batch is slow. */
export class SeriesMap<Value> {
  private readonly root: Branch = new Map();

  constructor(private readonly create: (series: Series) => Value) {}

  at(series: Series): Value {
    const leaves = branch(
      branch(branch(branch(this.root, series.metric), series.scenario), series.detail),
      series.step,
    );
    let value = leaves.get(series.name) as Value | undefined;
    if (value === undefined) {
      value = this.create(series);
      leaves.set(series.name, value);
    }
    return value;
  }
}

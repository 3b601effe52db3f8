// The tools that every kind of journey is given.
import type { VisitHost } from '../engines/engine.ts';
import type { Audit } from '../api/audit.ts';
import type { Metrics, Random, Step, Think, VisitTools } from '../api/journey.ts';
import type { Delivery, Group } from '../api/multiplayer.ts';
import { now } from '../core/clock.ts';
import { recordingDraws } from '../api/record-draws.ts';
import { createRandom } from '../api/random.ts';
import type { Meter } from '../core/meter.ts';
import type { Pause } from '../core/plan.ts';
import type { Duration } from '../core/duration.ts';
import { drawPause, parsePause, type PauseSpec } from '../schedule/pause.ts';
import type { RandomSource } from '../schedule/seeds.ts';

/** The largest custom value, so that no sum of values becomes infinite. */
const MAX_VALUE = 1e15;

function createMetrics(meter: Meter): Metrics {
  const labels = (call: string, name: string, value: number): { name: string } => {
    if (
      typeof name !== 'string' ||
      name === '' ||
      !Number.isFinite(value) ||
      value < 0 ||
      value > MAX_VALUE
    ) {
      throw new TypeError(
        `metrics.${call}(${String(name)}, ${value}): give a name, and a number from 0 to 1e15`,
      );
    }
    return { name: meter.name('custom metrics', name) };
  };
  let counted: Set<string> | undefined;
  return {
    count(name, amount = 1) {
      const named = labels('count', name, amount);
      meter.count('custom.count', named, amount);
      if (amount === 0 || (counted ??= new Set()).has(named.name)) return;
      counted.add(named.name);
      meter.count('custom.count.visits', named);
    },
    time: (name, ms) => meter.time('custom.time', labels('time', name, ms), ms),
  };
}

/** Most journeys use few of their tools, and a worker holds thousands of sets, so the larger ones are made on first use. */
class Tools implements VisitTools {
  declare readonly random: Random;
  declare readonly metrics: Metrics;
  declare readonly audit: Audit;
  declare readonly group: Group;
  declare readonly delivery: Delivery;
  readonly visit: VisitTools['visit'];
  readonly data: VisitTools['data'];
  readonly think: Think = this.#think.bind(this);
  readonly #common: SharedByParts;
  readonly #part: string;
  #random: Random | undefined;
  #pauses: RandomSource | undefined;

  /** Own properties, unlike a class's getters, so that `{ ...tools }` has them. */
  static readonly #LAZY: PropertyDescriptorMap = {
    random: {
      enumerable: true,
      get(this: Tools) {
        const { host } = this.#common;
        this.#random ??= createRandom(host.stream(this.#part));
        return host.sendsAllNotes ? recordingDraws(this.#random, host.meter) : this.#random;
      },
    },
    metrics: {
      enumerable: true,
      get(this: Tools) {
        return (this.#common.metrics ??= createMetrics(this.#common.host.meter));
      },
    },
    audit: {
      enumerable: true,
      get(this: Tools): Audit {
        return { saved: (name, key) => this.#common.host.saveAnswer(name, key) };
      },
    },
    group: {
      enumerable: true,
      get(this: Tools) {
        return this.#common.host.multiplayer.group;
      },
    },
    delivery: {
      enumerable: true,
      get(this: Tools) {
        return this.#common.host.multiplayer.delivery;
      },
    },
  };

  constructor(
    common: SharedByParts,
    part: string,
    readonly step: Step,
    readonly shared: unknown,
  ) {
    const { id, user, row } = common.host.assignment;
    this.#common = common;
    this.#part = part;
    this.visit = { id, user };
    this.data = row;
    Object.defineProperties(this, Tools.#LAZY);
  }

  #think(spec?: PauseSpec, max?: Duration): Promise<void> {
    const { host, defaultThink } = this.#common;
    const pause =
      spec === undefined
        ? defaultThink
        : parsePause(max === undefined ? spec : [spec as Duration, max], 'think');
    if (pause.kind === 'fixed') return host.pause(host.scaled(pause.ms), pause);
    return host.pause(
      host.scaled(drawPause(pause, (this.#pauses ??= host.stream(`${this.#part} think`)))),
      pause,
    );
  }
}

/** What the parts of a visit, its login and its journey, share. */
interface SharedByParts {
  host: VisitHost;
  defaultThink: Pause;
  metrics: Metrics | undefined;
}

/** Makes the tools that a journey is given, for each part of its visit. */
export function toolsFactory(
  host: VisitHost,
  step: Step,
  defaultThink: Pause,
  shared: unknown,
): (part: string) => VisitTools {
  const common = { host, defaultThink, metrics: undefined };
  return (part) => {
    if (host.sendsAllNotes) host.meter.note({ kind: 'part', name: part, at: now() });
    return new Tools(common, part, step, shared);
  };
}

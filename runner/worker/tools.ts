import type { VisitHost } from '../engines/engine.ts';
import type { Metrics, Step, Think, VisitTools } from '../journey/api.ts';
import { now } from '../journey/clock.ts';
import { noting } from '../journey/noting.ts';
import { createRandom } from '../journey/random.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Pause } from '../model/plan.ts';
import type { Duration } from '../schedule/duration.ts';
import { drawPause, parsePause, type PauseSpec } from '../schedule/pause.ts';

function createMetrics(meter: Meter): Metrics {
  const labels = (call: string, name: string, value: number): { name: string } => {
    if (typeof name !== 'string' || name === '' || !Number.isFinite(value) || value < 0) {
      throw new TypeError(
        `metrics.${call}(${String(name)}, ${value}): give a name, and a number of 0 or more`,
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

/** Makes the tools that a journey is given, for each part of its visit. */
export function toolmaker(
  host: VisitHost,
  step: Step,
  usual: Pause,
  shared: unknown,
): (part: string) => VisitTools {
  const { id, user, row } = host.ticket;
  const metrics = createMetrics(host.meter);
  return (part) => {
    if (host.isFollowed) host.meter.note({ kind: 'part', name: part, at: now() });
    const random = createRandom(host.stream(part));
    const pauses = host.stream(`${part} think`);
    const think: Think = (spec?: PauseSpec, max?: Duration) => {
      const pause =
        spec === undefined ? usual : parsePause(max === undefined ? spec : [spec as Duration, max], 'think');
      return host.pause(host.scaled(drawPause(pause, pauses)), pause);
    };
    return {
      step,
      think,
      metrics,
      shared,
      random: host.isFollowed ? noting(random, host.meter) : random,
      visit: { id, user },
      data: row,
    };
  };
}

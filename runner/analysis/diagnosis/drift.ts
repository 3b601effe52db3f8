// Response time or memory that climbs while the load stays the same.
import type { Finding } from '../../core/diagnosis.ts';
import { formatBytes, formatMs } from '../../core/format.ts';
import type { RunHistory } from './run-history.ts';
import { ROLES } from '../../metrics/observations.ts';
import { samplesWith, usageOf, type Server } from './servers.ts';
import { maxBy, lengthOf, meanOver, split, sumOver, type Period } from './periods.ts';
import { atConstantLoad, sentences } from './words.ts';

const PARTS = 5;
const MIN_TIMES_IN_PART = 8;
const RESPONSE = { factor: 1.3, ms: 10 };
/** A young process grows its heap for minutes, so a short run must show more. */
const MEMORY = { short: { factor: 1.4, bytes: 64e6 }, long: { factor: 1.2, bytes: 32e6 }, longSeconds: 300 };

/** Whether each part is above the last, in both halves by a fair share: neither one jump nor a curve that levels off. */
function climbs(levels: number[], factor: number, amount: number): boolean {
  const first = levels[0] ?? 0;
  const middle = levels[PARTS >> 1] ?? 0;
  const last = levels.at(-1) ?? 0;
  const rise = last - first;
  const steps = levels.slice(1).map((level, at) => level - (levels[at] ?? 0));
  return (
    last >= factor * first &&
    rise >= amount &&
    steps.every((step) => step > 0 && step <= 0.7 * rise) &&
    middle - first >= 0.1 * rise &&
    last - middle >= 0.3 * rise
  );
}

/** The server whose CPU for each call grew most, if that can account for the added time. */
function costliestGrowth(
  history: RunHistory,
  servers: Server[],
  [early, late]: [Period, Period],
): { name: string; from: number; to: number } | undefined {
  const perCall = (server: Server, period: Period): number =>
    (10 * (usageOf(history, server, period)?.cpu ?? NaN) * lengthOf(period)) /
    sumOver(history.activity('calls'), period);
  const costs = servers.map((server) => ({
    name: server.name,
    from: perCall(server, early),
    to: perCall(server, late),
  }));
  return maxBy(
    costs.filter(({ from, to }) => Number.isFinite(to) && to >= 1.25 * from && to - from >= 0.5),
    ({ from, to }) => to - from,
  );
}

/**
 * Whether responses are short beside the period. Otherwise the users of one burst are still waiting their turn, each
 * longer than the last, and a constant number of them is no constant load.
 */
export function hasSettled(history: RunHistory, period: Period): boolean {
  const operations = ROLES.flatMap((role) => history.operationsOf(role));
  const longestMs = (1000 * lengthOf(period)) / 2;
  return operations.every((operation) => history.times(operation, period).percentileOrZero(50) < longestMs);
}

export function responseDrift(history: RunHistory, servers: Server[], period: Period): Finding | undefined {
  const parts = split(period, PARTS, history.observations.sliceSeconds);
  if (parts.some((part) => meanOver(history.saturated, part) >= 0.5)) return undefined;
  for (const role of ROLES) {
    const climbing = history.operationsOf(role).flatMap((operation) => {
      const times = parts.map((part) => history.times(operation, part));
      const medians = times.map((one) => one.percentileOrZero(50));
      const first = medians[0] ?? 0;
      const last = medians.at(-1) ?? 0;
      // Five medians of a wide scatter rise by chance once in 120 tries.
      const isBeyondChance =
        last > (times[0]?.percentileOrZero(75) ?? 0) && first < (times.at(-1)?.percentileOrZero(25) ?? 0);
      const hasEnough = times.every(({ count }) => count >= MIN_TIMES_IN_PART);
      return hasEnough && isBeyondChance && climbs(medians, RESPONSE.factor, RESPONSE.ms)
        ? { operation, medians, first, last }
        : [];
    });
    const most = maxBy(climbing, ({ first, last }) => last - first);
    if (!most) continue;
    const cost = costliestGrowth(history, servers, [parts[0] ?? period, parts.at(-1) ?? period]);
    return {
      kind: 'response-drift',
      probe: cost?.name ?? null,
      text: `${history.label(most.operation)} drifts: its median climbed from ${formatMs(most.first)} to ${formatMs(most.last)} ${atConstantLoad(history, period)}.`,
      evidence: sentences(
        `Its medians in five equal parts of that time were ${most.medians.map(formatMs).join(', ')}.`,
        cost &&
          `${cost.name}'s CPU for each call rose with it, from ${formatMs(cost.from)} to ${formatMs(cost.to)}. That is a correlation.`,
      ),
      next: 'Run again with no restart. If it starts as slow as it ended, something piles up: look for a query with no index, or a list that only grows.',
    };
  }
  return undefined;
}

export function memoryDrift(history: RunHistory, server: Server, period: Period): Finding | undefined {
  const parts = split(period, PARTS);
  // The lowest level of each part, since garbage comes and goes.
  const floors = (field: 'memory' | 'heap'): number[] =>
    parts.map((part) =>
      samplesWith(history, server, part, field).reduce(
        (least, { memory, heap }) => Math.min(least, (field === 'heap' ? heap?.used : memory) ?? least),
        Infinity,
      ),
    );
  const memory = floors('memory');
  const heap = floors('heap');
  const { factor, bytes } = lengthOf(period) >= MEMORY.longSeconds ? MEMORY.long : MEMORY.short;
  if (!memory.every(Number.isFinite) || !climbs(memory, factor, bytes)) return undefined;
  const sample = history.samples(server.name, period).at(-1);
  // MongoDB fills its cache by design.
  if (sample?.mongo || maxBy(sample?.processes ?? [], (one) => one.memory)?.name === 'mongod')
    return undefined;
  const first = memory[0] ?? 0;
  const last = memory.at(-1) ?? 0;
  const perMinute = (60 * (last - first)) / ((lengthOf(period) * (PARTS - 1)) / PARTS);
  return {
    kind: 'memory-drift',
    probe: server.name,
    text: `${server.name}'s memory climbed from ${formatBytes(first)} to ${formatBytes(last)} ${atConstantLoad(history, period)}.`,
    evidence: sentences(
      `Its lowest levels in five equal parts of that time were ${memory.map(formatBytes).join(', ')}: about ${formatBytes(perMinute)} more each minute.`,
      heap.every(Number.isFinite) && `Those of its heap were ${heap.map(formatBytes).join(', ')}.`,
    ),
    next: 'Run for longer: a cache, or garbage that is not yet collected, levels off, and a leak does not. Two heap snapshots then show what is kept.',
  };
}

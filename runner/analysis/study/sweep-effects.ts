// What a sweep says: how each setting scales, which helped most, and what it cannot show.
import { round, sum } from '../../core/numbers.ts';
import type { Attempt, Cell, Effect, SweepRow, Sweep } from '../../core/study.ts';
import { plural } from '../../core/format.ts';
import { criticalT } from '../comparison/student.ts';
import { isUsable, describeCell, LOAD_KEYS, throughputOrCapacity } from './cells.ts';

/** Without repeated runs the noise is unknown, so only a ratio of at least this counts as a gain. */
const MIN_GAIN = 1.1;
/** Below this share of the best throughput per user at a lighter load, the app is limiting its users. */
const MIN_THROUGHPUT_SHARE = 0.9;

interface MeasuredCell extends SweepRow {
  /** The logarithms of its runs' throughputs or capacities, in which ratios are differences. */
  logs: number[];
}

interface Noise {
  deviation: number;
  freedom: number;
}

const average = (values: number[]): number => values.reduce((a, b) => a + b, 0) / values.length;
const formatRatio = (ratio: number): string => `${Number(ratio.toPrecision(ratio < 1 ? 2 : 3))}×`;

/** The spread between runs of one cell, pooled over the cells. */
function noiseOf(rows: MeasuredCell[]): Noise | undefined {
  const freedom = sum(rows.map(({ logs }) => logs.length - 1));
  const squares = rows.flatMap(({ logs }) => logs.map((log) => (log - average(logs)) ** 2));
  return freedom > 0 ? { deviation: Math.sqrt(sum(squares) / freedom), freedom } : undefined;
}

/**
 * Whether the app limited this cell. A capacity search must have found the limit. Otherwise there must be a
 * bottleneck, and lower throughput per user than in lighter cells without one, if there are any.
 */
function isLimitedByApp(row: MeasuredCell, rows: MeasuredCell[]): boolean {
  if (row.capacity) return !row.capacity.atLeast;
  const usersOf = ({ cell }: MeasuredCell): number => Number(cell.users);
  const throughputPerUser = (one: MeasuredCell): number => Math.exp(average(one.logs)) / usersOf(one);
  const calm = rows.filter((other) => other.bottleneck === 'none' && usersOf(other) < usersOf(row));
  return (
    row.bottleneck !== 'none' &&
    (calm.length === 0 ||
      throughputPerUser(row) < MIN_THROUGHPUT_SHARE * Math.max(...calm.map(throughputPerUser)))
  );
}

function without(cell: Cell, key: string): Cell {
  return Object.fromEntries(Object.entries(cell).filter(([other]) => other !== key));
}

/** The `[from, to]` pairs to compare: each number with the next smaller one, and any other value with the first value. */
function pairsOf(values: Cell[string][]): [Cell[string], Cell[string]][] {
  const isNumeric = values.every((value) => typeof value === 'number');
  const ordered = isNumeric ? values.toSorted((a, b) => a - b) : values;
  return ordered.slice(1).map((to, index) => [ordered[isNumeric ? index : 0] ?? to, to]);
}

function describeEffect(
  { setting, from, to, others, ratio, interval, p95Ratio }: Effect,
  quantity: string,
  isLowerBound: boolean,
): string {
  const isScale = typeof from === 'number' && typeof to === 'number' && from > 0;
  const change = isScale
    ? `${formatRatio(to / from)} ${setting} (${from} → ${to})`
    : `${setting} ${from} → ${to}`;
  const range = interval ? ` (${formatRatio(interval[0])} to ${formatRatio(interval[1])})` : '';
  const place = describeCell(others);
  const gain = `${isLowerBound ? 'at least ' : ''}${formatRatio(ratio)} ${quantity}${range}`;
  const latency = p95Ratio === null ? '' : ` and ${formatRatio(p95Ratio)} p95`;
  return `${change} gave ${gain}${latency}${place && `, with ${place}`}.`;
}

function helpedMost(effects: Effect[], quantity: string): string {
  const gains = effects.map((effect) => {
    const { ratio, interval, from, to } = effect;
    const isReversed = ratio < 1;
    const isSure = interval ? interval[0] > 1 || interval[1] < 1 : Math.max(ratio, 1 / ratio) >= MIN_GAIN;
    return {
      effect,
      isSure,
      gain: isReversed ? 1 / ratio : ratio,
      change: isReversed ? `${to} → ${from}` : `${from} → ${to}`,
    };
  });
  const [best] = gains.filter(({ isSure }) => isSure).sort((a, b) => b.gain - a.gain);
  if (!best) return `No setting changed the ${quantity} by more than noise could.`;
  const place = describeCell(best.effect.others);
  return `${best.effect.setting} ${best.change} helped most: ${formatRatio(best.gain)} ${quantity}${place && `, with ${place}`}.`;
}

/** What changing one setting did, from one cell to another. */
function effectBetween(
  before: MeasuredCell,
  after: MeasuredCell,
  setting: string,
  noise: Noise | undefined,
): Effect {
  const change = average(after.logs) - average(before.logs);
  const marginOfError =
    noise &&
    criticalT(0.025, noise.freedom) *
      noise.deviation *
      Math.sqrt(1 / before.logs.length + 1 / after.logs.length);
  return {
    setting,
    from: before.cell[setting] as Cell[string],
    to: after.cell[setting] as Cell[string],
    others: without(before.cell, setting),
    ratio: round(Math.exp(change)),
    interval:
      marginOfError === undefined
        ? null
        : [round(Math.exp(change - marginOfError)), round(Math.exp(change + marginOfError))],
    p95Ratio: !before.capacity && before.p95 && after.p95 ? round(after.p95 / before.p95) : null,
  };
}

export function answersOf(
  matrix: Sweep['matrix'],
  table: SweepRow[],
  attempts: Attempt[],
): Pick<Sweep, 'effects' | 'answers'> {
  const rows = table
    .map((row, index): MeasuredCell => ({
      ...row,
      logs: attempts
        .filter((one) => one.cell === index && isUsable(one))
        .map((one) => Math.log(throughputOrCapacity(one))),
    }))
    .filter(({ logs }) => logs.length > 0 && logs.every(Number.isFinite));
  const quantity = rows.some(({ capacity }) => capacity) ? 'capacity' : 'passes a second';
  const isStrained = (row: MeasuredCell): boolean => isLimitedByApp(row, rows);
  // A load that does not strain the app completes the same number of visits in every run, which would understate the
  // noise.
  const noise = noiseOf(rows.filter(isStrained));
  const loadKey = LOAD_KEYS.find((key) => key in matrix);
  const find = (cell: Cell): MeasuredCell | undefined =>
    rows.find((row) => Object.keys(cell).every((key) => row.cell[key] === cell[key]));
  const effects: Effect[] = [];
  const answers: string[] = [];
  let unstrained = 0;

  for (const [setting, values] of Object.entries(matrix).filter(([key]) => key !== loadKey)) {
    for (const [from, to] of pairsOf(values)) {
      const pairs = rows.flatMap((before) => {
        const after = before.cell[setting] === from && find({ ...before.cell, [setting]: to });
        return after
          ? { before, after, rest: describeCell(without(without(before.cell, setting), loadKey ?? '')) }
          : [];
      });
      for (const rest of new Set(pairs.map(({ rest }) => rest))) {
        // Use the pair with the most users, where a setting's effect is clearest.
        const [pair] = pairs
          .filter((one) => one.rest === rest)
          .sort((a, b) => (b.before.users ?? 0) - (a.before.users ?? 0));
        if (!pair) continue;
        const { before, after } = pair;
        if (!isStrained(before) && !isStrained(after)) {
          unstrained++;
          continue;
        }
        const effect = effectBetween(before, after, setting, noise);
        effects.push(effect);
        // If the load did not strain the second setting, it could have done more.
        answers.push(describeEffect(effect, quantity, !isStrained(after)));
      }
    }
  }

  const excludedCells =
    table.filter(({ runs, problems }) => runs.length + problems.length > 0).length - rows.length;
  const competed = rows.filter(({ competed }) => competed).length;
  const notes = [
    effects.length > 0 && helpedMost(effects, quantity),
    effects.length > 0 &&
      (noise
        ? 'Ranges are 95% intervals, from the spread between runs of one cell.'
        : 'Each cell ran once, so the noise between runs is not known. --repeat 3 would show it.'),
    unstrained > 0 &&
      `${effects.length > 0 ? `In ${plural(unstrained, 'comparison')} the` : 'The'} load never strained the app, which shows nothing about scaling. Send more users.`,
    effects.length > 0 &&
      loadKey !== undefined &&
      loadKey !== 'users' &&
      'Arrivals do not wait for the app, so as many pass whatever the setting, until visits fail. Look at p95.',
    competed > 0 &&
      `In ${plural(competed, 'cell')} the generator and the app competed for the same cores, so more cores for the app could not show their worth. Send the load from another machine.`,
    excludedCells > 0 &&
      `${plural(excludedCells, 'cell')} had no valid run with a pass, and ${excludedCells === 1 ? 'is' : 'are'} left out of these answers.`,
  ];
  return { effects, answers: [...answers, ...notes.filter((note) => note !== false)] };
}

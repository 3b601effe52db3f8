// What a sweep says: how each setting scales, which helped most, and what it cannot show.
import { round } from '../../core/numbers.ts';
import type { Attempt, Cell, Effect, SweepRow, Sweep } from '../../core/study.ts';
import { plural } from '../../core/format.ts';
import { critical } from '../comparison/student.ts';
import { isUsable, describeCell, LOAD_KEYS, outcomeOf } from './cells.ts';

/** With no repeats to tell the noise by, a smaller gain is not called a help. */
const LEAST_GAIN = 1.1;
const FULL_PACE = 0.9;

interface MeasuredCell extends SweepRow {
  /** The logarithms of its runs' throughputs or capacities, in which ratios are differences. */
  logs: number[];
}

const average = (values: number[]): number => values.reduce((a, b) => a + b, 0) / values.length;
const times = (ratio: number): string => `${Number(ratio.toPrecision(ratio < 1 ? 2 : 3))}×`;

/** The spread between runs of one cell, pooled over the cells. */
function noiseOf(rows: MeasuredCell[]): { deviation: number; freedom: number } | undefined {
  const freedom = rows.reduce((sum, { logs }) => sum + logs.length - 1, 0);
  const squares = rows.flatMap(({ logs }) => logs.map((log) => (log - average(logs)) ** 2));
  return freedom > 0
    ? { deviation: Math.sqrt((average(squares) * squares.length) / freedom), freedom }
    : undefined;
}

/** Whether a cell's load strained the app. A busy app whose users still pass as often as fewer users did has not held them back, so no setting could add passes. */
function strains(row: MeasuredCell, rows: MeasuredCell[]): boolean {
  if (row.capacity) return !row.capacity.atLeast;
  const usersOf = ({ cell }: MeasuredCell): number => Number(cell.users);
  const pace = (one: MeasuredCell): number => Math.exp(average(one.logs)) / usersOf(one);
  const calm = rows.filter((other) => other.bottleneck === 'none' && usersOf(other) < usersOf(row));
  return (
    row.bottleneck !== 'none' && (calm.length === 0 || pace(row) < FULL_PACE * Math.max(...calm.map(pace)))
  );
}

function without(cell: Cell, key: string): Cell {
  return Object.fromEntries(Object.entries(cell).filter(([other]) => other !== key));
}

/** Numbers are compared with the next smaller, and all else with the first. */
function pairsOf(values: Cell[string][]): [Cell[string], Cell[string]][] {
  const isNumeric = values.every((value) => typeof value === 'number');
  const ordered = isNumeric ? values.toSorted((a, b) => a - b) : values;
  return ordered.slice(1).map((to, index) => [ordered[isNumeric ? index : 0] ?? to, to]);
}

function sentence(
  { setting, from, to, others, ratio, interval, p95Ratio }: Effect,
  what: string,
  isBound: boolean,
): string {
  const isScale = typeof from === 'number' && typeof to === 'number' && from > 0;
  const change = isScale ? `${times(to / from)} ${setting} (${from} → ${to})` : `${setting} ${from} → ${to}`;
  const range = interval ? ` (${times(interval[0])} to ${times(interval[1])})` : '';
  const place = describeCell(others);
  return `${change} gave ${isBound ? 'at least ' : ''}${times(ratio)} ${what}${range}${p95Ratio === null ? '' : ` and ${times(p95Ratio)} p95`}${place && `, with ${place}`}.`;
}

function helpedMost(effects: Effect[], what: string): string {
  const gains = effects.map((effect) => {
    const { ratio, interval, from, to } = effect;
    const isReversed = ratio < 1;
    const isSure = interval ? interval[0] > 1 || interval[1] < 1 : Math.max(ratio, 1 / ratio) >= LEAST_GAIN;
    return {
      effect,
      isSure,
      gain: isReversed ? 1 / ratio : ratio,
      change: isReversed ? `${to} → ${from}` : `${from} → ${to}`,
    };
  });
  const [best] = gains.filter(({ isSure }) => isSure).sort((a, b) => b.gain - a.gain);
  if (!best) return `No setting changed the ${what} by more than noise could.`;
  const place = describeCell(best.effect.others);
  return `${best.effect.setting} ${best.change} helped most: ${times(best.gain)} ${what}${place && `, with ${place}`}.`;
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
        .map((one) => Math.log(outcomeOf(one))),
    }))
    .filter(({ logs }) => logs.length > 0 && logs.every(Number.isFinite));
  const what = rows.some(({ capacity }) => capacity) ? 'capacity' : 'passes a second';
  const isStrained = (row: MeasuredCell): boolean => strains(row, rows);
  // A load that does not strain the app passes the same number every time, which would understate the noise.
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
        // The heaviest load says most.
        const [pair] = pairs
          .filter((one) => one.rest === rest)
          .sort((a, b) => (b.before.users ?? 0) - (a.before.users ?? 0));
        if (!pair) continue;
        const { before, after } = pair;
        if (!isStrained(before) && !isStrained(after)) {
          unstrained++;
          continue;
        }
        const change = average(after.logs) - average(before.logs);
        const reach =
          noise &&
          critical(0.025, noise.freedom) *
            noise.deviation *
            Math.sqrt(1 / before.logs.length + 1 / after.logs.length);
        const effect: Effect = {
          setting,
          from,
          to,
          others: without(before.cell, setting),
          ratio: round(Math.exp(change)),
          interval:
            reach === undefined ? null : [round(Math.exp(change - reach)), round(Math.exp(change + reach))],
          p95Ratio: what !== 'capacity' && before.p95 && after.p95 ? round(after.p95 / before.p95) : null,
        };
        effects.push(effect);
        // If the load did not strain the second setting, it could have done more.
        answers.push(sentence(effect, what, !isStrained(after)));
      }
    }
  }

  const left = table.filter(({ runs, problems }) => runs.length + problems.length > 0).length - rows.length;
  const competed = rows.filter(({ competed }) => competed).length;
  const notes = [
    effects.length > 0 && helpedMost(effects, what),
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
    left > 0 &&
      `${plural(left, 'cell')} had no valid run with a pass, and ${left === 1 ? 'is' : 'are'} left out of these answers.`,
  ];
  return { effects, answers: [...answers, ...notes.filter((note) => note !== false)] };
}

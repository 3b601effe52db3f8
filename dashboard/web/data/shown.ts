// The numbers in the tables: the summary's, or those worked out for the chosen range.
import { createContext } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { funnelOf } from '../../../runner/metrics/funnel.ts';
import { mergeInto, emptyPoint, lineKey } from '../../../runner/metrics/chart-points.ts';
import { FAILURE, totalsOf } from '../../../runner/metrics/rollup.ts';
import { finishedVisits, tablesOf } from '../../../runner/metrics/tables.ts';
import type { Totals } from '../../../runner/metrics/totals.ts';
import type {
  ErrorGroup,
  GeneratorSummary,
  Measurements,
  ProbeSummary,
  Tables,
  Timing,
} from '../../../runner/core/summary.ts';
import type { Level, Point, Range, RunView } from '../../../runner/core/view.ts';
import { type AsyncResult, useAsync } from './hooks.ts';
import type { Source } from './source.ts';

export interface Shown extends Tables, Pick<Measurements, 'users' | 'errors' | 'probes'> {
  generator: Omit<GeneratorSummary, 'saturated' | 'saturatedSeconds' | 'cores' | 'capacity'>;
  funnels: RunView['funnels'];
  /** The range that these numbers are of, and its histograms. */
  range?: Range;
  totals?: Totals;
}

export interface Run {
  view: RunView;
  source: Source;
  /** The range that the reader has chosen. `shown` follows once its numbers are there. */
  range: Range | undefined;
  shown: Shown;
  /** Lasts as long as `source`. The blocks that need the whole run's histograms share one request through it. */
  cache: { wholeRun?: { age: number; totals: Promise<Totals> } };
}

export const RunContext = createContext<Run | undefined>(undefined);

export function useRun(): Run {
  return useContext(RunContext)!;
}

export function endOf({ timeline }: RunView): number {
  const last = timeline.at(-1);
  return last ? last.second + last.seconds : 0;
}

export function pointsIn(points: Point[], range: Range | undefined): Point[] {
  return range ? points.filter(({ second }) => second >= range.from && second < range.to) : points;
}

function backgroundOf({ scenarios }: RunView): Set<string> {
  return new Set(scenarios.flatMap(({ name, background }) => (background ? name : [])));
}

function errorsOf(totals: Totals): ErrorGroup[] {
  return totals
    .entries(FAILURE)
    .map(([{ name = '', scenario = '', step = null, detail = null }, count]) => ({
      message: name,
      scenario,
      step,
      location: detail,
      count: count as number,
    }))
    .sort((a, b) => b.count - a.count);
}

/** With samples for less of a range than this, the cost of a visit would be too low. */
const MIN_COVERAGE = 0.9;

function measure(view: RunView, range: Range, totals: Totals): Shown {
  const { levels } = pointsIn(view.timeline, range).reduce(mergeInto, emptyPoint(range.from));
  const visits = finishedVisits(totals);
  const usage = (cpu: Level | undefined, memory: Level | undefined): ProbeSummary => ({
    cpu: { mean: cpu ? cpu[1] / cpu[2] : null, max: cpu?.[0] ?? null },
    // A percent of a core for a second is 10 ms.
    cpuMsPerVisit:
      cpu && visits > 0 && cpu[2] >= MIN_COVERAGE * (range.to - range.from) ? (10 * cpu[1]) / visits : null,
    memory: { max: memory?.[0] ?? null },
  });
  const delay = (name: string): Timing => totals.timing('generator.delay', { name });
  const scenarios = view.scenarios.map(({ name }) => name);
  return {
    ...tablesOf(totals, {
      scenarios,
      peakSessions: levels[lineKey('open', 'sessions')]?.[0] ?? 0,
      isOver: false,
    }),
    users: { peak: levels[lineKey('open', 'users')]?.[0] ?? 0 },
    errors: errorsOf(totals),
    probes: Object.fromEntries(
      Object.keys(view.summary.probes).map((name) => [
        name,
        usage(levels[lineKey('cpu', name)], levels[lineKey('memory', name)]),
      ]),
    ),
    generator: {
      ...usage(levels[lineKey('generator', 'cpu')], levels[lineKey('generator', 'memory')]),
      loopDelay: delay('loop'),
      pageDelay: delay('page'),
      startDelay: delay('start'),
    },
    funnels: scenarios.map((name) => [name, funnelOf(totals, name)]),
    range,
    totals,
  };
}

/** Batches for a second may come this much later. */
const FILLING_SECONDS = 5;

/** Until a range's numbers are there, the last ones stay, with the range that they are of. */
export function useShown(
  view: RunView,
  source: Source,
  range: Range | undefined,
): { shown: Shown; error?: string } {
  const filling = Math.min(endOf(view), (range?.to ?? 0) + FILLING_SECONDS);
  const { value, error } = useAsync(
    () =>
      range && source.cells(range).then((cells) => measure(view, range, totalsOf(cells, backgroundOf(view)))),
    [source, range?.from, range?.to, filling, view.finished],
  );
  const whole = useMemo((): Shown => ({ ...view.summary, funnels: view.funnels }), [view]);
  return { shown: (range && value) ?? whole, error };
}

/** While a run goes on, its histograms are fetched again this often. */
const REFRESH_MS = 5000;

/** The histograms behind the numbers that are shown. */
export function useTotals(): AsyncResult<Totals> {
  const { view, source, shown, cache } = useRun();
  const age = view.finished ? Infinity : Math.floor(view.elapsedMs / REFRESH_MS);
  const whole = useAsync(() => {
    if (shown.totals) return undefined;
    if (cache.wholeRun?.age !== age)
      cache.wholeRun = { age, totals: source.cells().then((cells) => totalsOf(cells, backgroundOf(view))) };
    return cache.wholeRun.totals;
  }, [source, age, shown.totals]);
  return shown.totals ? { value: shown.totals } : whole;
}

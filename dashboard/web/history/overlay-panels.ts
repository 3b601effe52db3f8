// The charts of two runs on one time axis: the baseline grey and dashed, the candidate in colour.
import type { Point, TimeLineKind } from '../../../runner/core/view.ts';
import { formatBytes, formatCount, formatMs, formatPercent } from '../../../runner/core/format.ts';
import { lineStyle, type SeriesStyle, pointsStyle, referenceStyle } from '../charts/series-style.ts';
import { formatRoundMs } from '../charts/scale.ts';
import { PERCENTILES } from '../parts/table.tsx';
import { formatAmount } from '../parts/words.ts';
import { countLine, type Line, namesOf, type Panel, sampleLine, timeLine } from '../timeline/lines.ts';
import type { PanelContext } from '../timeline/panels.ts';

const SIDES = ['baseline', 'candidate'];
export const LINES: SeriesStyle[] = [referenceStyle([5, 3]), lineStyle(0)];
const POINTS: SeriesStyle[] = [
  { colour: '--muted', mark: { kind: 'points', shape: 'rect' } },
  pointsStyle(0),
];

/** `timed` is the line whose times are shown. */
export function overlayPanels(
  sides: Point[][],
  timed: { kind: TimeLineKind; name: string; title: string },
  choose: PanelContext['choose'],
): Panel[] {
  const both = (make: (buckets: Point[], seriesStyle: SeriesStyle) => Line, seriesStyles = LINES): Line[] =>
    sides.map((buckets, side) => ({
      ...make(buckets, seriesStyles[side]!),
      id: SIDES[side]!,
      name: SIDES[side]!,
    }));
  const outcome = choose('Visits', ['passed', 'failed', 'started']);
  const percentile = choose('Percentile', PERCENTILES, 'p95');
  const probes = (kind: 'cpu' | 'memory', title: string, format: Panel['format'], floor: number): Panel[] =>
    namesOf(sides.flat(), kind).map((name) => ({
      id: `${kind} ${name}`,
      title: `${title} of ${name}`,
      format,
      floor,
      lines: both((buckets, seriesStyle) => sampleLine(buckets, kind, name, seriesStyle, kind === 'cpu')),
    }));
  return [
    {
      id: 'users',
      title: 'Active users',
      format: formatCount,
      floor: 3,
      lines: both((buckets, seriesStyle) => sampleLine(buckets, 'open', 'users', seriesStyle)),
    },
    {
      id: 'visits',
      title: 'Visits per second',
      format: formatAmount,
      floor: 1,
      choice: outcome,
      lines: both((buckets, seriesStyle) => countLine(buckets, 'visits', outcome.value, seriesStyle)),
    },
    {
      id: 'times',
      title: timed.title,
      format: formatMs,
      tickFormat: formatRoundMs,
      floor: 30,
      tall: true,
      choice: percentile,
      lines: both(
        (buckets, seriesStyle) => timeLine(buckets, timed.kind, timed.name, percentile.value, seriesStyle),
        POINTS,
      ),
    },
    ...probes('cpu', 'CPU', formatPercent, 100),
    ...probes('memory', 'Memory', formatBytes, 1e6),
  ];
}

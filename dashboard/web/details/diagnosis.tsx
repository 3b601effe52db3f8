// Why the run was slow: the findings, their evidence and their charts.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Curve, Diagnosis, LoadPoint, Slowdown } from '../../../runner/core/diagnosis.ts';
import { formatCount, formatPercent, plural } from '../../../runner/core/format.ts';
import { type XYChartProps, XYChart } from '../charts/xy-chart.tsx';
import { pointsStyle } from '../charts/series-style.ts';
import { formatRoundMs } from '../charts/scale.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { Prose } from '../parts/prose.tsx';

/** With fewer points than this, no curve is drawn. */
const MIN_POINTS = 3;

function hasCurve(curve: Curve | null): curve is Curve {
  return (curve?.points.length ?? 0) >= MIN_POINTS;
}

export function hasDetails({ findings, open, curve }: Diagnosis): boolean {
  return findings.length + open.length > 0 || hasCurve(curve);
}

function Charts({ curve, slowdown }: { curve: Curve; slowdown: Slowdown | null }): JSX.Element {
  const charts = useMemo((): XYChartProps[] => {
    const { name, points } = curve;
    const trace = (
      name: string,
      index: number,
      value: (point: LoadPoint) => number | null,
    ): XYChartProps['traces'][number] => ({
      ...pointsStyle(index),
      name,
      samples: points.map((point) => ({ x: point.users, y: value(point) })),
    });
    const probes = [...new Set(points.flatMap(({ cpu }) => Object.keys(cpu)))];
    const cpu = probes.map((probe, index) =>
      trace(probe, index + 3, ({ cpu }) => (Object.hasOwn(cpu, probe) ? cpu[probe]! : null)),
    );
    const times = (['p50', 'p95'] as const).map((key, index) => trace(key, index, (point) => point[key]));
    return [
      { title: `Response of ${name}`, format: formatRoundMs, floor: 30, traces: times },
      ...(cpu.length > 0 ? [{ title: 'CPU by users', format: formatPercent, floor: 100, traces: cpu }] : []),
    ];
  }, [curve]);
  const post = slowdown
    ? { x: slowdown.users, text: `slows at ${plural(slowdown.users, 'user')}` }
    : undefined;
  return (
    <div class="pairs">
      {charts.map((chart, index) => (
        <XYChart key={index} {...chart} xTitle="users" xFormat={formatCount} post={post} />
      ))}
    </div>
  );
}

export function Findings(): JSX.Element {
  const { finished, summary } = useRun().view;
  const { findings, open, curve, slowdown } = summary.diagnosis;
  return (
    <Block
      title={findings.length > 0 ? 'What was found' : 'No cause was found'}
      note={finished ? undefined : 'so far'}
      whole
      class="charts"
    >
      {findings.length + open.length > 0 && (
        <div class="findings">
          {findings.map(({ text, evidence, next }, index) => (
            <div key={index}>
              <h4>{text}</h4>
              <ul>
                {evidence.map((sentence, index) => (
                  <li key={index}>
                    <Prose text={sentence} />
                  </li>
                ))}
              </ul>
              <p class="note">
                <strong>Next:</strong> <Prose text={next} />
              </p>
            </div>
          ))}
          {open.length > 0 && (
            <div>
              <h4>Still open</h4>
              <ul>
                {open.map((sentence, index) => (
                  <li key={index}>
                    <Prose text={sentence} />
                  </li>
                ))}
              </ul>
            </div>
          )}
        </div>
      )}
      {hasCurve(curve) && <Charts curve={curve} slowdown={slowdown} />}
    </Block>
  );
}

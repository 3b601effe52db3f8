import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { type Axis, formatSecond } from './axis.ts';
import type { Bucket } from './buckets.ts';
import { createChart, drawChart, type PanelChart } from './draw.ts';
import { type Panel, peakOf } from './panels.ts';

interface PlotProps {
  /** With only the series to draw. */
  panel: Panel;
  buckets: Bucket[];
  axis: Axis;
}

function describe({ title, series, format }: Panel, buckets: Bucket[]): string {
  const peaks = series.flatMap((one) => {
    const peak = peakOf(one, buckets);
    return peak ? `${one.name} peaked at ${format(peak.value)} at ${formatSecond(peak.second)}` : [];
  });
  return `${title}: ${peaks.join('; ') || 'no data'}`;
}

export function Plot({ panel, buckets, axis }: PlotProps): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<PanelChart>(null);

  useLayoutEffect(() => {
    chart.current = createChart(canvas.current!);
    return () => chart.current?.destroy();
  }, []);

  useEffect(() => {
    const draw = (): void => drawChart(chart.current!, panel, buckets, axis);
    draw();
    // A canvas does not follow the style sheet by itself.
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    scheme.addEventListener('change', draw);
    return () => scheme.removeEventListener('change', draw);
  }, [panel, buckets, axis]);

  const label = useMemo(() => describe(panel, buckets), [panel, buckets]);
  return (
    <div class="canvas">
      <canvas ref={canvas} role="img" aria-label={label} />
    </div>
  );
}

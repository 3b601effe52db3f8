// A chart: a frame with its axes, and what is drawn in it.
import type { ComponentChildren, JSX, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { createDrawing, draw, type Drawing } from './draw.ts';
import type { Trace } from './series-style.ts';
import { along, type Scale } from './scale.ts';

export function Frame({ x, y, children }: { x: Scale; y: Scale; children: ComponentChildren }): JSX.Element {
  return (
    <div class="plot">
      <div class="grid" aria-hidden="true">
        {x.ticks.map((tick) => (
          <i key={tick} style={{ left: along(x, tick) }} />
        ))}
        {y.ticks.map((tick) => (
          <span
            key={tick}
            class={tick === 0 ? 'zero' : ''}
            style={{ bottom: along(y, tick) }}
            data-label={y.format(tick)}
          />
        ))}
      </div>
      {children}
    </div>
  );
}

/** The labels under one chart, or under a stack of them. */
export function Axis({ scale, title }: { scale: Scale; title?: string }): JSX.Element {
  return (
    <>
      <div class="axis note" aria-hidden="true">
        {scale.ticks.map((tick) => (
          <span key={tick} style={{ left: along(scale, tick) }}>
            {scale.format(tick)}
          </span>
        ))}
      </div>
      {title && <p class="axis-title note">{title}</p>}
    </>
  );
}

/** Out of sight, a canvas is repainted no more often than this. The page often shares its cores with the generator. */
const UNSEEN_MS = 10_000;

/** Paints when the inputs change, and when the colours do: a canvas does not follow the style sheet by itself. */
export function usePaint(
  canvas: RefObject<HTMLCanvasElement | null>,
  paint: () => void,
  inputs: unknown[],
): void {
  const paintedAt = useRef(-Infinity);
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const watcher = new IntersectionObserver(([seen]) => seen?.isIntersecting && repaint());
    const stopWaiting = (): void => {
      clearTimeout(timer);
      watcher.disconnect();
    };
    const repaint = (): void => {
      stopWaiting();
      paintedAt.current = performance.now();
      paint();
    };
    const waitMs = paintedAt.current + UNSEEN_MS - performance.now();
    if (waitMs > 0) {
      timer = setTimeout(repaint, waitMs);
      watcher.observe(canvas.current!);
    } else repaint();
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    scheme.addEventListener('change', repaint);
    addEventListener('beforeprint', repaint);
    return () => {
      stopWaiting();
      scheme.removeEventListener('change', repaint);
      removeEventListener('beforeprint', repaint);
    };
  }, inputs);
}

interface CanvasProps {
  x: Scale;
  y: Scale;
  traces: Trace[];
  /** What the chart says, for those who cannot see it. */
  label: string;
}

export function Canvas({ x, y, traces, label }: CanvasProps): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const drawing = useRef<Drawing>(null);
  useLayoutEffect(() => {
    drawing.current = createDrawing(canvas.current!);
    return () => drawing.current?.destroy();
  }, []);
  usePaint(canvas, () => draw(drawing.current!, traces, x, y), [traces, x, y]);
  return (
    <div class="canvas">
      <canvas ref={canvas} role="img" aria-label={label} />
    </div>
  );
}

/** A line across the chart at some value, such as a threshold's limit. */
export function Rule({ y, value, text }: { y: Scale; value: number; text: string }): JSX.Element {
  const isAbove = value > y.max;
  return (
    <p class={`rule ${isAbove ? 'above' : ''}`} style={{ bottom: along(y, value) }}>
      <span>{isAbove ? `↑ ${text}` : text}</span>
    </p>
  );
}

interface FigureProps extends CanvasProps {
  title: string;
  xTitle: string;
  /** Legend items and switches, beside the title. */
  head?: ComponentChildren;
  /** Laid over the chart. */
  children?: ComponentChildren;
}

/** A chart that stands alone. */
export function Figure({ title, xTitle, head, children, ...chart }: FigureProps): JSX.Element {
  return (
    <div class="figure">
      <div class="panel-head">
        <h4>{title}</h4>
        <div class="legend">{head}</div>
      </div>
      <Frame x={chart.x} y={chart.y}>
        <Canvas {...chart} label={`${title}: ${chart.label}`} />
        {children}
      </Frame>
      <Axis scale={chart.x} title={xTitle} />
    </div>
  );
}

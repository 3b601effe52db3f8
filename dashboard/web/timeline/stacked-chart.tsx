// One chart of a stack.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { LegendItem } from '../charts/legend.tsx';
import type { Trace } from '../charts/series-style.ts';
import { Canvas, Frame, Rule } from '../charts/plot.tsx';
import { formatSecond, type Scale, valueScale } from '../charts/scale.ts';
import { Switch } from '../parts/inputs.tsx';
import { type Line, middleOf, type Panel } from './lines.ts';
import { type Span, Track, useStack } from './stack.tsx';

/** A limit this many times as high as the lines would flatten them, and is pointed to instead. */
const FAR_LIMIT = 4;
/** Of a longer legend, the lines that are not drawn are listed on request. */
const LONG_LEGEND = 10;

function tracesOf(lines: Line[]): Trace[] {
  return lines.flatMap((line) => (line.peaks ? [line, { ...line, samples: line.peaks, faint: true }] : line));
}

function scaleOf({ floor, limits = [], format, tickFormat, tall }: Panel, traces: Trace[]): Scale {
  let lowest = 0;
  let highest = floor;
  for (const { samples } of traces)
    for (const { y } of samples) {
      lowest = Math.min(lowest, y ?? 0);
      highest = Math.max(highest, y ?? 0);
    }
  const near = limits.map(({ value }) => value).filter((value) => value <= FAR_LIMIT * highest);
  return valueScale(lowest, Math.max(highest, ...near), tickFormat ?? format, tall ? 5 : 4);
}

/** Limits that would share a line share a label. */
function rulesOf({ limits = [] }: Panel, y: Scale): [value: number, text: string][] {
  const rules = new Map<number, string[]>();
  for (const { value, text } of limits) {
    const height = value > y.max ? Infinity : value;
    rules.set(height, [...(rules.get(height) ?? []), text]);
  }
  return [...rules].map(([value, texts]) => [value, texts.join(' · ')]);
}

function describePeaks({ title, format, choice }: Panel, lines: Line[]): string {
  const peaks = lines.flatMap(({ name, peak }) =>
    peak ? `${name} peaked at ${format(peak.value)} at ${formatSecond(peak.second)}` : [],
  );
  return `${title}: ${choice ? `${choice.value}; ` : ''}${peaks.join('; ') || 'no data'}`;
}

/** What a screen reader says at the cursor. */
export function describeAt(panels: Panel[], span: Span): string {
  return panels
    .flatMap(({ title, lines, format }) => {
      const readings = lines.flatMap(({ name, at, spare }) => {
        const value = spare ? undefined : at(middleOf(span));
        return value === undefined ? [] : `${name} ${format(value)}`;
      });
      return readings.length > 0 ? `${title}: ${readings.join(', ')}` : [];
    })
    .join('. ');
}

export function StackedChart({ panel }: { panel: Panel }): JSX.Element {
  const { x, cursor } = useStack();
  const [choices, setChoices] = useState(new Map<string, boolean>());
  const [listsAll, setListsAll] = useState(false);
  const rest = panel.lines.length > LONG_LEGEND ? panel.lines.filter(({ spare }) => spare) : [];
  const listed = panel.lines.filter((line) => listsAll || choices.get(line.id) || !rest.includes(line));
  const isShown = (line: Line): boolean => choices.get(line.id) ?? !line.spare;
  const { traces, y, label } = useMemo(() => {
    const lines = panel.lines.filter(isShown);
    const traces = tracesOf(lines);
    return { traces, y: scaleOf(panel, traces), label: describePeaks(panel, lines) };
  }, [panel, choices]);
  return (
    <div class={`panel ${panel.tall ? 'tall' : ''}`}>
      <div class="panel-head">
        <h4>{panel.title}</h4>
        {panel.choice && <Switch {...panel.choice} />}
        <div class="legend">
          {listed.map((line) => (
            <LegendItem
              key={line.id}
              name={line.name}
              seriesStyle={line}
              reading={panel.format((cursor ? line.at(middleOf(cursor)) : line.peak?.value) ?? null)}
              shown={isShown(line)}
              onToggle={() => setChoices(new Map(choices).set(line.id, !isShown(line)))}
            />
          ))}
          {rest.length > 0 && (
            <button
              type="button"
              class="disclosure rest"
              aria-expanded={listsAll}
              onClick={() => setListsAll(!listsAll)}
            >
              {rest.length} more
            </button>
          )}
        </div>
      </div>
      <Frame x={x} y={y}>
        <Track />
        <Canvas x={x} y={y} traces={traces} label={label} />
        {rulesOf(panel, y).map(([value, text]) => (
          <Rule key={value} y={y} value={value} text={text} />
        ))}
      </Frame>
    </div>
  );
}

// Charts stacked on one time axis, with one cursor. Dragging over them, or Enter at both ends, chooses a range.
import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import type { Mark, Point, Range } from '../../../runner/core/view.ts';
import { Axis } from '../charts/plot.tsx';
import { along, formatSecond, place, type Scale } from '../charts/scale.ts';
import { chooseRange } from '../data/hooks.ts';
import { formatRange } from '../parts/words.ts';
import { bucketAt, middleOf } from './lines.ts';

export type Span = Pick<Point, 'second' | 'seconds'>;

export interface Band extends Range {
  kind: 'warm-up' | 'saturated' | 'profiled';
}

interface Stacked {
  x: Scale;
  bands: Band[];
  /** Each with its number in the list of marks. */
  marks: [number, Mark][];
  cursor?: Span;
  dragged?: Range;
}

const StackContext = createContext<Stacked | undefined>(undefined);

export function useStack(): Stacked {
  return useContext(StackContext)!;
}

/** A shorter movement is a click or a tap, which only places the cursor. */
const MIN_DRAG_PX = 6;

function stretch(x: Scale, { from, to }: Range): { left: string; right: string } {
  return { left: along(x, from), right: `calc(100% - ${along(x, to)})` };
}

/** What every chart of a stack has behind its lines. */
export function Track(): JSX.Element {
  const { x, bands, marks, cursor, dragged } = useStack();
  return (
    <div class="track">
      {bands.map((band, index) => (
        <span key={index} class={`band ${band.kind}`} style={stretch(x, band)} />
      ))}
      {marks.map(([number, { kind, second }]) => (
        <span key={number} class={`mark mark-${kind}`} style={{ left: along(x, second) }} />
      ))}
      {dragged && <span class="dragged" style={stretch(x, dragged)} />}
      {cursor && <span class="cursor" style={{ left: along(x, middleOf(cursor)) }} />}
    </div>
  );
}

/** A flag's width, as a share of the axis. Nearer flags would hide each other. */
const FLAG_WIDTH = 0.03;

type Flag = Mark & { first: number; last: number };

function flagsOf(x: Scale, marks: [number, Mark][]): Flag[] {
  const flags: Flag[] = [];
  for (const [number, mark] of marks) {
    const near = flags.at(-1);
    if (near && place(x, mark.second) - place(x, near.second) < FLAG_WIDTH) {
      near.last = number;
      near.text += `\n${mark.text}`;
      if (mark.kind === 'fault') near.kind = mark.kind;
    } else flags.push({ ...mark, first: number, last: number });
  }
  return flags;
}

function between(a: Span, b: Span): Range {
  return { from: Math.min(a.second, b.second), to: Math.max(a.second + a.seconds, b.second + b.seconds) };
}

function describeSpan({ second, seconds }: Span): string {
  return seconds === 1 ? `at ${formatSecond(second)}` : formatRange({ from: second, to: second + seconds });
}

interface StackProps {
  /** Names the cursor for a screen reader, which says `describe`'s words at each stop. */
  label: string;
  describe: (span: Span) => string;
  x: Scale;
  /** Where the cursor can be. */
  stops: Span[];
  bands?: Band[];
  marks?: Mark[];
  children: ComponentChildren;
}

export function Stack({
  label,
  describe,
  x,
  stops,
  bands = [],
  marks = [],
  children,
}: StackProps): JSX.Element {
  const [at, setAt] = useState<number>();
  const [anchor, setAnchor] = useState<number>();
  const [isFocused, setFocused] = useState(false);
  const pressedAtPx = useRef<number>(undefined);
  const [cursor, start] = [at, anchor].map((second) =>
    second === undefined ? undefined : bucketAt(stops, second),
  );
  const dragged = cursor && start && between(start, cursor);
  const numbered = marks
    .map((mark, index): [number, Mark] => [index + 1, mark])
    .filter(([, { second }]) => second >= x.min && second <= x.max);

  /** Within the time that has passed. */
  function secondAt(stack: EventTarget | null, clientX: number): number | undefined {
    const { left, width } = (stack as HTMLElement).querySelector('.track')!.getBoundingClientRect();
    const first = stops[0];
    const last = stops.at(-1);
    const second = x.min + ((x.max - x.min) * (clientX - left)) / width;
    return first && last && Math.max(first.second, Math.min(last.second, second));
  }

  function press(event: PointerEvent): void {
    if (event.button !== 0 || !(event.target as Element).closest('.plot')) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    pressedAtPx.current = event.clientX;
    setAt(secondAt(event.currentTarget, event.clientX));
  }

  function move({ currentTarget, clientX }: PointerEvent): void {
    setAt(secondAt(currentTarget, clientX));
    const from = pressedAtPx.current;
    if (from !== undefined && Math.abs(clientX - from) >= MIN_DRAG_PX)
      setAnchor(secondAt(currentTarget, from));
  }

  function letGo(): void {
    pressedAtPx.current = undefined;
    setAnchor(undefined);
  }

  function release({ currentTarget, clientX }: PointerEvent): void {
    const from = pressedAtPx.current ?? clientX;
    const [a, b] = [from, clientX].map((px) => bucketAt(stops, secondAt(currentTarget, px) ?? -1));
    if (a && b && Math.abs(clientX - from) >= MIN_DRAG_PX) chooseRange(between(a, b));
    letGo();
  }

  function type({ key }: KeyboardEvent): void {
    if (key === 'Escape' && !start) chooseRange(undefined);
    if (key === 'Enter' && dragged) chooseRange(dragged);
    if (key === 'Enter' || key === 'Escape') setAnchor(key === 'Enter' && !dragged ? at : undefined);
  }

  const keys = start ? 'Enter ends the range' : 'Enter begins a range';
  const reading = dragged ? formatRange(dragged) : cursor && describeSpan(cursor);
  return (
    <div class="stacked">
      <input
        type="range"
        class="unseen"
        aria-label={label}
        aria-description="Press Enter at both ends of a range to choose it, and Escape for the whole run."
        aria-valuetext={cursor && isFocused ? `${describeSpan(cursor)}: ${describe(cursor)}` : undefined}
        max={Math.max(0, stops.length - 1)}
        value={cursor ? stops.indexOf(cursor) : 0}
        onFocus={() => {
          setFocused(true);
          setAt(cursor?.second ?? stops.at(-1)?.second);
        }}
        onInput={(event) => setAt(stops[event.currentTarget.valueAsNumber]?.second)}
        onKeyDown={type}
        onBlur={() => {
          setFocused(false);
          setAt(undefined);
          setAnchor(undefined);
        }}
      />
      <div
        class="stack"
        onPointerDown={press}
        onPointerMove={move}
        onPointerUp={release}
        onPointerCancel={letGo}
        // A finger leaves as soon as it lifts, which is when its owner starts to read.
        onPointerLeave={(event) => event.pointerType !== 'touch' && !isFocused && setAt(undefined)}
      >
        <div class="flags" aria-hidden="true">
          <Axis scale={x} />
          {flagsOf(x, numbered).map(({ first, last, kind, second, text }) => (
            <span key={first} class={`flag mark-${kind}`} title={text} style={{ left: along(x, second) }}>
              {first === last ? first : `${first}–${last}`}
            </span>
          ))}
          {cursor && (
            <span
              class="reading"
              data-testid="cursor"
              style={{ left: along(x, middleOf(cursor)), translate: `-${along(x, middleOf(cursor))}` }}
            >
              {reading}
              {isFocused && ` · ${keys}`}
            </span>
          )}
        </div>
        <StackContext.Provider value={{ x, bands, marks: numbered, cursor, dragged }}>
          {children}
        </StackContext.Provider>
        <Axis scale={x} />
      </div>
    </div>
  );
}

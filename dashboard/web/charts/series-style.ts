// How a series is drawn. Neighbours differ in their mark as well as their colour.

/** How many `--series-N` colours there are. More lines than this cannot be told apart. */
export const COLOURS = 8;
const SHAPES = ['circle', 'rect', 'triangle', 'rectRot'] as const;
const DASHES = [[], [7, 3], [9, 3, 2, 3], [3, 2]];

export type Shape = (typeof SHAPES)[number];

export type Mark =
  | { kind: 'line'; dash: number[]; filled?: boolean }
  /** Joined across empty seconds, unless `loose`. */
  | { kind: 'points'; shape: Shape; loose?: 'pale' | 'bold' }
  | { kind: 'bars'; down?: boolean; hollow?: boolean };

export interface SeriesStyle {
  /** A CSS variable. */
  colour: string;
  mark: Mark;
}

/** A null is a gap. */
export type Sample = { x: number; y: number | null };

export interface Trace extends SeriesStyle {
  samples: Sample[];
  /** Drawn pale, behind the rest. */
  faint?: boolean;
}

export function lineStyle(index: number, filled = false): SeriesStyle {
  return {
    colour: `--series-${index % COLOURS}`,
    mark: { kind: 'line', dash: DASHES[index % DASHES.length]!, filled },
  };
}

export function pointsStyle(index: number, loose?: 'pale' | 'bold'): SeriesStyle {
  // Shifted on each round of the colours, so that a colour comes back with another shape.
  const shape = SHAPES[(index + Math.floor(index / COLOURS)) % SHAPES.length]!;
  return { colour: `--series-${index % COLOURS}`, mark: { kind: 'points', shape, loose } };
}

/** The style of a series that is only there to compare with. */
export function referenceStyle(dash: number[]): SeriesStyle {
  return { colour: '--muted', mark: { kind: 'line', dash } };
}

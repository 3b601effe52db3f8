// The entries of a chart's legend.
import type { JSX } from 'preact';
import type { SeriesStyle, Mark, Shape } from './series-style.ts';

const SHAPE_PATHS: Record<Shape, string> = {
  circle: 'M4.5 6a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0',
  rect: 'M5 3h6v6H5z',
  triangle: 'M8 2l4 7.5H4z',
  rectRot: 'M8 1.5L12.5 6L8 10.5L3.5 6z',
};

function Swatch({ mark }: { mark: Mark }): JSX.Element {
  switch (mark.kind) {
    case 'line':
      return (
        <path d="M0 6h16" stroke="currentColor" stroke-width="2" stroke-dasharray={mark.dash.join(' ')} />
      );
    case 'points':
      return <path d={SHAPE_PATHS[mark.shape]} fill="currentColor" />;
    case 'bars':
      return (
        <path
          d={mark.down ? 'M2 2h12M5.5 2v8h5V2' : 'M2 10h12M5.5 10V2h5v8'}
          stroke="currentColor"
          fill={mark.hollow ? 'none' : 'currentColor'}
        />
      );
  }
}

interface KeyProps {
  name: string;
  seriesStyle: SeriesStyle;
  reading?: string;
}

function Words({ name, seriesStyle, reading }: KeyProps): JSX.Element {
  return (
    <>
      <svg viewBox="0 0 16 12" aria-hidden="true" style={{ color: `var(${seriesStyle.colour})` }}>
        <Swatch mark={seriesStyle.mark} />
      </svg>
      <span>{name}</span> {reading && <strong>{reading}</strong>}
    </>
  );
}

/** With `onToggle` it is a button that hides and shows its series. */
export function LegendItem({
  shown,
  onToggle,
  ...key
}: KeyProps & { shown?: boolean; onToggle?: () => void }): JSX.Element {
  return onToggle ? (
    <button type="button" aria-pressed={shown} title={key.name} onClick={onToggle}>
      <Words {...key} />
    </button>
  ) : (
    <p>
      <Words {...key} />
    </p>
  );
}

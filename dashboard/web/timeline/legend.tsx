import type { JSX } from 'preact';
import type { Mark, Series, Shape } from './panels.ts';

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

interface LegendItemProps {
  series: Series;
  reading: string;
  shown: boolean;
  onToggle: () => void;
}

export function LegendItem({ series, reading, shown, onToggle }: LegendItemProps): JSX.Element {
  return (
    <button type="button" aria-pressed={shown} title={series.name} onClick={onToggle}>
      <svg viewBox="0 0 16 12" aria-hidden="true" style={{ color: `var(${series.colour})` }}>
        <Swatch mark={series.mark} />
      </svg>
      <span>{series.name}</span> <strong>{reading}</strong>
    </button>
  );
}

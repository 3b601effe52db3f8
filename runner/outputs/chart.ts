import { formatCount, formatDuration } from '../core/format.ts';

const BLOCKS = ' ▁▂▃▄▅▆▇█';
const HEIGHT = 8;

/** Columns of blocks over a time axis from 0 to `spanMs`. */
export function drawChart(title: string, columns: number[], spanMs: number): string {
  const top = Math.max(1, ...columns);
  const label = formatCount(top);
  const margin = ' '.repeat(label.length);
  const rows = Array.from({ length: HEIGHT }, (_, row) => {
    const bars = columns.map((value) => {
      const eighths = Math.ceil((8 * HEIGHT * value) / top) - 8 * (HEIGHT - 1 - row);
      return BLOCKS[Math.min(8, Math.max(0, eighths))];
    });
    return `${row === 0 ? `${label} ┤` : `${margin} │`}${bars.join('')}`.trimEnd();
  });
  const axis = `${'0'.padStart(label.length)} └${'─'.repeat(columns.length)}`;
  return [title, ...rows, axis, `${margin}  0s${formatDuration(spanMs).padStart(columns.length - 2)}`].join(
    '\n',
  );
}

// Text for a terminal: cleaning, clipping, colours and tables.
import { stripVTControlCharacters, styleText } from 'node:util';
import stringWidth from 'string-width';

/** Cleans text from a journey or an app, so that it cannot move the cursor, recolour, reorder or start a line of its own. */
export function stripControls(text: string): string {
  return stripVTControlCharacters(text).replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, ' ');
}

export function clip(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const characters = [...text].slice(0, width);
  while (stringWidth(characters.join('')) >= width) characters.pop();
  return `${characters.join('')}…`;
}

export type Paint = (style: 'bold' | 'dim' | 'red' | 'green' | 'yellow', text: string) => string;

export function painter(stream: NodeJS.WriteStream): Paint {
  const isColourful = stream.isTTY && stream.hasColors();
  return (style, text) => (isColourful ? styleText(style, text, { validateStream: false }) : text);
}

/** Lines of a table whose first column is names and whose others are numbers. The first row is its header. */
export function table(rows: string[][], paint: Paint, nameWidth = 36): string[] {
  const cells = rows.map(([name = '', ...rest]) => [clip(stripControls(name), nameWidth), ...rest]);
  const widths = (cells[0] ?? []).map((_, column) =>
    Math.max(...cells.map((row) => stringWidth(row[column] ?? ''))),
  );
  return cells.map((row, index) => {
    const padded = row.map((cell, column) => {
      const padding = ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
      return column === 0 ? cell + padding : padding + cell;
    });
    return index === 0 ? paint('dim', padded.join('  ')) : padded.join('  ');
  });
}

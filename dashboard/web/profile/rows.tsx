import type { JSX } from 'preact';
import { Cells, Titles, type Column } from '../parts.tsx';

interface RowsProps<Row> {
  label: string;
  heading: string;
  rows: Row[];
  name: (row: Row) => JSX.Element;
  columns: Column<Row>[];
}

/** A table whose rows' names have a colour. */
export function Rows<Row>({ label, heading, rows, name, columns }: RowsProps<Row>): JSX.Element {
  return (
    <table aria-label={label}>
      <thead>
        <Titles heading={heading} columns={columns} />
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            <th scope="row">{name(row)}</th>
            <Cells row={row} columns={columns} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

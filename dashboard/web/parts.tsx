import type { JSX } from 'preact';
import type { Column } from './parts/table.tsx';

export { Cells, type Column } from './parts/table.tsx';

export function Titles<Row>({ heading, columns }: { heading: string; columns: Column<Row>[] }): JSX.Element {
  return (
    <tr>
      <th scope="col">{heading}</th>
      {columns.map(({ title, text }) => (
        <th key={title} scope="col" class={text ? 'text' : 'number'}>
          {title}
        </th>
      ))}
    </tr>
  );
}

import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Timing } from '../../../runner/core/summary.ts';
import { formatCount, formatMs } from '../../../runner/core/format.ts';
import { formatElapsed } from './words.ts';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** What it sorts by, if it does. */
  value?: (row: Row) => number | null;
  /** Words, which align left and wrap, rather than a number. */
  text?: boolean;
  /** Left out on a phone, where the table then fits. */
  minor?: boolean;
}

interface TableProps<Row> {
  label: string;
  /** The title of the first column, which holds each row's name. */
  heading: string;
  rows: [name: string, row: Row][];
  columns: Column<Row>[];
  /** Shown in place of the bare name. */
  head?: (row: Row, name: string) => ComponentChildren;
  /** Tells rows apart whose names are alike. */
  keyOf?: (row: Row) => string | number;
  /** What a row opens to, and how many of the first rows are open until the reader says otherwise. */
  detail?: (row: Row, name: string) => ComponentChildren;
  opened?: number;
  /** For a caller that keeps the order itself. */
  sorting?: [Order, (order: Order) => void];
}

export type Order = { title: string; direction: 'descending' | 'ascending' } | undefined;

function sorted<Row>({ rows, columns }: TableProps<Row>, order: Order): [string, Row][] {
  const value = columns.find(({ title }) => title === order?.title)?.value;
  if (!value) return rows;
  const sign = order?.direction === 'descending' ? -1 : 1;
  // What has no value comes last either way.
  const rank = (row: Row): number => sign * (value(row) ?? sign * Number.MAX_VALUE);
  return rows.toSorted(([, a], [, b]) => rank(a) - rank(b));
}

/** Largest first, then smallest first, then as it was. */
function nextOrder(order: Order, title: string): Order {
  if (order?.title !== title) return { title, direction: 'descending' };
  return order.direction === 'descending' ? { title, direction: 'ascending' } : undefined;
}

function classOf<Row>({ text, minor }: Column<Row>): string {
  return `${text ? 'text' : 'number'}${minor ? ' minor' : ''}`;
}

function Cells<Row>({ row, columns }: { row: Row; columns: Column<Row>[] }): JSX.Element {
  return (
    <>
      {columns.map((column, index) => (
        <td key={index} class={classOf(column)}>
          {column.cell(row)}
        </td>
      ))}
    </>
  );
}

function Line<Row>({
  name,
  row,
  isFirst,
  table,
}: {
  name: string;
  row: Row;
  isFirst: boolean;
  table: TableProps<Row>;
}): JSX.Element {
  const { columns, head, detail } = table;
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? isFirst;
  const title = head?.(row, name) ?? name;
  return (
    <>
      <tr>
        <th scope="row">
          {detail ? (
            <button
              type="button"
              class="disclosure"
              aria-expanded={isOpen}
              onClick={() => setChoice(!isOpen)}
            >
              {title}
            </button>
          ) : (
            title
          )}
        </th>
        <Cells row={row} columns={columns} />
      </tr>
      {detail && isOpen && (
        <tr>
          <td class="opened" colSpan={columns.length + 1}>
            <div class="detail" tabIndex={0}>
              {detail(row, name)}
            </div>
          </td>
        </tr>
      )}
    </>
  );
}

/** Draws nothing when there are no rows. */
export function Table<Row>(table: TableProps<Row>): JSX.Element | null {
  const { label, heading, rows, columns, keyOf, opened = 0 } = table;
  const ownSorting = useState<Order>();
  const [order, setOrder] = table.sorting ?? ownSorting;
  if (rows.length === 0) return null;
  const first = new Set(rows.slice(0, opened).map(([, row]) => row));
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          <th scope="col">{heading}</th>
          {columns.map(({ title, value }, index) => (
            <th
              key={index}
              scope="col"
              class={classOf(columns[index]!)}
              aria-sort={order?.title === title ? order.direction : undefined}
            >
              {value && rows.length > 1 ? (
                <button type="button" onClick={() => setOrder(nextOrder(order, title))}>
                  {title}
                </button>
              ) : (
                title
              )}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {sorted(table, order).map(([name, row]) => (
          <Line key={keyOf?.(row) ?? name} name={name} row={row} isFirst={first.has(row)} table={table} />
        ))}
      </tbody>
    </table>
  );
}

/** A number on a bar that is this share of the cell's width. */
export function Share({ of, children }: { of: number; children: ComponentChildren }): JSX.Element {
  return (
    <span class="share">
      <i style={{ width: `${100 * (of || 0)}%` }} />
      <span>{children}</span>
    </span>
  );
}

export function numberColumn<Row>(
  title: string,
  value: (row: Row) => number | null,
  format: (value: number | null) => string = formatCount,
): Column<Row> {
  return { title, value, cell: (row) => format(value(row)) };
}

/** A count that should be zero, and stands out when it is not. */
export function faultColumn<Row>(title: string, value: (row: Row) => number): Column<Row> {
  return {
    title,
    value,
    cell: (row) => <span class={value(row) > 0 ? 'fault' : 'note'}>{formatCount(value(row))}</span>,
  };
}

export const PERCENTILES = ['p50', 'p95', 'p99', 'max'] as const;

export function timingColumns<Row>(of: (row: Row) => Timing): Column<Row>[] {
  return PERCENTILES.map((title) => numberColumn(title, (row) => of(row)[title], formatMs));
}

/** All the waiting that a row caused: a quick call that is made often can matter more than a slow one. */
export function totalTimeColumn<Row>(of: (row: Row) => Timing): Column<Row> {
  return numberColumn(
    'Time in all',
    (row) => (of(row).mean === null ? null : of(row).mean! * of(row).count),
    (ms) => (ms !== null && ms >= 60_000 ? formatElapsed(ms) : formatMs(ms)),
  );
}

/** The columns of a table whose rows are plain timings. */
export const TIMING_COLUMNS: Column<Timing>[] = [
  numberColumn('Count', (timing) => timing.count),
  ...timingColumns((timing: Timing) => timing),
];

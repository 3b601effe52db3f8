// The pieces that every section is made of.
import type { ComponentChildren, JSX } from 'preact';
import type { Flow, Timing } from '../../runner/model/summary.ts';
import { formatBytes, formatCount, formatMs, plural } from '../../runner/outputs/format.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'live' | 'plain';

const ICONS: Record<Tone, string> = {
  good: 'M3 8.5l3.5 3.5L13 4.5',
  bad: 'M4 4l8 8M12 4l-8 8',
  warn: 'M8 1.5l7 13H1zM8 6.5v3M8 12v.1',
  live: 'M5 3.5v9L12.5 8z',
  plain: 'M4 8h8',
};

/** Each tone has a shape, so that none rests on colour. Without a label, the words beside it say the same. */
export function Icon({ tone, label }: { tone: Tone; label?: string }): JSX.Element {
  return (
    <svg class={`icon ${tone}`} viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      <path d={ICONS[tone]} />
    </svg>
  );
}

interface CardProps {
  title: string;
  note?: string;
  class?: string;
  children: ComponentChildren;
}

export function Card({ title, note, class: name = '', children }: CardProps): JSX.Element {
  return (
    <section class={`card ${name}`}>
      <header>
        <h2>{title}</h2>
        {note && <p class="note">{note}</p>}
      </header>
      {/* Focusable, so that a keyboard can scroll it. */}
      <div class="card-body" tabIndex={0}>
        {children}
      </div>
    </section>
  );
}

export function Facts({ facts }: { facts: [label: string, value: string][] }): JSX.Element {
  return (
    <dl class="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Words, which align left and wrap, rather than a number. */
  text?: boolean;
}

interface TableProps<Row> {
  label: string;
  /** The title of the first column, which holds each row's name. */
  heading: string;
  rows: [name: string, row: Row][];
  columns: Column<Row>[];
}

/** Draws nothing when there are no rows. */
export function Table<Row>({ label, heading, rows, columns }: TableProps<Row>): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <table aria-label={label}>
      <thead>
        <Titles heading={heading} columns={columns} />
      </thead>
      <tbody>
        {rows.map(([name, row], index) => (
          <tr key={index}>
            <th scope="row">{name}</th>
            <Cells row={row} columns={columns} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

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

export function Cells<Row>({ row, columns }: { row: Row; columns: Column<Row>[] }): JSX.Element {
  return (
    <>
      {columns.map(({ title, cell, text }) => (
        <td key={title} class={text ? 'text' : 'number'}>
          {cell(row)}
        </td>
      ))}
    </>
  );
}

export function countColumn<Row>(title: string, of: (row: Row) => number): Column<Row> {
  return { title, cell: (row) => formatCount(of(row)) };
}

/** A count that should be zero, and stands out when it is not. */
export function faultColumn<Row>(title: string, of: (row: Row) => number): Column<Row> {
  return { title, cell: (row) => <span class={of(row) > 0 ? 'fault' : 'note'}>{formatCount(of(row))}</span> };
}

export const PERCENTILES = ['p50', 'p95', 'p99', 'max'] as const;

export function timingColumns<Row>(of: (row: Row) => Timing): Column<Row>[] {
  return PERCENTILES.map((title) => ({ title, cell: (row) => formatMs(of(row)[title]) }));
}

/** The columns of a table whose rows are plain timings. */
export const TIMING_COLUMNS: Column<Timing>[] = [
  countColumn('Count', (timing) => timing.count),
  ...timingColumns((timing: Timing) => timing),
];

export function formatFlow({ messages, bytes }: Flow, runs = 1): string {
  return `${plural(messages / runs, 'message')}, ${formatBytes(bytes / runs)}`;
}

/** Such as `200 × 31, 404 × 2`. */
export function formatTally(counts: Record<string, number>): string {
  return Object.entries(counts)
    .map(([name, count]) => `${name}\u00a0×\u00a0${formatCount(count)}`)
    .join(', ');
}

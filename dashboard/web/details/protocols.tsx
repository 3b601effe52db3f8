// A block for each protocol that the run spoke, drawn from the report that the protocol makes.
import type { JSX } from 'preact';
import { formatBytes, formatMs } from '../../../runner/core/format.ts';
import type { Tables } from '../../../runner/core/summary.ts';
import {
  type ProtocolReport,
  type ReportColumn,
  reportOf,
  type ReportTable,
} from '../../../runner/protocols/common/report.ts';
import { useRun } from '../data/shown.ts';
import { Block, Facts } from '../parts/block.tsx';
import {
  type Column,
  faultColumn,
  numberColumn,
  Table,
  timingColumns,
  totalTimeColumn,
} from '../parts/table.tsx';
import { formatTally, PROTOCOLS_IN_ORDER } from '../parts/words.ts';

export function reportsOf(tables: Tables, isRange = false): ProtocolReport[] {
  return PROTOCOLS_IN_ORDER.flatMap((protocol) => reportOf(protocol, tables, isRange) ?? []);
}

function columnsOf<Row>(column: ReportColumn<Row>): Column<Row>[] {
  switch (column.type) {
    case 'count':
      return [numberColumn(column.title, (row) => column.value(row))];
    case 'ms':
      return [numberColumn(column.title, (row) => column.value(row), formatMs)];
    case 'bytes':
      return [numberColumn(column.title, (row) => column.value(row), formatBytes)];
    case 'faults':
      return [faultColumn(column.title, (row) => column.value(row) ?? 0)];
    case 'tally':
      return [{ title: column.title, text: true, cell: (row) => formatTally(column.value(row)) }];
    case 'timing':
      return [...timingColumns((row: Row) => column.value(row)), totalTimeColumn((row) => column.value(row))];
  }
}

function drawTable<Row>({ label, heading, rows, columns }: ReportTable<Row>): JSX.Element {
  return (
    <Table key={label} label={label} heading={heading} rows={rows} columns={columns.flatMap(columnsOf)} />
  );
}

export function Protocols(): JSX.Element {
  const { shown } = useRun();
  return (
    <>
      {reportsOf(shown, shown.range !== undefined).map(({ title, note, facts, tables, trafficTables }) => (
        <Block key={title} title={title} note={note} class={tables && 'wide'}>
          {facts && <Facts facts={facts} />}
          {tables?.map(drawTable)}
          {trafficTables && <div class="halves">{trafficTables.map(drawTable)}</div>}
        </Block>
      ))}
    </>
  );
}

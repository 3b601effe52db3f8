// What is shown of a protocol's part of a summary, as data that the dashboard and the terminal each draw.
import { formatCount, formatMs } from '../../core/format.ts';
import type { CallSummary, Flow, SessionSummary, Tables, Timing } from '../../core/summary.ts';
import type { CallKind, Protocol } from './protocol.ts';
import { callsIn, partOf } from './summary.ts';

/** `faults` is a count that stands out if it is not 0, a `tally` has counts by code, and a `timing` is several columns. */
export type ReportColumn<Row> =
  | { type: 'count' | 'faults' | 'ms' | 'bytes'; title: string; value(row: Row): number | null }
  | { type: 'tally'; title: string; value(row: Row): Record<string, number> }
  | { type: 'timing'; value(row: Row): Timing };

export interface ReportTable<Row = unknown> {
  /** Names the table for a screen reader. */
  label: string;
  /** The title of the first column, which holds each row's name. */
  heading: string;
  rows: [name: string, row: Row][];
  /** What is read first stands first, since a phone shows only that. */
  columns: ReportColumn<Row>[];
}

export interface ProtocolReport {
  title: string;
  note?: string;
  /** One line for the terminal's summary. */
  headline?: string;
  facts?: [label: string, text: string][];
  tables?: ReportTable[];
  /** Narrow tables, which stand side by side. */
  trafficTables?: ReportTable<Flow>[];
}

/** `extraColumns` stand after those that every kind of call has. */
export function callTable<Row extends CallSummary>(
  label: string,
  kind: CallKind,
  calls: Record<string, Row>,
  extraColumns: ReportColumn<Row>[] = [],
): ReportTable<Row> {
  const columns: ReportColumn<Row>[] = [
    { type: 'count', title: 'Calls', value: (row) => row.calls },
    { type: 'faults', title: 'Errors', value: (row) => row.errors },
    { type: 'timing', value: (row) => row.duration },
    { type: 'faults', title: 'Unanswered', value: (row) => row.unanswered },
    ...extraColumns,
  ];
  if (Object.values(calls).some(({ errors }) => errors > 0))
    columns.push({ type: 'tally', title: 'Error codes', value: (row) => row.errorCodes });
  return { label, heading: kind.title, rows: Object.entries(calls), columns };
}

export function sessionFacts(sessions: SessionSummary): [label: string, text: string][] {
  return [
    ['Peak sessions', formatCount(sessions.peak)],
    ['Opened', formatCount(sessions.opened)],
    ['Disconnects', formatCount(sessions.disconnects)],
    ['Reconnects', formatCount(sessions.reconnects)],
    ['Connect p50', formatMs(sessions.connect.p50)],
    ['Connect p95', formatMs(sessions.connect.p95)],
  ];
}

export function trafficTable(label: string, heading: string, rows: [string, Flow][]): ReportTable<Flow> {
  return {
    label,
    heading,
    rows,
    columns: [
      { type: 'count', title: 'Messages', value: (flow) => flow.messages },
      { type: 'bytes', title: 'Size', value: (flow) => flow.bytes },
    ],
  };
}

/** Undefined if the run did not speak the protocol. `isRange` if the tables are of a part of the run. */
export function reportOf(protocol: Protocol, tables: Tables, isRange = false): ProtocolReport | undefined {
  if (protocol.report) return protocol.report(tables, isRange);
  const part = partOf(protocol, tables);
  if (!part) return undefined;
  const { title, calls } = protocol;
  const { traffic } = part;
  return {
    title,
    tables: calls.map((kind) => callTable(`${title} ${kind.plural}`, kind, callsIn(protocol, kind, tables))),
    trafficTables: traffic && [
      trafficTable(`${title} traffic`, 'Traffic', [
        ['Sent in all', traffic.sent],
        ['Received in all', traffic.received],
      ]),
    ],
  };
}

import type { JSX } from 'preact';
import type { Flow, MethodSummary, SubscriptionSummary, Timing } from '../../../runner/core/summary.ts';
import { formatBytes, formatCount, formatMs } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Card, Facts } from '../parts/card.tsx';
import {
  type Column,
  numberColumn,
  faultColumn,
  Table,
  timingColumns,
  totalTimeColumn,
} from '../parts/table.tsx';
import { formatFlow, formatTally } from '../parts/words.ts';

/** What is read first stands first, since a phone shows only that. */
function callColumns<Row extends MethodSummary | SubscriptionSummary>(
  calls: Record<string, Row>,
  timingOf: (row: Row) => Timing,
  own: Column<Row>[],
): Column<Row>[] {
  const codes: Column<Row> = { title: 'Error codes', text: true, cell: (row) => formatTally(row.errorCodes) };
  return [
    numberColumn('Calls', (row) => row.calls),
    faultColumn('Errors', (row) => row.errors),
    ...timingColumns(timingOf),
    totalTimeColumn(timingOf),
    numberColumn('Size', (row) => row.bytes, formatBytes),
    faultColumn('Unanswered', (row) => row.unanswered),
    ...own,
    ...(Object.values(calls).some(({ errors }) => errors > 0) ? [codes] : []),
  ];
}

const METHOD_COLUMNS: Column<MethodSummary>[] = [
  numberColumn('Result p95', (method) => method.result.p95, formatMs),
  numberColumn('Updated p95', (method) => method.updated.p95, formatMs),
];

const SUBSCRIPTION_COLUMNS: Column<SubscriptionSummary>[] = [
  numberColumn('Documents', (subscription) => subscription.documents),
];

const FLOW_COLUMNS: Column<Flow>[] = [
  numberColumn('Messages', (flow) => flow.messages),
  numberColumn('Size', (flow) => flow.bytes, formatBytes),
];

export function Ddp(): JSX.Element | null {
  const { ddp, range } = useRun().shown;
  if (!ddp) return null;
  const { sessions, traffic, perVisit } = ddp;
  // A range holds only parts of visits.
  const flows = {
    ...(!range && { 'Sent per visit': perVisit.sent, 'Received per visit': perVisit.received }),
    'Sent in all': traffic.sent,
    'Received in all': traffic.received,
  };
  return (
    <Card title="DDP" note="methods until both result and updated, subscriptions until ready" class="wide">
      <Facts
        facts={[
          ['Peak sessions', formatCount(sessions.peak)],
          ['Opened', formatCount(sessions.opened)],
          ['Disconnects', formatCount(sessions.disconnects)],
          ['Reconnects', formatCount(sessions.reconnects)],
          ['Connect p50', formatMs(sessions.connect.p50)],
          ['Connect p95', formatMs(sessions.connect.p95)],
        ]}
      />
      <Table
        label="DDP methods"
        heading="Method"
        rows={Object.entries(ddp.methods)}
        columns={callColumns(ddp.methods, (method) => method.duration, METHOD_COLUMNS)}
      />
      <Table
        label="DDP subscriptions"
        heading="Subscription"
        rows={Object.entries(ddp.subscriptions)}
        columns={callColumns(ddp.subscriptions, (subscription) => subscription.ready, SUBSCRIPTION_COLUMNS)}
      />
      <div class="halves">
        <Table label="DDP traffic" heading="Traffic" rows={Object.entries(flows)} columns={FLOW_COLUMNS} />
        <Table
          label="DDP collections"
          heading="Collection"
          rows={Object.entries(ddp.collections).sort(([, a], [, b]) => b.bytes - a.bytes)}
          columns={FLOW_COLUMNS}
        />
      </div>
    </Card>
  );
}

export function WebSockets(): JSX.Element | null {
  const { websockets } = useRun().shown;
  if (!websockets) return null;
  return (
    <Card title="Other WebSockets">
      <Facts
        facts={[
          ['Opened', formatCount(websockets.opened)],
          ['Sent', formatFlow(websockets.sent)],
          ['Received', formatFlow(websockets.received)],
        ]}
      />
    </Card>
  );
}

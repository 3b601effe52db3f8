import type { JSX } from 'preact';
import type { Flow, MethodSummary, SubscriptionSummary, Summary } from '../../../runner/model/summary.ts';
import { formatBytes, formatCount, formatMs } from '../../../runner/outputs/format.ts';
import {
  Card,
  type Column,
  countColumn,
  Facts,
  faultColumn,
  formatFlow,
  formatTally,
  Table,
  timingColumns,
} from '../parts.tsx';

function callColumns<Row extends MethodSummary | SubscriptionSummary>(): Column<Row>[] {
  return [
    { title: 'Error codes', text: true, cell: (row) => formatTally(row.errorCodes) },
    countColumn('Calls', (row) => row.calls),
    faultColumn('Errors', (row) => row.errors),
    faultColumn('Unanswered', (row) => row.unanswered),
  ];
}

const METHOD_COLUMNS: Column<MethodSummary>[] = [
  ...callColumns(),
  ...timingColumns((method: MethodSummary) => method.duration),
  { title: 'Result p95', cell: (method) => formatMs(method.result.p95) },
  { title: 'Updated p95', cell: (method) => formatMs(method.updated.p95) },
];

const SUBSCRIPTION_COLUMNS: Column<SubscriptionSummary>[] = [
  ...callColumns(),
  ...timingColumns((subscription: SubscriptionSummary) => subscription.ready),
  countColumn('Documents', (subscription) => subscription.documents),
  { title: 'Size', cell: (subscription) => formatBytes(subscription.bytes) },
];

const FLOW_COLUMNS: Column<Flow>[] = [
  countColumn('Messages', (flow) => flow.messages),
  { title: 'Size', cell: (flow) => formatBytes(flow.bytes) },
];

export function Ddp({ ddp }: Summary): JSX.Element | null {
  if (!ddp) return null;
  const { sessions, traffic, perVisit } = ddp;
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
        columns={METHOD_COLUMNS}
      />
      <Table
        label="DDP subscriptions"
        heading="Subscription"
        rows={Object.entries(ddp.subscriptions)}
        columns={SUBSCRIPTION_COLUMNS}
      />
      <div class="halves">
        <Table
          label="DDP traffic"
          heading="Traffic"
          rows={[
            ['Sent per visit', perVisit.sent],
            ['Received per visit', perVisit.received],
            ['Sent in all', traffic.sent],
            ['Received in all', traffic.received],
          ]}
          columns={FLOW_COLUMNS}
        />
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

export function WebSockets({ websockets }: Summary): JSX.Element | null {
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

// The calls that fail the run, and those that would have after the warm-up.
import type { JSX } from 'preact';
import type { FailedCalls } from '../../../runner/core/summary.ts';
import { flagFor } from '../../../runner/gate/calls.ts';
import { describeFailure, titleOf } from '../../../runner/metrics/calls.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { type Column, faultColumn, Table } from '../parts/table.tsx';

const COLUMNS: Column<FailedCalls>[] = [
  { title: 'What happened', text: true, cell: ({ code }) => describeFailure(code) },
  faultColumn('Times', ({ count }) => count),
  { title: 'If that is expected, add', text: true, cell: (calls) => <code>{flagFor(calls)}</code> },
];

function CallsTable({
  title,
  note,
  calls,
}: {
  title: string;
  note: string;
  calls: FailedCalls[];
}): JSX.Element | null {
  if (calls.length === 0) return null;
  return (
    <Block title={title} note={note} whole>
      <Table<FailedCalls>
        label={title}
        heading="Call"
        rows={calls.map((one) => [titleOf(one.kind, one.name), one])}
        keyOf={({ kind, name, code }) => JSON.stringify([kind, name, code])}
        columns={COLUMNS}
      />
    </Block>
  );
}

export function FailedCallTables(): JSX.Element {
  const { summary, warmup } = useRun().view;
  return (
    <>
      <CallsTable
        title="Calls that fail the run"
        note="what a page shows is no proof that the server did the work"
        calls={summary.failedCalls ?? []}
      />
      <CallsTable
        title="Calls that failed in the warm-up"
        note="they do not fail the run"
        calls={warmup.failedCalls}
      />
    </>
  );
}

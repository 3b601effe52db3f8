// How many visits reached each step, and where they failed or left.
import type { JSX } from 'preact';
import type { FunnelRow } from '../../../runner/core/view.ts';
import { formatCount } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { type Column, faultColumn, numberColumn, Share, Table } from '../parts/table.tsx';

function columnsOf(rows: FunnelRow[]): Column<FunnelRow>[] {
  const most = Math.max(1, ...rows.map(({ reached }) => reached));
  const now: Column<FunnelRow> = {
    title: 'Now',
    cell: (row) => <strong class={row.now ? 'here' : 'note'}>{formatCount(row.now)}</strong>,
  };
  const columns: Column<FunnelRow>[] = [
    {
      title: 'Reached',
      text: true,
      cell: ({ reached }) => <Share of={reached / most}>{formatCount(reached)}</Share>,
    },
    ...(rows.some((row) => row.now !== null) ? [now] : []),
    numberColumn('Passed', (row) => row.passed),
    faultColumn('Failed', (row) => row.failed),
    {
      title: 'Gave up',
      cell: ({ abandoned }) => <span class={abandoned ? '' : 'note'}>{formatCount(abandoned)}</span>,
    },
  ];
  // The rows are in the order of the steps, so no column sorts them.
  return columns.map((column) => ({ ...column, value: undefined }));
}

export function Funnel(): JSX.Element | null {
  const { view, shown } = useRun();
  const funnels = shown.funnels.filter(([, rows]) => rows.length > 0);
  if (funnels.length === 0) return null;
  const isOne = view.scenarios.length === 1;
  return (
    <Block title="Funnel" note="a visit is at a step until it begins the next" class="funnel narrow">
      {funnels.map(([scenario, rows]) => (
        <Table
          key={scenario}
          label={isOne ? 'Funnel' : `Funnel of ${scenario}`}
          heading={isOne ? 'Step' : scenario}
          rows={rows.map((row) => [row.step ?? '(before the first step)', row])}
          columns={columnsOf(rows)}
        />
      ))}
    </Block>
  );
}

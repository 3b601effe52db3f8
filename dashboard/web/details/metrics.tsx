// The journeys' own metrics.
import type { JSX } from 'preact';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { numberColumn, Table, TIMING_COLUMNS } from '../parts/table.tsx';

export function Metrics(): JSX.Element | null {
  const { metrics } = useRun().shown;
  const counts = Object.entries(metrics.counts);
  const times = Object.entries(metrics.times);
  if (counts.length + times.length === 0) return null;
  return (
    <Block title="Custom metrics" class="narrow">
      <Table label="Custom times" heading="Time" rows={times} columns={TIMING_COLUMNS} />
      <Table
        label="Custom counts"
        heading="Count"
        rows={counts}
        columns={[numberColumn('Total', (total: number) => total)]}
      />
    </Block>
  );
}

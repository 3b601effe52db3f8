// The tables of the scenarios and of the journeys' own metrics.
import type { JSX } from 'preact';
import type { VisitsSummary } from '../../../runner/core/summary.ts';
import { StepTable } from '../overview/steps.tsx';
import { useRun } from '../data/shown.ts';
import { Card } from '../parts/card.tsx';
import {
  type Column,
  numberColumn,
  faultColumn,
  Table,
  TIMING_COLUMNS,
  timingColumns,
} from '../parts/table.tsx';

const VISIT_COLUMNS: Column<VisitsSummary>[] = [
  numberColumn('Started', (visits) => visits.started),
  numberColumn('Passed', (visits) => visits.passed),
  faultColumn('Failed', (visits) => visits.failed),
  faultColumn('Dropped', (visits) => visits.dropped),
  numberColumn('Gave up', (visits) => visits.abandoned),
  numberColumn('Interrupted', (visits) => visits.interrupted),
  ...timingColumns((visits: VisitsSummary) => visits.duration),
];

export function Scenarios(): JSX.Element | null {
  const scenarios = Object.entries(useRun().shown.scenarios);
  if (scenarios.length < 2) return null;
  return (
    <Card title="Scenarios" note="visits and how long they took" class="wide">
      <Table
        label="Scenarios"
        heading="Scenario"
        rows={scenarios.map(([name, { visits }]) => [name, visits])}
        columns={VISIT_COLUMNS}
      />
      <div class="halves">
        {scenarios.map(([name]) => (
          <div key={name}>
            <h3>{name}</h3>
            <StepTable label={`Scenario ${name}`} scenario={name} />
          </div>
        ))}
      </div>
    </Card>
  );
}

export function Metrics(): JSX.Element | null {
  const { metrics } = useRun().shown;
  const counts = Object.entries(metrics.counts);
  const times = Object.entries(metrics.times);
  if (counts.length + times.length === 0) return null;
  return (
    <Card title="Custom metrics">
      <Table label="Custom times" heading="Time" rows={times} columns={TIMING_COLUMNS} />
      <Table
        label="Custom counts"
        heading="Count"
        rows={counts}
        columns={[numberColumn('Total', (total: number) => total)]}
      />
    </Card>
  );
}

import type { JSX } from 'preact';
import type { Summary, VisitsSummary } from '../../../runner/model/summary.ts';
import { StepTable } from '../overview/steps.tsx';
import {
  Card,
  type Column,
  countColumn,
  faultColumn,
  Table,
  TIMING_COLUMNS,
  timingColumns,
} from '../parts.tsx';

const VISIT_COLUMNS: Column<VisitsSummary>[] = [
  countColumn('Started', (visits) => visits.started),
  countColumn('Passed', (visits) => visits.passed),
  faultColumn('Failed', (visits) => visits.failed),
  faultColumn('Dropped', (visits) => visits.dropped),
  countColumn('Abandoned', (visits) => visits.abandoned),
  countColumn('Interrupted', (visits) => visits.interrupted),
  ...timingColumns((visits: VisitsSummary) => visits.duration),
];

export function Scenarios(summary: Summary): JSX.Element | null {
  const scenarios = Object.entries(summary.scenarios);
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
        {scenarios.map(([name, { steps }]) => (
          <div key={name}>
            <h3>{name}</h3>
            <StepTable label={`Scenario ${name}`} steps={steps} />
          </div>
        ))}
      </div>
    </Card>
  );
}

export function Metrics({ metrics }: Summary): JSX.Element | null {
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
        columns={[countColumn('Total', (total: number) => total)]}
      />
    </Card>
  );
}

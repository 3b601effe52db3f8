// The scenarios: what kind of user each is, and how its visits ended.
import type { JSX } from 'preact';
import { formatTitle } from '../../../runner/core/format.ts';
import type { VisitsSummary } from '../../../runner/core/summary.ts';
import { StepTable } from './steps.tsx';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { type Column, numberColumn, faultColumn, Table, timingColumns } from '../parts/table.tsx';
import { USER_KINDS } from '../parts/words.ts';

const VISIT_COLUMNS: Column<VisitsSummary>[] = [
  numberColumn('Started', (visits) => visits.started),
  numberColumn('Passed', (visits) => visits.passed),
  faultColumn('Failed', (visits) => visits.failed),
  faultColumn('Dropped', (visits) => visits.dropped),
  numberColumn('Gave up', (visits) => visits.abandoned),
  numberColumn('Interrupted', (visits) => visits.interrupted),
  ...timingColumns((visits: VisitsSummary) => visits.duration),
];

function Kinds(): JSX.Element {
  const { scenarios } = useRun().view;
  return (
    <ul class="aside">
      {Object.entries(USER_KINDS).flatMap(([kind, { name, about }]) => {
        const own = scenarios.filter((scenario) => scenario.kind === kind);
        const names = own.map((one) => ({ name: one.name + (one.background ? ' (in the background)' : '') }));
        return own.length === 0 ? (
          []
        ) : (
          <li key={kind}>
            <strong>{formatTitle(names)}</strong>: {name}. <span class="note">{about}</span>
          </li>
        );
      })}
    </ul>
  );
}

export function Scenarios(): JSX.Element {
  const scenarios = Object.entries(useRun().shown.scenarios);
  return (
    <Block title="Who was sent" note="the times are of whole visits, passed or not" class="wide">
      <Kinds />
      <Table
        label="Scenarios"
        heading="Scenario"
        rows={scenarios.map(([name, { visits }]) => [name, visits])}
        columns={VISIT_COLUMNS}
      />
      {scenarios.length > 1 && (
        <div class="halves">
          {scenarios.map(([name]) => (
            <div key={name}>
              <h4>{name}</h4>
              <StepTable label={`Scenario ${name}`} scenario={name} />
            </div>
          ))}
        </div>
      )}
    </Block>
  );
}

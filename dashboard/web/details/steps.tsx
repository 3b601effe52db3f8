import type { JSX } from 'preact';
import type { StepSummary } from '../../../runner/core/summary.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { type Column, faultColumn, numberColumn, Table, timingColumns } from '../parts/table.tsx';
import { USER_KINDS } from '../parts/words.ts';
import { StepDetail } from './step-detail.tsx';

const COLUMNS: Column<StepSummary>[] = [
  numberColumn('Passed', (step) => step.passed),
  faultColumn('Failed', (step) => step.failed),
  ...timingColumns((step: StepSummary) => step.response).map((column) => ({
    ...column,
    minor: column.title === 'p99',
  })),
];

/** The steps of one scenario, or of all but those in the background. */
export function StepTable({ label, scenario }: { label: string; scenario?: string }): JSX.Element {
  const { view, shown } = useRun();
  const rows = Object.entries((scenario === undefined ? shown : shown.scenarios[scenario])?.steps ?? {});
  if (rows.length === 0) {
    const when = view.warmupMs > 0 && !shown.range ? ' in a visit that began after the warm-up' : '';
    return (
      <p class="empty">
        No step {view.finished || shown.range ? 'finished' : 'has finished yet'}
        {when}.
      </p>
    );
  }
  return (
    <Table
      label={label}
      heading="Step"
      rows={rows}
      columns={COLUMNS}
      detail={(step, name) => <StepDetail step={step} name={name} scenario={scenario} />}
    />
  );
}

/** A protocol user's step has no page to wait for, so its times never share a table with a browser's. */
export function Steps(): JSX.Element {
  const { scenarios } = useRun().view;
  const background = scenarios.filter((scenario) => scenario.background);
  const isLight = scenarios.every((scenario) => scenario.background || scenario.kind === 'light');
  return (
    <>
      <Block
        title={`How long ${isLight ? 'light ' : ''}users waited`}
        note={background.length > 0 ? 'without the background' : undefined}
        class="steps narrow"
      >
        <StepTable label="Steps" />
      </Block>
      {background.map(({ name, kind }) => (
        <Block
          key={name}
          title="Background steps"
          note={`${name}: ${USER_KINDS[kind].name}`}
          class="steps narrow"
        >
          <StepTable label={`Background steps of ${name}`} scenario={name} />
        </Block>
      ))}
    </>
  );
}

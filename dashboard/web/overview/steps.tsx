import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { StepSummary } from '../../../runner/model/summary.ts';
import { Card, Cells, type Column, countColumn, faultColumn, timingColumns, Titles } from '../parts.tsx';
import { StepDetail } from './step-detail.tsx';

const COLUMNS: Column<StepSummary>[] = [
  countColumn('Passed', (step) => step.passed),
  faultColumn('Failed', (step) => step.failed),
  ...timingColumns((step: StepSummary) => step.response),
];

function StepRow({ name, step }: { name: string; step: StepSummary }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      <tr>
        <th scope="row">
          <button type="button" class="disclosure" aria-expanded={open} onClick={() => setOpen(!open)}>
            {name}
          </button>
        </th>
        <Cells row={step} columns={COLUMNS} />
      </tr>
      {open && (
        <tr>
          <td class="opened" colSpan={COLUMNS.length + 1}>
            <StepDetail step={step} />
          </td>
        </tr>
      )}
    </>
  );
}

export function StepTable({
  label,
  steps,
}: {
  label: string;
  steps: Record<string, StepSummary>;
}): JSX.Element {
  return (
    <table aria-label={label}>
      <thead>
        <Titles heading="Step" columns={COLUMNS} />
      </thead>
      <tbody>
        {Object.entries(steps).map(([name, step]) => (
          <StepRow key={name} name={name} step={step} />
        ))}
      </tbody>
    </table>
  );
}

export function Steps({
  steps,
  finished,
}: {
  steps: Record<string, StepSummary>;
  finished: boolean;
}): JSX.Element {
  return (
    <Card title="Steps" note="how long users waited" class="steps">
      <StepTable label="Steps" steps={steps} />
      {Object.keys(steps).length === 0 && (
        <p class="empty">{finished ? 'No step finished.' : 'No step has finished yet.'}</p>
      )}
    </Card>
  );
}

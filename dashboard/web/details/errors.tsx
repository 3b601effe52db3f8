import type { JSX } from 'preact';
import type { ErrorGroup, Summary } from '../../../runner/model/summary.ts';
import { Card, type Column, faultColumn, Table } from '../parts.tsx';

export function Errors({ errors, scenarios }: Summary): JSX.Element | null {
  if (errors.length === 0) return null;
  const scenario: Column<ErrorGroup> = { title: 'Scenario', text: true, cell: (group) => group.scenario };
  return (
    <Card title="Errors" note="grouped by cause" class="messages">
      <Table<ErrorGroup>
        label="Errors"
        heading="Message"
        rows={errors.map((group) => [group.message, group])}
        columns={[
          ...(Object.keys(scenarios).length > 1 ? [scenario] : []),
          { title: 'Step', text: true, cell: (group) => group.step ?? 'outside any step' },
          { title: 'Line', text: true, cell: (group) => <code>{group.location}</code> },
          faultColumn('Count', (group) => group.count),
        ]}
      />
    </Card>
  );
}

export function PageErrors({ pageErrors }: Summary): JSX.Element | null {
  if (pageErrors.length === 0) return null;
  return (
    <Card title="Page errors" note="from the app's own code" class="messages">
      <Table<Summary['pageErrors'][number]>
        label="Page errors"
        heading="Message"
        rows={pageErrors.map((error) => [error.message, error])}
        columns={[
          { title: 'Kind', text: true, cell: (error) => (error.kind === 'page' ? 'uncaught' : 'console') },
          faultColumn('Count', (error) => error.count),
        ]}
      />
    </Card>
  );
}

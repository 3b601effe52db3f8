// Failures by cause, each with visits as examples.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { causeKey } from '../../../runner/metrics/examples.ts';
import type { ErrorGroup } from '../../../runner/core/summary.ts';
import { formatCount } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { Switch } from '../parts/inputs.tsx';
import { type Column, faultColumn, Table } from '../parts/table.tsx';
import { Visit } from './visit.tsx';

/** Examples are of the whole run: a range may hold none of the few that were kept. */
function Examples({ group }: { group: ErrorGroup }): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const ids = useRun()
    .view.visits.filter(
      ({ scenario, failure }) => failure && causeKey({ scenario, ...failure }) === causeKey(group),
    )
    .map(({ id }) => String(id));
  const id = chosen ?? ids[0];
  if (id === undefined) return <p class="empty">No example of this failure was kept.</p>;
  return (
    <>
      {ids.length > 1 && (
        <div class="examples">
          <span class="note">{formatCount(ids.length)} examples, by visit</span>
          <Switch label="Example" options={ids} value={id} onChange={setChosen} />
        </div>
      )}
      <Visit id={Number(id)} />
    </>
  );
}

function Causes({
  label,
  errors,
  opened,
}: {
  label: string;
  errors: ErrorGroup[];
  opened: number;
}): JSX.Element {
  const { scenarios } = useRun().view;
  const scenario: Column<ErrorGroup> = { title: 'Scenario', text: true, cell: (group) => group.scenario };
  return (
    <Table<ErrorGroup>
      label={label}
      heading="Message"
      rows={errors.map((group) => [group.message, group])}
      keyOf={causeKey}
      columns={[
        ...(scenarios.length > 1 ? [scenario] : []),
        { title: 'Step', text: true, cell: (group) => group.step ?? 'outside any step' },
        { title: 'Line', text: true, minor: true, cell: (group) => <code>{group.location}</code> },
        faultColumn('Count', (group) => group.count),
      ]}
      detail={(group) => <Examples group={group} />}
      opened={opened}
    />
  );
}

/** A range holds the warm-up's failures among the others. */
export function Errors(): JSX.Element {
  const { view, shown } = useRun();
  return (
    <>
      {(shown.range || shown.errors.length > 0) && (
        <Block title="By cause" note="each opens to examples" class="messages">
          <Causes label="Failures by cause" errors={shown.errors} opened={view.finished ? 1 : 0} />
          {shown.errors.length === 0 && <p class="empty">No visit failed in this range.</p>}
        </Block>
      )}
      {!shown.range && view.warmup.errors.length > 0 && (
        <Block title="In the warm-up" note="they do not fail the run" class="messages">
          <Causes label="Failures in the warm-up" errors={view.warmup.errors} opened={0} />
        </Block>
      )}
    </>
  );
}

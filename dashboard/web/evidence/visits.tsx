// The list of the visits that were kept: the failed and the slowest.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { VisitHead } from '../../../runner/core/view.ts';
import { formatMs } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { Switch } from '../parts/inputs.tsx';
import { type Column, numberColumn, Share, Table } from '../parts/table.tsx';
import { formatElapsed } from '../parts/words.ts';
import { Visit } from './visit.tsx';

const SCENARIO: Column<VisitHead> = { title: 'Scenario', text: true, cell: (visit) => visit.scenario };
const COLUMNS: Column<VisitHead>[] = [
  {
    title: 'Outcome',
    text: true,
    cell: ({ outcome, failure }) =>
      failure ? (
        <span class="fault">failed {failure.step ? `at ${failure.step}` : 'outside any step'}</span>
      ) : (
        outcome
      ),
  },
  numberColumn(
    'Began',
    (visit) => visit.startMs,
    (ms) => formatElapsed(ms ?? 0),
  ),
  numberColumn('Took', (visit) => visit.durationMs, formatMs),
];

export function Visits(): JSX.Element {
  const { view, shown } = useRun();
  const [chosen, setChosen] = useState<'slowest' | 'failed'>();
  const kinds = (['slowest', 'failed'] as const).filter((kind) =>
    view.visits.some(({ failure }) => !failure === (kind === 'slowest')),
  );
  const kind = chosen ?? kinds[0]!;
  const { from = 0, to = Infinity } = shown.range ?? {};
  const visits = view.visits
    .filter(
      ({ failure, startMs, durationMs }) =>
        !failure === (kind === 'slowest') && startMs < to * 1000 && startMs + durationMs >= from * 1000,
    )
    .sort((a, b) => (kind === 'slowest' ? b.waitedMs - a.waitedMs : a.startMs - b.startMs));
  const longestMs = Math.max(...visits.map(({ waitedMs }) => waitedMs));
  const waited: Column<VisitHead> = {
    title: 'Waited',
    text: true,
    value: ({ waitedMs }) => waitedMs,
    cell: ({ waitedMs }) => <Share of={waitedMs / longestMs}>{formatMs(waitedMs)}</Share>,
  };
  const note = kind === 'slowest' ? 'those that waited longest, think time left out' : 'a few of each cause';
  return (
    <Block
      title={kind === 'slowest' ? 'The slowest' : 'Those that failed'}
      note={note}
      class="wide visits"
      tools={
        kinds.length > 1 && (
          <Switch<typeof kind> label="Kind of visit" options={kinds} value={kind} onChange={setChosen} />
        )
      }
    >
      <Table<VisitHead>
        label="Visits"
        heading="Visit"
        rows={visits.map((visit) => [`Visit ${visit.id}`, visit])}
        columns={[...(view.scenarios.length > 1 ? [SCENARIO] : []), ...COLUMNS, waited]}
        detail={({ id }) => <Visit id={id} />}
      />
      {visits.length === 0 && (
        <p class="empty">None of the visits that were kept was in progress in this range.</p>
      )}
    </Block>
  );
}

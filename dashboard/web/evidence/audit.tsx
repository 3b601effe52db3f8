// Whether every answer was stored, and the visits whose answers were not.
import type { JSX } from 'preact';
import type { AuditFault, AuditSummary } from '../../../runner/core/audit.ts';
import { formatCount } from '../../../runner/core/format.ts';
import { chooseRange } from '../data/hooks.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { faultColumn, numberColumn, Table } from '../parts/table.tsx';
import { formatElapsed } from '../parts/words.ts';
import { ReplayCommand, Visit } from './visit.tsx';

/** How much of the run is shown before and after an answer. */
const AROUND_SECONDS = 5;

export function Audit(): JSX.Element | null {
  const { audits, finished, summary } = useRun().view;
  if (audits.length === 0) return null;
  const rows = Object.entries(summary.audit ?? {});
  const missing = audits.filter((name) => !rows.some(([done]) => done === name)).join(', ');
  return (
    <Block title="Was every answer stored?" whole class="narrow">
      {rows.length > 0 && (
        <Table<AuditSummary>
          label="Audits"
          heading="Audit"
          rows={rows}
          columns={[
            numberColumn('Saved', ({ saved }) => saved),
            faultColumn('Lost', ({ lost }) => lost),
            faultColumn('Duplicated', ({ duplicated }) => duplicated),
          ]}
        />
      )}
      {missing && (
        <p class="empty">
          {finished ? `Not checked: ${missing}.` : `To be checked after the load: ${missing}.`}
        </p>
      )}
    </Block>
  );
}

export function AuditFaults(): JSX.Element | null {
  const { view, shown } = useRun();
  const { auditFaults = [], audit = {} } = view.summary;
  if (auditFaults.length === 0) return null;
  const { from = 0, to = Infinity } = shown.range ?? {};
  const faults = auditFaults
    .filter(({ second }) => second >= from && second < to)
    .sort((a, b) => a.second - b.second);
  const total = Object.values(audit).reduce((sum, { lost, duplicated }) => sum + lost + duplicated, 0);
  const note =
    total > auditFaults.length
      ? `${formatCount(auditFaults.length)} are listed; each opens to its visit`
      : 'each opens to its visit';
  const when = ({ second }: AuditFault): JSX.Element => (
    <button
      type="button"
      class="button"
      title="Show this time on the timeline"
      onClick={() => chooseRange({ from: Math.max(0, second - AROUND_SECONDS), to: second + AROUND_SECONDS })}
    >
      {formatElapsed(1000 * second)}
    </button>
  );
  return (
    <Block title="Lost and duplicated answers" note={note} class="narrow">
      <Table<AuditFault>
        label="Lost and duplicated answers"
        heading="Visit"
        rows={faults.map((fault) => [`Visit ${fault.visit}`, fault])}
        keyOf={(fault) => auditFaults.indexOf(fault)}
        columns={[
          { title: 'Answer', text: true, cell: ({ fault }) => <span class="fault">{fault}</span> },
          { title: 'Audit', text: true, cell: (fault) => fault.audit },
          { title: 'Scenario', text: true, minor: true, cell: ({ scenario }) => scenario },
          { title: 'Saved at', value: ({ second }) => second, cell: when },
        ]}
        detail={({ visit }) =>
          view.visits.some(({ id }) => id === visit) ? <Visit id={visit} /> : <ReplayCommand id={visit} />
        }
      />
      {faults.length === 0 && <p class="empty">None that is listed was saved in this range.</p>}
    </Block>
  );
}

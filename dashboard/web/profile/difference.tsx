import type { JSX } from 'preact';
import type { ShareChange, ProfileDifference } from '../../../runner/core/probes.ts';
import { Table, type Column } from '../parts/table.tsx';
import { formatShare, FunctionName, numbered, OwnerName } from './owner.tsx';
import './profile.css';

const SHOWN = 8;

function formatChange({ before, after }: ShareChange): string {
  return `${after < before ? '−' : '+'}${Math.abs(after - before).toFixed(1)}`;
}

interface DifferenceProps {
  difference: ProfileDifference;
  labels: [string, string];
}

/** The rows that changed in one direction, the largest change first. */
function changed<Row extends ShareChange>(rows: Row[], sign: number): [string, Row][] {
  const size = ({ before, after }: ShareChange): number => sign * (after - before);
  return numbered(
    rows
      .filter((row) => size(row) > 0)
      .sort((a, b) => size(b) - size(a))
      .slice(0, SHOWN),
  );
}

function Direction({
  title,
  sign,
  difference,
  labels,
}: DifferenceProps & { title: string; sign: 1 | -1 }): JSX.Element {
  const columns: Column<ShareChange>[] = [
    { title: labels[0], cell: ({ before }) => formatShare(before) },
    { title: labels[1], cell: ({ after }) => formatShare(after) },
    { title: 'Change', cell: (change) => <strong>{formatChange(change)}</strong> },
  ];
  const owners = changed(difference.owners, sign);
  const functions = changed(difference.functions, sign);
  return (
    <>
      <h5>
        {title} {owners.length + functions.length === 0 && <span class="note">nothing</span>}
      </h5>
      <div class="profile-tables">
        <Table
          label={`${title}, by owner`}
          heading="Owner"
          rows={owners}
          head={(owner) => <OwnerName owner={owner} />}
          columns={columns}
        />
        <Table
          label={`${title}, by function`}
          heading="Function"
          rows={functions}
          head={(one) => <FunctionName {...one} />}
          columns={columns}
        />
      </div>
    </>
  );
}

export function Difference(props: DifferenceProps): JSX.Element {
  return (
    <div class="profile">
      <p class="note">Percent of the profiled time: 100% is a main thread that is full.</p>
      <Direction title="What grew" sign={1} {...props} />
      <Direction title="What shrank" sign={-1} {...props} />
    </div>
  );
}

import type { JSX } from 'preact';
import type { ShareChange, ProfileDifference } from '../../../runner/core/probes.ts';
import { Table, type Column } from '../parts/table.tsx';
import { formatShare, FunctionName, numbered, OwnerName } from './owner.tsx';
import './profile.css';

const SHOWN = 10;

function formatChange({ before, after }: ShareChange): string {
  return `${after < before ? '−' : '+'}${Math.abs(after - before).toFixed(1)}`;
}

export function Difference({
  difference,
  labels,
}: {
  difference: ProfileDifference;
  labels: [string, string];
}): JSX.Element {
  const columns: Column<ShareChange>[] = [
    { title: labels[0], cell: ({ before }) => formatShare(before) },
    { title: labels[1], cell: ({ after }) => formatShare(after) },
    { title: 'Change', cell: (change) => <strong>{formatChange(change)}</strong> },
  ];
  return (
    <div class="profile">
      <p class="note">
        Percent of the profiled time: 100% is a main thread that is full. What grew most comes first.
      </p>
      <div class="profile-tables">
        <Table
          label="Growth by owner"
          heading="Owner"
          rows={numbered(difference.owners.slice(0, SHOWN))}
          head={(owner) => <OwnerName owner={owner} />}
          columns={columns}
        />
        <Table
          label="Growth by function"
          heading="Function"
          rows={numbered(difference.functions.slice(0, SHOWN))}
          head={(one) => <FunctionName {...one} />}
          columns={columns}
        />
      </div>
    </div>
  );
}

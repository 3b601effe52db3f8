import type { JSX } from 'preact';
import type { Change, ProfileDifference } from '../../../runner/model/probes.ts';
import type { Column } from '../parts.tsx';
import { formatShare, FunctionName, OwnerName } from './owner.tsx';
import './profile.css';
import { Rows } from './rows.tsx';

const SHOWN = 10;

function formatChange({ before, after }: Change): string {
  return `${after < before ? '−' : '+'}${Math.abs(after - before).toFixed(1)}`;
}

export function Difference({
  difference,
  labels,
}: {
  difference: ProfileDifference;
  labels: [string, string];
}): JSX.Element {
  const columns: Column<Change>[] = [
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
        <Rows
          label="Growth by owner"
          heading="Owner"
          rows={difference.owners.slice(0, SHOWN)}
          name={(owner) => <OwnerName owner={owner} />}
          columns={columns}
        />
        <Rows
          label="Growth by function"
          heading="Function"
          rows={difference.functions.slice(0, SHOWN)}
          name={(one) => <FunctionName {...one} />}
          columns={columns}
        />
      </div>
    </div>
  );
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnerTime, Profile, ProfileView } from '../../../runner/core/probes.ts';
import { formatDuration, formatMs, formatPercent, plural } from '../../../runner/core/format.ts';
import { Switch } from '../parts/inputs.tsx';
import { Table, type Column } from '../parts/table.tsx';
import { Difference } from './difference.tsx';
import { Flame } from './flame.tsx';
import { formatShare, FunctionName, numbered, OwnerName } from './owner.tsx';
import './profile.css';

const SHOWN = 10;
const SHOWN_AT_MOST = 50;

function OneProfile({ profile }: { profile: Profile }): JSX.Element {
  const { users, fromSecond, toSecond, busyMs, durationMs, file, owners, functions, tree } = profile;
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? SHOWN_AT_MOST : SHOWN;
  const columns: Column<Pick<OwnerTime, 'ms'>>[] = [
    { title: 'Own time', cell: ({ ms }) => formatMs(ms) },
    { title: 'Share', cell: ({ ms }) => formatShare((100 * ms) / busyMs) },
  ];
  return (
    <>
      <p class="note">
        {plural(Math.round(users), 'user')}, from {formatDuration(1000 * fromSecond)} to{' '}
        {formatDuration(1000 * (toSecond + 1))}. The main thread was busy for{' '}
        {formatPercent((100 * busyMs) / durationMs)} of that time, and shares are of its busy time.{' '}
        {file && <code>{file}</code>}
      </p>
      {busyMs > 0 && (
        <>
          <div class="profile-tables">
            <Table
              label="Time by owner"
              heading="Owner"
              rows={numbered(owners.slice(0, shown))}
              head={(owner) => <OwnerName owner={owner} />}
              columns={columns}
            />
            <Table
              label="Time by function"
              heading="Function"
              rows={numbered(functions.slice(0, shown))}
              head={(one) => <FunctionName {...one} />}
              columns={columns}
            />
          </div>
          {Math.max(owners.length, functions.length) > SHOWN && (
            <button
              type="button"
              class="disclosure"
              aria-expanded={showsAll}
              onClick={() => setShowsAll(!showsAll)}
            >
              More owners and functions
            </button>
          )}
          <Flame tree={tree} />
        </>
      )}
    </>
  );
}

function ProbeProfiles({ view }: { view: ProfileView }): JSX.Element {
  const { peak, light, difference } = view;
  const [chosen, choose] = useState('');
  const parts = new Map<string, JSX.Element>();
  if (peak) parts.set('Peak', <OneProfile key={`peak ${peak.fromSecond}`} profile={peak} />);
  if (light) parts.set('Light load', <OneProfile key="light" profile={light} />);
  if (difference)
    parts.set('What changed', <Difference difference={difference} labels={['Light', 'Peak']} />);
  const [title = ''] = parts.has(chosen) ? [chosen] : parts.keys();
  return (
    <div class="profile">
      <div class="profile-head">
        <h4>{view.probe}</h4>
        <Switch
          label={`Profiles of ${view.probe}`}
          options={[...parts.keys()]}
          value={title}
          onChange={choose}
        />
        {!light && <span class="note">With a ramp, there is a light load to compare it with.</span>}
      </div>
      {parts.get(title)}
    </div>
  );
}

export function Profiles({ views }: { views: ProfileView[] }): JSX.Element {
  return (
    <>
      {views.map((view) => (
        <ProbeProfiles key={view.probe} view={view} />
      ))}
    </>
  );
}

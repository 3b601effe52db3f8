import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnerTime, Profile, ProfileView } from '../../../runner/model/probes.ts';
import { formatDuration, formatMs, formatPercent, plural } from '../../../runner/outputs/format.ts';
import type { Column } from '../parts.tsx';
import { Difference } from './difference.tsx';
import { Flame } from './flame.tsx';
import { formatShare, FunctionName, OwnerName } from './owner.tsx';
import './profile.css';
import { Rows } from './rows.tsx';

const SHOWN = 10;
const TITLES = { peak: 'Peak', light: 'Light load', difference: 'What grew' };
type Part = keyof typeof TITLES;

function OneProfile({ profile }: { profile: Profile }): JSX.Element {
  const { users, fromSecond, toSecond, busyMs, durationMs, file, owners, functions, tree } = profile;
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? undefined : SHOWN;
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
            <Rows
              label="Time by owner"
              heading="Owner"
              rows={owners.slice(0, shown)}
              name={(owner) => <OwnerName owner={owner} />}
              columns={columns}
            />
            <Rows
              label="Time by function"
              heading="Function"
              rows={functions.slice(0, shown)}
              name={(one) => <FunctionName {...one} />}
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
  const [chosen, choose] = useState<Part>('peak');
  const parts = (Object.keys(TITLES) as Part[]).filter((part) => view[part]);
  const part = parts.includes(chosen) ? chosen : parts[0];
  const profile = part && part !== 'difference' && view[part];
  return (
    <div class="profile">
      <div class="profile-head">
        <h3>{view.probe}</h3>
        <div class="switch" role="group" aria-label={`Profiles of ${view.probe}`}>
          {parts.map((one) => (
            <button key={one} type="button" aria-pressed={one === part} onClick={() => choose(one)}>
              {TITLES[one]}
            </button>
          ))}
        </div>
        {!view.light && <span class="note">With a ramp, there is a light load to compare it with.</span>}
      </div>
      {profile && <OneProfile key={`${part} ${profile.fromSecond}`} profile={profile} />}
      {part === 'difference' && view.difference && (
        <Difference difference={view.difference} labels={['Light', 'Peak']} />
      )}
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

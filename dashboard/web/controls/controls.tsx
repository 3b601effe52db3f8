// Steering a run. What was done comes back as a mark on the timeline.
import type { JSX } from 'preact';
import { parseDuration, parseRate } from '../../../runner/core/duration.ts';
import { formatCount } from '../../../runner/core/format.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { formatSecond } from '../charts/scale.ts';
import { useRun } from '../data/shown.ts';
import { goTo } from '../parts/shell.tsx';
import { ActionForm } from './action-form.tsx';
import { DisruptForm } from './disrupt-form.tsx';

const CONTROLS_ID = 'controls';

/** A whole number, which may be typed as the page writes it: `1,000`. */
function countOf(text: string): number {
  return Number(/^\d{1,3}([, ]\d{3})+$/.test(text) ? text.replace(/\D/g, '') : text);
}

/** The run's buttons, which stand in the top bar so that they stay in reach. */
export function RunButtons(): JSX.Element {
  const kind = useRun().view.steering.isPaused ? 'resume' : 'pause';
  return (
    <>
      <button type="button" class="button steer" onClick={() => goTo(CONTROLS_ID)}>
        Steer
      </button>
      <ActionForm
        label="Pause"
        kind={kind}
        actionOf={() => ({ kind })}
        buttonClass={kind === 'resume' ? 'primary' : ''}
      />
      <ActionForm label="Stop" kind="stop" actionOf={() => ({ kind: 'stop' })} buttonClass="danger" />
    </>
  );
}

function describeBursts({ bursts: { people, came, tooLate }, steering }: RunView): string | undefined {
  if (people === 0) return undefined;
  const waiting =
    steering.isPaused && came + tooLate < people ? ' Those still to come wait until you resume.' : '';
  const late = tooLate > 0 ? ` About ${formatCount(tooLate)} will not, as the load ends first.` : '';
  return `Extra bursts: ${formatCount(came)} of ${formatCount(people)} have come.${late}${waiting}`;
}

function LevelForm({ by }: { by: 'users' | 'rate' }): JSX.Element {
  return by === 'users' ? (
    <ActionForm
      label="Users"
      kind="users"
      actionOf={(field) => ({ kind: 'users', users: countOf(field('users')) })}
    >
      <label class="first">
        <span>Users</span> <input name="users" inputMode="numeric" />
      </label>
    </ActionForm>
  ) : (
    <ActionForm
      label="Rate"
      kind="rate"
      actionOf={(field) => ({ kind: 'rate', perSecond: parseRate(field('rate'), 'Rate') })}
    >
      <label class="first">
        <span>Rate</span> <input name="rate" placeholder="30/m" autocapitalize="off" />
      </label>
    </ActionForm>
  );
}

export function Controls({ isLocked }: { isLocked: boolean }): JSX.Element {
  const { view } = useRun();
  if (isLocked)
    return <p class="controls note">To steer this run, open the URL that busload printed, with its token.</p>;
  const last = view.marks.findLast(({ kind }) => kind !== 'stage' && kind !== 'fault');
  const bursts = describeBursts(view);
  return (
    <section id={CONTROLS_ID} class="controls" aria-label="Controls" tabIndex={-1}>
      {view.steering.by && <LevelForm by={view.steering.by} />}
      <ActionForm
        label="Extra burst"
        kind="burst"
        resets
        actionOf={(field) => ({
          kind: 'burst',
          people: countOf(field('people')),
          overMs: parseDuration(field('over'), 'Over'),
        })}
      >
        <label class="first">
          <span>Burst of</span> <input name="people" inputMode="numeric" />
        </label>
        <label>
          over <input name="over" defaultValue="30s" autocapitalize="off" />
        </label>
      </ActionForm>
      <DisruptForm />
      <ActionForm
        label="Note"
        kind="note"
        resets
        actionOf={(field) => ({ kind: 'note', text: field('note') })}
      >
        <label class="first wide">
          <span>Note</span> <input name="note" maxLength={500} placeholder="restarted the database" />
        </label>
      </ActionForm>
      {last && (
        <p class="note latest">
          At {formatSecond(Math.floor(last.second))}: {last.text}
        </p>
      )}
      {view.steering.isPaused && view.steering.by === 'rate' && (
        <p>Planned arrivals that fall into the pause will not come.</p>
      )}
      {bursts && <p data-testid="bursts">{bursts}</p>}
    </section>
  );
}

// Steering a run. What was done comes back as a mark on the timeline.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Action } from '../../../runner/core/control.ts';
import { parseDuration, parseRate } from '../../../runner/core/duration.ts';
import { useRun } from '../data/shown.ts';
import { steer } from '../data/source.ts';
import { Form } from '../parts/form.tsx';
import { DisruptForm } from './disrupt-form.tsx';

export function Controls({ isLocked }: { isLocked: boolean }): JSX.Element {
  const { by, isPaused } = useRun().view.steering;
  const [done, setDone] = useState('');
  const [isAsking, setAsking] = useState(false);
  if (isLocked)
    return <p class="controls note">To steer this run, open the URL that busload printed, with its token.</p>;

  const act =
    (said: string, actionOf: (field: (name: string) => string) => Action) =>
    async (field: (name: string) => string, form: HTMLFormElement) => {
      setDone('');
      const action = actionOf(field);
      await steer(action);
      if (action.kind === 'note' || action.kind === 'burst') form.reset();
      setDone(said);
    };
  const stop = act('Stopping…', () => ({ kind: 'stop' }));
  return (
    <section class="card controls" aria-label="Controls">
      {by === 'users' && (
        <Form
          label="Users"
          onSubmit={act('Users set.', (field) => ({ kind: 'users', users: Number(field('users')) }))}
        >
          <label>
            Users <input name="users" inputMode="numeric" size={4} required />
          </label>
          <button class="button">Set</button>
        </Form>
      )}
      {by === 'rate' && (
        <Form
          label="Rate"
          onSubmit={act('Rate set.', (field) => ({
            kind: 'rate',
            perSecond: parseRate(field('rate'), 'Rate'),
          }))}
        >
          <label>
            Rate <input name="rate" size={6} placeholder="30/m" required />
          </label>
          <button class="button">Set</button>
        </Form>
      )}
      <Form
        label="Extra burst"
        onSubmit={act('Burst sent.', (field) => ({
          kind: 'burst',
          people: Number(field('people')),
          overMs: parseDuration(field('over'), 'Over'),
        }))}
      >
        <label>
          Burst of <input name="people" inputMode="numeric" size={4} required />
        </label>
        <label>
          over <input name="over" size={4} defaultValue="30s" required />
        </label>
        <button class="button">Send</button>
      </Form>
      <DisruptForm onDone={setDone} />
      <Form
        label="Note"
        class="wide"
        onSubmit={act('Note added.', (field) => ({ kind: 'note', text: field('note') }))}
      >
        <label>
          Note <input name="note" maxLength={500} placeholder="restarted the database" required />
        </label>
        <button class="button">Add</button>
      </Form>
      <p class="note done" aria-live="polite">
        {done}
      </p>
      <div class="form end">
        <Form label="Pause" onSubmit={act('', () => ({ kind: isPaused ? 'resume' : 'pause' }))}>
          <button class={`button ${isPaused ? 'primary' : ''}`}>{isPaused ? 'Resume' : 'Pause'}</button>
        </Form>
        {/* It cannot be undone, so it takes a second press. */}
        <Form label="Stop" onSubmit={isAsking ? stop : () => setAsking(true)}>
          <button class={`button danger ${isAsking ? 'primary' : ''}`} onBlur={() => setAsking(false)}>
            {isAsking ? 'Stop the run?' : 'Stop'}
          </button>
        </Form>
      </div>
    </section>
  );
}

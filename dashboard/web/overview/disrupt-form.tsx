import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { USER_DISRUPTIONS, type UserDisruptionKind } from '../../../runner/core/disruptions.ts';
import { parseDuration } from '../../../runner/core/duration.ts';
import { steer } from '../data/source.ts';
import { Form } from '../parts/form.tsx';

const LABELS: Record<UserDisruptionKind, string> = {
  disconnect: 'Disconnect',
  offline: 'Take offline',
  reload: 'Reload',
};

export function DisruptForm({ onDone }: { onDone: (said: string) => void }): JSX.Element {
  const [kind, setKind] = useState<UserDisruptionKind>('disconnect');
  async function disrupt(field: (name: string) => string): Promise<void> {
    onDone('');
    const forMs = kind === 'offline' ? parseDuration(field('for'), 'For') : 0;
    await steer({ kind, share: Number(field('percent')) / 100, forMs });
    onDone('Disrupted.');
  }
  return (
    <Form label="Disruption" class="disrupt" onSubmit={disrupt}>
      <select
        aria-label="Kind of disruption"
        value={kind}
        onChange={(event) => setKind(event.currentTarget.value as UserDisruptionKind)}
      >
        {USER_DISRUPTIONS.map((one) => (
          <option key={one} value={one}>
            {LABELS[one]}
          </option>
        ))}
      </select>
      <label>
        <input
          name="percent"
          aria-label="Percent of the crowd"
          inputMode="decimal"
          size={3}
          defaultValue="100"
          required
        />
        %
      </label>
      {kind === 'offline' && (
        <label>
          for <input name="for" size={3} defaultValue="20s" required />
        </label>
      )}
      <button class="button">Disrupt</button>
    </Form>
  );
}

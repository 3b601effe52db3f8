import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { DisruptAction } from '../../../runner/core/control.ts';
import { USER_DISRUPTIONS, type UserDisruptionKind } from '../../../runner/core/disruptions.ts';
import { parseDuration } from '../../../runner/core/duration.ts';
import type { Fields } from '../parts/form.tsx';
import { ActionForm } from './action-form.tsx';

const LABELS: Record<UserDisruptionKind, string> = {
  disconnect: 'Disconnect',
  offline: 'Offline',
  reload: 'Reload',
};

export function DisruptForm(): JSX.Element {
  const [kind, setKind] = useState<UserDisruptionKind>('disconnect');
  const actionOf = (field: Fields): DisruptAction => ({
    kind,
    share: Number(field('percent')) / 100,
    forMs: kind === 'offline' ? parseDuration(field('for'), 'For') : 0,
  });
  return (
    <ActionForm label="Disruption" kind={kind} actionOf={actionOf}>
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
          class="short"
          defaultValue="100"
        />
        %
      </label>
      {kind === 'offline' && (
        <label>
          for <input name="for" class="short" defaultValue="20s" autocapitalize="off" />
        </label>
      )}
    </ActionForm>
  );
}

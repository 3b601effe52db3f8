import type { JSX } from 'preact';
import type { RunView } from '../../../runner/model/view.ts';
import { formatDuration } from '../../../runner/outputs/format.ts';
import { Card } from '../parts.tsx';

export function Failures({ view: { failures, finished, summary } }: { view: RunView }): JSX.Element {
  if (failures.length === 0) {
    return (
      <Card title="Failures" class="failures">
        <p class="empty">{finished ? 'No visit failed.' : 'No visit has failed.'}</p>
      </Card>
    );
  }
  const severalScenarios = Object.keys(summary.scenarios).length > 1;
  return (
    <Card title="Failures" note="newest first" class="failures">
      <ol aria-label="Failures">
        {failures.toReversed().map(({ second, visit, scenario, step, message, location }) => (
          <li key={visit}>
            <span class="note">{formatDuration(second * 1000)}</span>
            <div>
              <p class="message" title={message}>
                {message}
              </p>
              <p class="note">
                <strong class="fault">{step ?? 'outside any step'}</strong>
                {severalScenarios && ` · ${scenario}`} · visit {visit}
                {location && ` · ${location}`}
              </p>
            </div>
          </li>
        ))}
      </ol>
    </Card>
  );
}

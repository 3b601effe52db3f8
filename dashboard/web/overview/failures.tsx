// The latest failures, as they come.
import type { JSX } from 'preact';
import { formatDuration } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Card } from '../parts/card.tsx';

export function Failures(): JSX.Element | null {
  const { failures, scenarios } = useRun().view;
  if (failures.length === 0) return null;
  const severalScenarios = scenarios.length > 1;
  return (
    <Card title="Latest failures" whole class="failures">
      <ol aria-label="Latest failures">
        {failures.toReversed().map(({ second, visit, scenario, step, message, location }, index) => (
          <li key={index}>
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

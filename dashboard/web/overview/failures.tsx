// The latest failures, as they come.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount, formatDuration } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';

const FIRST_FAILURES = 2;

export function LatestFailures(): JSX.Element | null {
  const [showsAll, setShowsAll] = useState(false);
  const { failures, scenarios } = useRun().view;
  if (failures.length === 0) return null;
  const severalScenarios = scenarios.length > 1;
  return (
    <Block title="Latest failures" whole class="failures">
      <ol aria-label="Latest failures">
        {failures
          .toReversed()
          .slice(0, showsAll ? Infinity : FIRST_FAILURES)
          .map(({ second, visit, scenario, step, message, location }, index) => (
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
      {failures.length > FIRST_FAILURES && (
        <button
          type="button"
          class="disclosure rest"
          aria-expanded={showsAll}
          onClick={() => setShowsAll(!showsAll)}
        >
          The latest {formatCount(failures.length)}
        </button>
      )}
    </Block>
  );
}

import type { JSX } from 'preact';
import type { ThresholdResult } from '../../../runner/model/summary.ts';
import { formatCount, formatValue } from '../../../runner/outputs/format.ts';
import { useRun } from '../data/shown.ts';
import { Card } from '../parts/card.tsx';
import { Icon, type Tone } from '../parts/icon.tsx';

function judge({ ok, value }: ThresholdResult, finished: boolean): { tone: Tone; label: string } {
  if (ok) return { tone: 'good', label: 'met' };
  // Having no data fails only at the end.
  return value === null && !finished
    ? { tone: 'plain', label: 'waiting' }
    : { tone: 'bad', label: 'not met' };
}

export function Thresholds(): JSX.Element | null {
  const {
    finished,
    summary: { thresholds },
  } = useRun().view;
  if (thresholds.length === 0) return null;
  const met = thresholds.filter(({ ok }) => ok).length;
  const note = `${formatCount(met)} of ${formatCount(thresholds.length)} met${finished ? '' : ' so far'}`;
  return (
    <Card title="Thresholds" note={note} whole class="thresholds">
      <ul aria-label="Thresholds">
        {thresholds.map((threshold, index) => {
          const verdict = judge(threshold, finished);
          return (
            <li key={index}>
              <Icon {...verdict} />
              <code>
                {threshold.metric}: {threshold.test}
              </code>
              <span class={verdict.tone === 'bad' ? 'fault' : ''}>{formatValue(threshold.value)}</span>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

import type { JSX } from 'preact';
import type { ThresholdResult } from '../../../runner/core/summary.ts';
import { formatCount, plural } from '../../../runner/core/format.ts';
import { isPending } from '../../../runner/gate/pending.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { Icon, type Tone } from '../parts/icon.tsx';
import { readingOf } from './threshold-words.ts';

function toneOf({ ok, withheld }: ThresholdResult, isWaiting: boolean): { tone: Tone; label: string } {
  if (ok) return { tone: 'good', label: 'met' };
  if (withheld) return { tone: 'warn', label: 'withheld' };
  return isWaiting ? { tone: 'plain', label: 'waiting' } : { tone: 'bad', label: 'not met' };
}

export function Thresholds(): JSX.Element | null {
  const {
    finished,
    thresholds: planned,
    summary: { thresholds },
  } = useRun().view;
  if (thresholds.length === 0) return null;
  const met = thresholds.filter(({ ok }) => ok).length;
  const note = `${formatCount(met)} of ${formatCount(thresholds.length)} met${finished ? '' : ' so far'}`;
  return (
    <Block title="Thresholds" note={note} whole class="thresholds">
      <ul aria-label="Thresholds">
        {thresholds.map((threshold, index) => {
          const verdict = toneOf(threshold, !finished && isPending(threshold, planned[index]!));
          return (
            <li key={index}>
              <Icon {...verdict} />
              <code>
                {threshold.metric}: {threshold.test}
              </code>
              <span class={verdict.tone === 'bad' ? 'fault' : ''}>
                {threshold.withheld ? 'withheld' : readingOf(threshold.value, planned[index])}
                {threshold.samples ? (
                  <span class="note samples"> from {plural(threshold.samples, 'sample')}</span>
                ) : null}
              </span>
            </li>
          );
        })}
      </ul>
    </Block>
  );
}

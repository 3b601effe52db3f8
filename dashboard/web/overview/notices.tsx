// Why the run fails, and what the reader must know before trusting its numbers.
import type { JSX } from 'preact';
import { reasonsFor } from '../../../runner/gate/calls.ts';
import { plural } from '../../../runner/core/format.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { useRun } from '../data/shown.ts';
import { Notice, Sentences } from '../parts/icon.tsx';
import { isSaturated, silentMachines } from './standing.ts';

/** Leaves out the sentences about thresholds, which have a list of their own. */
function withoutThresholds({ reasons }: RunView, sentences: string[]): string[] {
  const missed = new Set(reasons.failures.flatMap(({ kind, text }) => (kind === 'threshold' ? text : [])));
  return sentences.filter((sentence) => !missed.has(sentence));
}

function Reasons({ view }: { view: RunView }): JSX.Element {
  const { level } = view.study ?? {};
  const hasFailed = level ? level.verdict === 'fails' : view.summary.status === 'failed';
  const sentences = withoutThresholds(view, level?.reasons ?? view.summary.reasons);
  return <Sentences tone={hasFailed ? 'bad' : 'warn'} sentences={sentences} />;
}

function Saturation({ view: { finished, summary } }: { view: RunView }): JSX.Element {
  const { capacity } = summary.generator;
  return (
    <Notice tone="warn">
      <strong>The generator {finished ? 'was' : 'is'} saturated.</strong> Times in the hatched seconds include
      busload's own delays.
      {capacity !== null && ` This machine can carry about ${plural(capacity, 'user')} of this journey.`}
    </Notice>
  );
}

export function Notices({ lost, rangeError }: { lost: boolean; rangeError?: string }): JSX.Element {
  const { view } = useRun();
  const { finished, summary, reasons, warmup } = view;
  const failures = withoutThresholds(
    view,
    reasons.failures.map(({ text }) => text),
  );
  // An invalid run's reasons already say it.
  const saturated = isSaturated(view) && !(finished && summary.status === 'invalid');
  const silences = silentMachines(view).map(
    (name) => `The machine ${name} is silent, so the numbers lack its share of the load.`,
  );
  const early = summary.visits.passed === 0 ? reasonsFor(warmup.failedCalls) : [];
  return (
    <div class="notices">
      <div role="alert">
        {lost && (
          <Notice tone="warn">
            <strong>The connection to busload was lost before the run finished.</strong> These are the last
            numbers received. Trying again…
          </Notice>
        )}
        {finished && <Reasons view={view} />}
        {saturated && <Saturation view={view} />}
        {!finished && <Sentences tone="warn" sentences={[...reasons.doubts, ...silences]} />}
        {rangeError && (
          <Notice tone="warn">
            The tables show the whole run, since the range could not be had: {rangeError}
          </Notice>
        )}
      </div>
      {/* Their counts change each second, so a screen reader must not read them out as an alert. */}
      {!finished && <Sentences tone="bad" sentences={failures.length > 0 ? failures : early} />}
    </div>
  );
}

export function Warnings(): JSX.Element | null {
  return <Sentences tone="warn" sentences={useRun().view.summary.warnings} />;
}

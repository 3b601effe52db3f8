// What the reader must know before trusting the numbers below.
import type { JSX } from 'preact';
import { reasonsFor } from '../../../runner/gate/calls.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { plural } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Notice, Sentences } from '../parts/icon.tsx';

/** Long enough that a warning does not flicker when saturation comes and goes. */
const RECENT_SECONDS = 5;

/** True from the first saturated second, without waiting for the verdict on the whole run. */
export function isSaturated({ finished, summary, timeline }: RunView): boolean {
  if (summary.generator.saturated) return true;
  return !finished && timeline.slice(-RECENT_SECONDS).some((point) => point.saturated);
}

export function silentMachines({ summary }: RunView): string[] {
  return Object.values(summary.machines ?? {}).flatMap(({ name, state }) => (state === 'silent' ? name : []));
}

export function Notices({ lost, rangeError }: { lost: boolean; rangeError?: string }): JSX.Element {
  const { view } = useRun();
  const { status, reasons, warnings, generator } = view.summary;
  // An invalid run's reasons already say it.
  const saturated = isSaturated(view) && !(view.finished && status === 'invalid');
  return (
    <div class="notices" role="alert">
      {lost && (
        <Notice tone="warn">
          <strong>The connection to busload was lost before the run finished.</strong> These are the last
          numbers received. Trying again…
        </Notice>
      )}
      {view.finished && <Sentences tone={status === 'failed' ? 'bad' : 'warn'} sentences={reasons} />}
      {!view.finished && <Sentences tone="bad" sentences={reasonsFor(view.summary.failedCalls ?? [])} />}
      {saturated && (
        <Notice tone="warn">
          <strong>The generator {view.finished ? 'was' : 'is'} saturated.</strong> Times in the hatched
          seconds include busload's own delays.
          {generator.capacity !== null &&
            ` This machine can carry about ${plural(generator.capacity, 'user')} of this journey.`}
        </Notice>
      )}
      {!view.finished && (
        <Sentences
          tone="warn"
          sentences={[
            ...view.losses,
            ...silentMachines(view).map(
              (name) => `The machine ${name} is silent, so the numbers lack its share of the load.`,
            ),
          ]}
        />
      )}
      {rangeError && (
        <Notice tone="warn">
          The tables show the whole run, since the range could not be had: {rangeError}
        </Notice>
      )}
      <Sentences tone="warn" sentences={warnings} />
    </div>
  );
}

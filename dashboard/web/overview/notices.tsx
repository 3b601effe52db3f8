// What the reader must know before trusting the numbers below.
import type { ComponentChildren, JSX } from 'preact';
import type { RunView } from '../../../runner/model/view.ts';
import { plural } from '../../../runner/outputs/format.ts';
import { Icon, type Tone } from '../parts.tsx';

/** Long enough that a warning does not flicker when saturation comes and goes. */
const RECENT_SECONDS = 5;

/** True from the first saturated second, without waiting for the verdict on the whole run. */
export function isSaturated({ finished, summary, timeline }: RunView): boolean {
  if (summary.generator.saturated) return true;
  return !finished && timeline.slice(-RECENT_SECONDS).some((point) => point.saturated);
}

function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${tone}`}>
      <Icon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

function Sentences({ tone, sentences }: { tone: Tone; sentences: string[] }): JSX.Element | null {
  if (sentences.length === 0) return null;
  return (
    <Notice tone={tone}>
      {sentences.map((sentence, index) => (
        <p key={index}>{sentence}</p>
      ))}
    </Notice>
  );
}

export function Notices({ view, lost }: { view: RunView; lost: boolean }): JSX.Element {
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
      {saturated && (
        <Notice tone="warn">
          <strong>The generator {view.finished ? 'was' : 'is'} saturated.</strong> Times in the hatched
          seconds include busload's own delays.
          {generator.capacity !== null &&
            ` This machine can carry about ${plural(generator.capacity, 'user')} of this journey.`}
        </Notice>
      )}
      <Sentences tone="warn" sentences={warnings} />
    </div>
  );
}

// The paragraph that opens the page.
import type { JSX } from 'preact';
import type { RunView } from '../../../runner/core/view.ts';
import { useRun } from '../data/shown.ts';
import { Icon } from '../parts/icon.tsx';
import { Prose } from '../parts/prose.tsx';
import { missedThresholds, whatWasSent, whatWasStored, whyThisVerdict } from './account.ts';
import { whatToDoNext } from './next-step.ts';
import { verdictOf } from './standing.ts';

/** What the verdict so far cannot yet cover. */
function stillToCome({ audits, isCompared }: RunView): string {
  const audit = audits.length > 0 ? ' Whether every answer was stored is checked after the load.' : '';
  return audit + (isCompared ? ' The comparison comes after the load.' : '');
}

export function Verdict(): JSX.Element {
  const { view } = useRun();
  const [verdict, tone] = verdictOf(view);
  return (
    <p class={`verdict ${tone}`} data-testid="verdict">
      <strong class="lead" aria-live="polite">
        <Icon tone={tone} /> {verdict}
      </strong>{' '}
      {view.finished ? (
        <>
          {whatWasSent(view)} <strong>Answers:</strong> {whatWasStored(view)}{' '}
          <strong>{tone === 'good' ? 'Times' : 'Why'}:</strong> <Prose text={whyThisVerdict(view)} />{' '}
          <strong>Next:</strong> <Prose text={whatToDoNext(view)} />
        </>
      ) : (
        <>
          {[...view.reasons.doubts.slice(0, 1), ...missedThresholds(view), view.summary.diagnosis.text].join(
            ' ',
          )}
          {stillToCome(view)}
        </>
      )}
    </p>
  );
}

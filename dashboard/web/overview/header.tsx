import type { ComponentChildren, JSX } from 'preact';
import type { RunView } from '../../../runner/core/view.ts';
import { Icon } from '../parts/icon.tsx';
import { type Link, PageHeader } from '../parts/shell.tsx';
import { formatElapsed } from '../parts/words.ts';
import { stateOf } from './standing.ts';

function describeProgress({ finished, elapsedMs, plannedMs, sequential }: RunView): string {
  const elapsed = formatElapsed(elapsedMs);
  if (finished) return `Ran for ${elapsed}`;
  if (plannedMs === null) return elapsed;
  if (elapsedMs >= plannedMs || sequential?.look?.ends) return `${elapsed}, last visits finishing`;
  return sequential
    ? `${elapsed} of at most ${formatElapsed(plannedMs)}`
    : `${elapsed} of ${formatElapsed(plannedMs)}, ${formatElapsed(plannedMs - elapsedMs)} left`;
}

interface HeaderProps {
  view: RunView;
  lost: boolean;
  back: Link[];
  children?: ComponentChildren;
}

export function Header({ view, lost, back, children }: HeaderProps): JSX.Element {
  const against = view.againstUrl
    ? ` · half of the load goes to ${view.againstUrl}, and is not shown here`
    : '';
  const [word, tone] = stateOf(view, lost);
  return (
    <PageHeader title={view.title} about={`${view.load} · ${view.url}${against}`} state={word} back={back}>
      {children}
      <div class="progress">
        <span>{describeProgress(view)}</span>
        {!view.finished && view.plannedMs !== null && (
          <progress aria-label="Progress" value={view.elapsedMs} max={view.plannedMs} />
        )}
      </div>
      <p class={`status ${tone}`} role="status">
        <Icon tone={tone} />
        <span data-testid="status">{word}</span>
      </p>
    </PageHeader>
  );
}

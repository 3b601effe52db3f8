import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Status } from '../../../runner/model/summary.ts';
import type { RunView } from '../../../runner/model/view.ts';
import { formatDuration } from '../../../runner/outputs/format.ts';
import { Icon, type Tone } from '../parts.tsx';

const STATES: Record<Status | 'running' | 'lost', [word: string, tone: Tone]> = {
  running: ['Running', 'live'],
  lost: ['Disconnected', 'warn'],
  passed: ['Passed', 'good'],
  failed: ['Failed', 'bad'],
  invalid: ['Invalid', 'warn'],
  interrupted: ['Interrupted', 'plain'],
};

function describeProgress({ finished, elapsedMs, plannedMs }: RunView): string {
  const elapsed = formatDuration(Math.round(elapsedMs / 1000) * 1000);
  if (finished) return `Ran for ${elapsed}`;
  if (plannedMs === null) return elapsed;
  return elapsedMs > plannedMs
    ? `${elapsed}, last visits finishing`
    : `${elapsed} of ${formatDuration(plannedMs)}`;
}

export function Header({ view, lost }: { view: RunView; lost: boolean }): JSX.Element {
  const [word, tone] = STATES[view.finished ? view.summary.status : lost ? 'lost' : 'running'];
  useEffect(() => {
    document.title = `${word} · ${view.title} · busload`;
  }, [word, view.title]);

  return (
    <header class="top">
      <span class="brand">
        <svg viewBox="0 0 32 32" aria-hidden="true">
          <rect width="32" height="32" rx="8" fill="#fbbf24" />
          <g fill="#1c1917">
            <rect x="5" y="9" width="22" height="13" rx="3" />
            <circle cx="11" cy="22.5" r="3" stroke="#fbbf24" />
            <circle cx="21" cy="22.5" r="3" stroke="#fbbf24" />
          </g>
          <path d="M8 14h4m2 0h4m2 0h4" stroke="#fbbf24" stroke-width="4" />
        </svg>
        busload
      </span>
      <div class="run">
        <h1>{view.title}</h1>
        <p class="note">
          {view.load} · {view.url}
        </p>
      </div>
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
    </header>
  );
}

// All that was kept of one visit.
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { VisitRecord } from '../../../runner/core/evidence.ts';
import { formatMs } from '../../../runner/core/format.ts';
import { useAsync } from '../data/hooks.ts';
import { useRun } from '../data/shown.ts';
import { Command } from '../parts/inputs.tsx';
import { formatElapsed, shellWord } from '../parts/words.ts';
import { Waterfall } from './waterfall.tsx';

function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="exhibit">
      <h4>{title}</h4>
      {children}
    </div>
  );
}

function Screenshot({ visit }: { visit: VisitRecord }): JSX.Element | null {
  const url = useRun().source.screenshotUrl(visit);
  const [isLarge, setLarge] = useState(false);
  const [brokenUrl, setBroken] = useState<string>();
  if (!visit.screenshot) return null;
  return (
    <div class={`screenshot ${isLarge ? 'large' : ''}`}>
      <Section title="What the page showed">
        {url && url !== brokenUrl ? (
          <button
            type="button"
            aria-label="Enlarge the screenshot"
            aria-pressed={isLarge}
            onClick={() => setLarge(!isLarge)}
          >
            <img src={url} alt={`The page when visit ${visit.id} failed`} onError={() => setBroken(url)} />
          </button>
        ) : (
          <p class="note">
            This page does not have the screenshot. It was stored as <code>{visit.screenshot}</code>.
          </p>
        )}
      </Section>
    </div>
  );
}

function replayOf(folder: string, id: number): string {
  return `npx busload try --from ${shellWord(folder)} --visit ${Number(id)}`;
}

/** For a visit of which nothing else was kept. */
export function ReplayCommand({ id }: { id: number }): JSX.Element {
  const folder = useRun().view.folder ?? '.';
  return (
    <div class="replay">
      <Section title="Replay this visit">
        <Command text={replayOf(folder, id)} />
      </Section>
    </div>
  );
}

function VisitDetails({ visit }: { visit: VisitRecord }): JSX.Element {
  const folder = useRun().view.folder ?? '.';
  const { id, user, startMs, durationMs, waitedMs, failure, consoleErrors, messages, trace } = visit;
  return (
    <div class="visit">
      <p class="note">
        <strong>Visit {id}</strong>, by user {user}, began at {formatElapsed(startMs)} and took{' '}
        {formatMs(durationMs)}, of which it waited {formatMs(waitedMs)}.
      </p>
      <div class="exhibits">
        <Screenshot visit={visit} />
        <div class="texts">
          {failure && (
            <Section title={failure.location ? `It failed at ${failure.location}` : 'It failed'}>
              {failure.source && <pre>{failure.source}</pre>}
              <pre class="error">{failure.message}</pre>
            </Section>
          )}
          {consoleErrors.length > 0 && (
            <Section title="Console errors">
              <pre>{consoleErrors.join('\n')}</pre>
            </Section>
          )}
          {failure && messages.length > 0 && (
            <Section title="Last messages">
              <div class="frames" tabIndex={0}>
                <ol aria-label="Last messages">
                  {messages.map(({ atMs, direction, text }, index) => (
                    <li key={index}>
                      <span class="note">{formatMs(atMs)}</span> <span class="note">{direction}</span>{' '}
                      <code>{text}</code>
                    </li>
                  ))}
                </ol>
              </div>
            </Section>
          )}
          <Section title="Replay this visit">
            <Command text={replayOf(folder, id)} />
            {trace && <Command text={`npx playwright show-trace ${shellWord(`${folder}/${trace}`)}`} />}
          </Section>
        </div>
      </div>
      <Section title="Waterfall">
        <Waterfall visit={visit} />
      </Section>
    </div>
  );
}

export function Visit({ id }: { id: number }): JSX.Element {
  const { source } = useRun();
  const { value, error } = useAsync(() => source.visit(id), [source, id]);
  return value ? <VisitDetails visit={value} /> : <p class="empty">{error ?? 'Loading…'}</p>;
}

import type { JSX } from 'preact';
import { Details } from './details/details.tsx';
import type { PageState } from './live.ts';
import { Failures } from './overview/failures.tsx';
import { Header } from './overview/header.tsx';
import { Headline } from './overview/headline.tsx';
import { Notices } from './overview/notices.tsx';
import { Steps } from './overview/steps.tsx';
import { Thresholds } from './overview/thresholds.tsx';
import { Timeline } from './timeline/timeline.tsx';

export function App({ view, lost }: PageState): JSX.Element {
  if (!view) {
    return (
      <main class="waiting">
        <p role="status">{lost ? 'busload does not answer. Trying again…' : 'Connecting to busload…'}</p>
      </main>
    );
  }
  return (
    <main>
      <div class="overview">
        <Header view={view} lost={lost} />
        <Notices view={view} lost={lost} />
        <Headline view={view} />
        <div class="board">
          <Timeline view={view} />
          <div class="side">
            <Steps steps={view.summary.steps} finished={view.finished} />
            <Thresholds thresholds={view.summary.thresholds} finished={view.finished} />
            <Failures view={view} />
          </div>
        </div>
      </div>
      <Details summary={view.summary} />
    </main>
  );
}

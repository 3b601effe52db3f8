// Everything below the first view. A section with nothing to say is left out.
import type { JSX } from 'preact';
import type { Summary } from '../../../runner/model/summary.ts';
import { Ddp, WebSockets } from './ddp.tsx';
import { Errors, PageErrors } from './errors.tsx';
import { Metrics, Scenarios } from './journeys.tsx';
import { Generator, Probes } from './machines.tsx';
import { Http, Video, Vitals } from './page.tsx';

export function Details({ summary }: { summary: Summary }): JSX.Element {
  return (
    <>
      <div class="details">
        <Errors {...summary} />
        <Scenarios {...summary} />
        <Ddp {...summary} />
        <Http {...summary} />
        <div class="pairs">
          <Generator {...summary} />
          <Vitals {...summary} />
          <Probes {...summary} />
          <Video {...summary} />
          <WebSockets {...summary} />
          <Metrics {...summary} />
          <PageErrors {...summary} />
        </div>
      </div>
      <footer class="note">
        Started {new Date(summary.startedAt).toLocaleString()} · seed <code>{summary.seed}</code>
      </footer>
    </>
  );
}

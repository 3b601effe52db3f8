// The page of one run: live, from history, or as a report.
import type { ComponentChildren, JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { RunView } from '../../../runner/core/view.ts';
import type { ControlAccess } from '../../protocol.ts';
import { RunButtons } from '../controls/controls.tsx';
import { useRange } from '../data/hooks.ts';
import { endOf, RunContext, useShown } from '../data/shown.ts';
import type { Source } from '../data/source.ts';
import { Header } from '../overview/header.tsx';
import { Overview } from '../overview/overview.tsx';
import { RangeContext } from '../parts/block.tsx';
import { type Link, Sections } from '../parts/shell.tsx';
import { formatDate } from '../parts/words.ts';
import { ChosenRange } from '../timeline/range.tsx';
import { sectionsOf } from './sections.tsx';

interface RunPageProps {
  view: RunView;
  source: Source;
  lost?: boolean;
  control?: ControlAccess;
  back?: Link[];
  /** Links to other pages, for the header. */
  children?: ComponentChildren;
}

function Footer({ view: { summary, gitCommit, folder } }: { view: RunView }): JSX.Element {
  return (
    <footer class="note">
      Started {formatDate(summary.startedAt)} · seed <code>{summary.seed}</code>
      {gitCommit && (
        <>
          {' '}
          · commit <code>{gitCommit.slice(0, 10)}</code>
        </>
      )}
      {folder && (
        <>
          {' '}
          · <code>{folder}</code>
        </>
      )}
    </footer>
  );
}

export function RunPage({
  view,
  source,
  lost = false,
  control,
  back = [],
  children,
}: RunPageProps): JSX.Element {
  const range = useRange(view.snapSeconds, endOf(view));
  const { shown, error } = useShown(view, source, range);
  const cache = useMemo(() => ({}), [source]);
  const run = useMemo(
    () => ({ view, source, range, shown, cache }),
    [view, source, range?.from, range?.to, shown, cache],
  );
  const access = view.finished ? 'none' : (control ?? 'none');
  const overview = <Overview control={access} lost={lost} rangeError={error} />;
  return (
    <RunContext.Provider value={run}>
      <RangeContext.Provider value={shown.range}>
        <main>
          <Header view={view} lost={lost} back={back}>
            {children}
          </Header>
          <Sections
            tools={[range && <ChosenRange range={range} />, access === 'open' && <RunButtons />]}
            sections={[{ name: 'Overview', isWide: true, content: overview }, ...sectionsOf(view, shown)]}
          />
          <Footer view={view} />
        </main>
      </RangeContext.Provider>
    </RunContext.Provider>
  );
}

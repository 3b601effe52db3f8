// The list of stored runs.
import type { JSX } from 'preact';
import type { PastRun } from '../../../runner/core/view.ts';
import { formatMs, plural } from '../../../runner/core/format.ts';
import { linkTo } from '../data/hooks.ts';
import { Block } from '../parts/block.tsx';
import { Badge } from '../parts/icon.tsx';
import { PageHeader } from '../parts/shell.tsx';
import { type Column, faultColumn, numberColumn, type Order, Table } from '../parts/table.tsx';
import { formatDate, formatElapsed, STATUSES } from '../parts/words.ts';
import { STUDY_NAMES } from '../study/study.tsx';
import { useKeptState } from './kept.tsx';

function startOf({ about, study }: PastRun): string {
  return (about ?? study)?.startedAt ?? '';
}

function describeAll(runs: PastRun[]): string {
  const studies = runs.filter(({ study }) => study).length;
  const more = studies === 0 ? '' : ` and ${studies} ${studies === 1 ? 'study' : 'studies'}`;
  return plural(runs.length - studies, 'run') + more;
}

const failed = faultColumn<PastRun>('Failed', ({ result }) => result?.failed ?? 0);

const COLUMNS: Column<PastRun>[] = [
  {
    title: 'Status',
    text: true,
    cell({ result, study }) {
      if (study) return `${STUDY_NAMES[study.kind]}${study.finished ? '' : ', unfinished'}`;
      const [word, tone] = (result && STATUSES[result.status]) ?? ['Unfinished', 'plain'];
      return <Badge tone={tone}>{word}</Badge>;
    },
  },
  {
    title: 'What ran',
    text: true,
    cell: ({ about, study }) =>
      study ? (
        <>
          <strong>{study.title}</strong>: {study.answer?.split(/(?<=\.) /)[0]}
        </>
      ) : (
        about && (
          <>
            <strong>{about.title}</strong>: {about.load} · {about.url}{' '}
            {about.gitCommit && <code>{String(about.gitCommit).slice(0, 7)}</code>}
          </>
        )
      ),
  },
  {
    title: 'Started',
    value: (run) => Date.parse(startOf(run)) || null,
    cell: (run) => startOf(run) && formatDate(startOf(run)),
  },
  numberColumn(
    'Length',
    ({ result }) => result?.duration ?? null,
    (ms) => (ms === null ? formatMs(null) : formatElapsed(ms)),
  ),
  numberColumn('Peak users', ({ result }) => result?.peakUsers ?? null),
  numberColumn('Passed', ({ result }) => result?.passed ?? null),
  { ...failed, cell: (run) => (run.result ? failed.cell(run) : formatMs(null)) },
  {
    title: 'Slowest p95',
    value: ({ result }) => result?.slowest?.p95 ?? null,
    cell: ({ result }) => (
      <>
        {formatMs(result?.slowest?.p95 ?? null)}{' '}
        <span class="note step-name" title={result?.slowest?.step}>
          {result?.slowest?.step}
        </span>
      </>
    ),
  },
];

export function TrendLink(): JSX.Element {
  return (
    <a class="button" href={linkTo({ trend: 'all' })}>
      Trend
    </a>
  );
}

export function RunList({ folder, runs }: { folder: string; runs: PastRun[] }): JSX.Element {
  const [ticked, setTicked] = useKeptState<string[]>(`ticked ${folder}`, []);
  const [filter, setFilter] = useKeptState(`filter ${folder}`, '');
  const sorting = useKeptState<Order>(`order ${folder}`, undefined);
  const matching = runs.filter(({ id, about, study, result }) =>
    [id, ...Object.values(about ?? study ?? {}), result?.status]
      .join(' ')
      .toLowerCase()
      .includes(filter.trim().toLowerCase()),
  );
  // The list has the newest first, and the older of two is the baseline.
  const [candidate, baseline] = runs.map(({ id }) => id).filter((id) => ticked.includes(id));
  const toggle = (id: string): void =>
    setTicked(ticked.includes(id) ? ticked.filter((one) => one !== id) : [...ticked, id].slice(-2));
  const tools = (runs.length > 1 || filter) && (
    <>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <button
        type="button"
        class="button primary"
        disabled={!baseline}
        onClick={() => (location.hash = linkTo({ baseline, candidate }))}
      >
        Overlay
      </button>
    </>
  );
  return (
    <main>
      <PageHeader title="Past runs" about={`${describeAll(runs)} in ${folder}`}>
        <TrendLink />
      </PageHeader>
      <h2 class="unseen">All runs</h2>
      <Block
        title="Runs"
        note={runs.length > 1 ? 'open one, or tick two to overlay them' : undefined}
        tools={tools}
        class="runs"
      >
        <Table<PastRun>
          label="Runs"
          heading="Run"
          rows={matching.map((run) => [run.id, run])}
          head={({ id, study }) => (
            <span class="pick">
              {runs.length > 1 && (
                <input
                  type="checkbox"
                  aria-label={`Overlay ${id}`}
                  disabled={!!study}
                  checked={ticked.includes(id)}
                  onChange={() => toggle(id)}
                />
              )}
              <a href={linkTo({ [study ? 'study' : 'run']: id })}>{id}</a>
            </span>
          )}
          columns={COLUMNS}
          sorting={sorting}
        />
        {runs.length === 0 && (
          <p class="empty">
            There is no run here yet. Make one with <code>npx busload demo</code>, and reload. Baseline files
            are shown under <a href={linkTo({ trend: 'all' })}>Trend</a>.
          </p>
        )}
        {runs.length > 0 && matching.length === 0 && <p class="empty">No run matches.</p>}
      </Block>
    </main>
  );
}

// The page of `busload trend`: each measure over the runs and baseline files of the folder.
import type { JSX } from 'preact';
import { measureLabel } from '../../../runner/analysis/comparison/wording.ts';
import {
  byReason,
  describeRuns,
  findingsOf,
  shortCommit,
  trendHeadline,
  splitByChange,
} from '../../../runner/analysis/trend/wording.ts';
import type { Trend, TrendChange, TrendMeasure, TrendRun } from '../../../runner/core/trend.ts';
import { linkTo } from '../data/hooks.ts';
import { Block } from '../parts/block.tsx';
import { Icon, Sentences, type Tone } from '../parts/icon.tsx';
import { type Link, PageHeader, Sections } from '../parts/shell.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { formatDate } from '../parts/words.ts';
import { TrendChart } from './trend-chart.tsx';

interface TrendProps {
  trend: Trend;
  folder: string;
  /** The paths of the runs that can be opened. A baseline file cannot. */
  openable: Set<string>;
  back: Link[];
}

function toneOf({ kind, direction }: TrendChange): Tone {
  if (kind === 'jump') return 'warn';
  return direction === 'worse' ? 'bad' : 'good';
}

function Changes({ trend, openable }: TrendProps): JSX.Element {
  return (
    <div class="aside">
      <p class="lead">{trendHeadline(trend)}</p>
      <p class="note">{describeRuns(trend)}</p>
      <Sentences tone="warn" sentences={trend.notes} />
      {findingsOf(trend).map(({ place, changes, notes }) => {
        const { run, runBefore } = changes[0]!.change;
        const baseline = trend.runs[runBefore]!.path;
        const candidate = trend.runs[run]!.path;
        return (
          <div key={place} class="change">
            <h3>{place}</h3>
            {changes.map(({ change, sentence }) => (
              <p key={sentence}>
                <Icon tone={toneOf(change)} /> <span>{sentence}</span>
              </p>
            ))}
            {notes.map((note) => (
              <p key={note}>
                <Icon tone="warn" /> <span>{note}</span>
              </p>
            ))}
            {openable.has(baseline) && openable.has(candidate) && (
              <a href={linkTo({ baseline, candidate })}>
                Overlay runs {runBefore + 1} and {run + 1}
              </a>
            )}
          </div>
        );
      })}
    </div>
  );
}

function Charts({
  title,
  trend,
  measures,
}: {
  title: string;
  trend: Trend;
  measures: TrendMeasure[];
}): JSX.Element | null {
  if (measures.length === 0) return null;
  return (
    <Block title={title} note="the axes need not start at zero" class="charts">
      <div class="pairs">
        {measures.map((measure) => (
          <TrendChart key={measureLabel(measure)} trend={trend} measure={measure} />
        ))}
      </div>
    </Block>
  );
}

function SetApart({ trend }: TrendProps): JSX.Element | null {
  if (trend.setApart.length === 0) return null;
  return (
    <Block title="Set apart" note="these are in no chart">
      <div class="aside">
        {byReason(trend.setApart).map(([reason, paths]) => (
          <div key={reason} class="change">
            <p>{reason}</p>
            <p class="note">{paths.join(', ')}</p>
          </div>
        ))}
      </div>
    </Block>
  );
}

function Runs({ trend, openable }: TrendProps): JSX.Element | null {
  if (trend.runs.length === 0) return null;
  const columns: Column<TrendRun>[] = [
    {
      title: 'Commit',
      text: true,
      cell: ({ gitCommit }) => gitCommit && <code>{shortCommit(gitCommit)}</code>,
    },
    {
      title: 'Folder or file',
      text: true,
      cell: ({ path }) => (openable.has(path) ? <a href={linkTo({ run: path })}>{path}</a> : path),
    },
    { title: 'Started', cell: ({ startedAt }) => formatDate(startedAt) },
  ];
  const rows = trend.runs.map((run, index): [string, TrendRun] => [String(index + 1), run]);
  return (
    <Block title="In the charts" note="by their numbers there">
      <Table label="Runs of the history" heading="Run" rows={rows.toReversed()} columns={columns} />
    </Block>
  );
}

export function TrendPage(props: TrendProps): JSX.Element {
  const { trend, folder, back } = props;
  const { changed, others } = splitByChange(trend);
  return (
    <main class="trend">
      <PageHeader title="Trend" about={`The runs and baseline files in ${folder}`} back={back} />
      <Sections
        sections={[
          { name: 'Changes', content: <Changes {...props} /> },
          trend.measures.length > 0 && {
            name: 'Measures',
            content: [
              <Charts title="Those that changed" trend={trend} measures={changed} />,
              <Charts
                title={changed.length > 0 ? 'The others' : 'All of them'}
                trend={trend}
                measures={others}
              />,
            ],
          },
          trend.runs.length + trend.setApart.length > 0 && {
            name: 'Runs',
            content: [<Runs {...props} />, <SetApart {...props} />],
          },
        ]}
      />
    </main>
  );
}

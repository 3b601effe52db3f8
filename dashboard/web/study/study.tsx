// The page of a capacity search or a sweep.
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { findingsOf, type Table as Grid, tableOf } from '../../../runner/analysis/study/table.ts';
import type { SweepRow, Study, Sweep } from '../../../runner/core/study.ts';
import { formatCount, plural } from '../../../runner/core/format.ts';
import { XYChart } from '../charts/xy-chart.tsx';
import { Block } from '../parts/block.tsx';
import { Badge, Sentences, type Tone } from '../parts/icon.tsx';
import { type Link, PageHeader, Sections } from '../parts/shell.tsx';
import { type Column, Share, Table } from '../parts/table.tsx';
import { formatDate } from '../parts/words.ts';
import { capacityCharts, describeSettings, sweepCharts, sweepFigures } from './charts.ts';

export const STUDY_NAMES: Record<Study['kind'], string> = { capacity: 'Capacity search', sweep: 'Sweep' };
const VERDICT_TONES = new Map<string | undefined, Tone>([
  ['holds', 'good'],
  ['fails', 'bad'],
  ['generator', 'warn'],
  ['noise', 'warn'],
]);

/** Left out on a phone, so that the verdict and the link are in view. */
const MINOR_COLUMNS = ['passes', 'a visit', 'worst criterion', 'of its limit'];

interface StudyProps {
  study: Study;
  /** Where a run of the study, or a study within it, is to be found. */
  hrefOf: (folder: string, isStudy: boolean) => string;
  back?: Link[];
}

/** A sweep as bars, where no setting is a number that an axis could hold. */
function Bars({ sweep }: { sweep: Sweep }): JSX.Element {
  const columns = sweepFigures(sweep).map(({ title, format, value }): Column<SweepRow> => {
    const most = Math.max(...sweep.rows.map((row) => value(row) ?? 0));
    return {
      title,
      text: true,
      value,
      cell: (row) => value(row) !== null && <Share of={value(row)! / most}>{format(value(row))}</Share>,
    };
  });
  return (
    <Table
      label="Settings side by side"
      heading="Settings"
      rows={sweep.rows.map((row) => [describeSettings(row.cell), row])}
      columns={columns}
    />
  );
}

function Runs({ study, hrefOf }: StudyProps): JSX.Element {
  type Line = Grid['rows'][number] & { key: number };
  const { header, rows } = tableOf(study);
  const searches = new Set(
    study.kind === 'sweep' ? study.attempts.map(({ capacity }) => capacity?.study) : [],
  );
  const columns = header.slice(1).map((title, index): Column<Line> => ({
    title,
    minor: MINOR_COLUMNS.includes(title),
    cell({ cells: { [index + 1]: text } }) {
      const tone = title === 'verdict' ? VERDICT_TONES.get(text) : undefined;
      return tone ? <Badge tone={tone}>{text}</Badge> : text;
    },
  }));
  const links: Column<Line> = {
    title: 'open',
    cell: ({ runs }) =>
      runs.map((run, index) => (
        <a key={run} class="run-link" href={hrefOf(run, searches.has(run))} title={run}>
          {searches.has(run) ? 'search' : 'run'} {runs.length > 1 && index + 1}
        </a>
      )),
  };
  return (
    <Block title="Results" note="CPU is percent of one core, and then its time for a visit" class="levels">
      <Table<Line>
        label="Results"
        heading={header[0] ?? ''}
        rows={rows.map((row, key) => [row.cells[0] ?? '', { ...row, key }])}
        keyOf={({ key }) => key}
        columns={[...columns, links]}
      />
    </Block>
  );
}

/** The first sentence leads. */
function Answer({ answer }: { answer: string }): JSX.Element {
  const [lead, rest] = answer.split(/(?<=\.) (.*)/s);
  return (
    <>
      <p class="lead">{lead}</p>
      {rest && <p>{rest}</p>}
    </>
  );
}

function Findings({ study }: { study: Study }): JSX.Element {
  const isSweep = study.kind === 'sweep';
  const findings = findingsOf(study);
  const problems = isSweep
    ? study.rows.flatMap(({ cell, problems }) =>
        problems.map((problem) => `${describeSettings(cell)}: ${problem}`),
      )
    : [];
  return (
    <div class="aside answer">
      {!isSweep && <Answer answer={study.answer} />}
      {(isSweep ? findings : findings.slice(0, -1)).map((finding, index) => (
        <p key={index}>{finding}</p>
      ))}
      {findings.length === 0 && <p class="note">There is none yet.</p>}
      {!isSweep && <p class="note">A level held if it met all of: {study.criteria.join('; ')}</p>}
      <Sentences tone="warn" sentences={problems} />
    </div>
  );
}

function Charts({ study }: { study: Study }): JSX.Element {
  const isSweep = study.kind === 'sweep';
  const charts = useMemo(() => (isSweep ? sweepCharts(study) : capacityCharts(study)), [study]);
  if (!charts) return <Block title="Side by side">{isSweep && <Bars sweep={study} />}</Block>;
  return (
    <Block
      title={isSweep ? 'By setting' : 'By load'}
      note={!isSweep && study.interval ? 'the shaded loads are the interval of the edge' : undefined}
      class="charts"
    >
      <div class="pairs">
        {charts.map((chart) => (
          <XYChart key={chart.title} {...chart} />
        ))}
      </div>
    </Block>
  );
}

export function StudyPage(props: StudyProps): JSX.Element {
  const { study, back } = props;
  const isSweep = study.kind === 'sweep';
  const hasRows = (isSweep ? study.rows : study.levels).length > 0;
  const done = isSweep
    ? `${formatCount(study.attempts.length)} of ${formatCount(study.planned)} done`
    : plural(study.levels.length, 'run');
  return (
    <main>
      <PageHeader title={STUDY_NAMES[study.kind]} about={study.title} back={back}>
        <span class="progress">{done}</span>
        {!study.finished && <p class="status warn">Unfinished</p>}
      </PageHeader>
      <Sections
        sections={[
          { name: 'Answer', content: <Findings study={study} /> },
          hasRows && { name: isSweep ? 'Settings' : 'Levels', content: <Runs {...props} /> },
          hasRows && { name: 'Charts', content: <Charts study={study} /> },
        ]}
      />
      <footer class="note">
        Started {formatDate(study.startedAt)} · seed <code>{study.seed}</code>
      </footer>
    </main>
  );
}

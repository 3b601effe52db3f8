// The regression gate's verdict and its measures.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import {
  headline,
  measureCells,
  measureLabel,
  preventsPass,
} from '../../../runner/analysis/comparison/wording.ts';
import type { Comparison, Measure, Verdict } from '../../../runner/core/comparison.ts';
import { formatCount } from '../../../runner/core/format.ts';
import { Block } from '../parts/block.tsx';
import { Badge, Notice, Paragraphs, type Tone } from '../parts/icon.tsx';
import { Prose } from '../parts/prose.tsx';
import { Switch } from '../parts/inputs.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { formatDate } from '../parts/words.ts';
import { Difference } from '../profile/difference.tsx';

const TONES: Record<Verdict | 'refused', Tone> = {
  regressed: 'bad',
  improved: 'good',
  same: 'plain',
  inconclusive: 'warn',
  refused: 'warn',
};

const VERDICT: Column<Measure> = {
  title: 'Verdict',
  text: true,
  cell: (measure) =>
    measure.verdict === 'inconclusive' && !measure.decides ? (
      'inconclusive, and not deciding'
    ) : (
      <Badge tone={TONES[measure.verdict]}>{measure.verdict}</Badge>
    ),
};
const FIGURES: Column<Measure>[] = [
  { title: 'Baseline', cell: (measure) => measureCells(measure).baseline },
  { title: 'Candidate', cell: (measure) => measureCells(measure).candidate },
  {
    title: 'Change',
    value: ({ change }) => change,
    cell: (measure) => <strong>{measureCells(measure).change}</strong>,
  },
];
const INTERVAL: Column<Measure> = {
  title: '90% interval',
  cell: (measure) => measureCells(measure).interval,
};
const SAMPLES: Column<Measure> = {
  title: 'Samples',
  cell: ({ samples }) => `${formatCount(samples.baseline)} and ${formatCount(samples.candidate)}`,
};

function Baseline({ comparison: { baseline, paired, runs } }: { comparison: Comparison }): JSX.Element {
  if (!baseline)
    return <p class="note">The version of busload that made this run did not store which baseline it had.</p>;
  const { name, startedAt, gitCommit } = baseline;
  const which = runs.baseline > 1 ? `${runs.baseline} runs, the last of ` : 'the run of ';
  return (
    <p data-testid="baseline">
      The baseline is {paired && 'the old build at '}
      <code>{name}</code>
      {!paired && `: ${which}${formatDate(startedAt)}`}
      {gitCommit && `, at commit ${gitCommit.slice(0, 7)}`}.
    </p>
  );
}

/** A refused comparison gives its figures, and no verdict on any. */
export function ComparisonTable({ comparison }: { comparison: Comparison }): JSX.Element {
  const { verdict, reasons, notes, measures } = comparison;
  const isRefused = verdict === 'refused';
  const hasRegressed = (measure: Measure): number => Number(!isRefused && measure.verdict === 'regressed');
  const notable = measures.filter((measure) => preventsPass(measure) || measure.verdict === 'improved');
  const [kind, setKind] = useState<'notable' | 'all'>('notable');
  const isChoice = !isRefused && notable.length > 0 && notable.length < measures.length;
  const rows = (isChoice && kind === 'notable' ? notable : measures).toSorted(
    (a, b) => hasRegressed(b) - hasRegressed(a),
  );
  const tools = isChoice && (
    <Switch<typeof kind> label="Measures" options={['notable', 'all']} value={kind} onChange={setKind} />
  );
  return (
    <Block title="Against the baseline" whole tools={tools} class="wide">
      <div class="aside">
        <Baseline comparison={comparison} />
        <Notice tone={verdict === 'same' ? 'good' : TONES[verdict]}>
          <strong data-testid="comparison">{headline(comparison)}</strong>
          <Paragraphs sentences={reasons} />
        </Notice>
        {notes.map((note, index) => (
          <p key={index} class="note">
            <Prose text={note} />
          </p>
        ))}
      </div>
      <Table<Measure>
        label="Comparison"
        heading="Measure"
        rows={rows.map((measure) => [measureLabel(measure), measure])}
        head={({ note }, name) => (
          <>
            <code>{name}</code> {note && !isRefused && <span class="note">{note}</span>}
          </>
        )}
        columns={isRefused ? [...FIGURES, SAMPLES] : [VERDICT, ...FIGURES, INTERVAL, SAMPLES]}
      />
      {Object.entries(comparison.profiles ?? {}).map(([probe, difference]) => (
        <div key={probe}>
          <h4 class="aside heading">CPU profile of {probe}, at the peak</h4>
          <Difference difference={difference} labels={['Baseline', 'Candidate']} />
        </div>
      ))}
    </Block>
  );
}

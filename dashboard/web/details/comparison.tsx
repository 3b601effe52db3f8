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
import { Card } from '../parts/card.tsx';
import { Badge, Notice, Paragraphs, type Tone } from '../parts/icon.tsx';
import { Prose } from '../parts/prose.tsx';
import { Switch } from '../parts/inputs.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Difference } from '../profile/difference.tsx';

const TONES: Record<Verdict | 'refused', Tone> = {
  regressed: 'bad',
  improved: 'good',
  same: 'plain',
  inconclusive: 'warn',
  refused: 'warn',
};

const COLUMNS: Column<Measure>[] = [
  {
    title: 'Verdict',
    text: true,
    cell: (measure) =>
      measure.verdict === 'inconclusive' && !measure.decides ? (
        'inconclusive, and not deciding'
      ) : (
        <Badge tone={TONES[measure.verdict]}>{measure.verdict}</Badge>
      ),
  },
  { title: 'Baseline', cell: (measure) => measureCells(measure).baseline },
  { title: 'Candidate', cell: (measure) => measureCells(measure).candidate },
  {
    title: 'Change',
    value: ({ change }) => change,
    cell: (measure) => <strong>{measureCells(measure).change}</strong>,
  },
  { title: '90% interval', cell: (measure) => measureCells(measure).interval },
  {
    title: 'Samples',
    cell: ({ samples }) => `${formatCount(samples.baseline)} and ${formatCount(samples.candidate)}`,
  },
];

export function ComparisonCard({ comparison }: { comparison: Comparison }): JSX.Element {
  const { verdict, reasons, notes, measures } = comparison;
  const notable = measures.filter((measure) => preventsPass(measure) || measure.verdict === 'improved');
  const [kind, setKind] = useState<'notable' | 'all'>('notable');
  const isChoice = notable.length > 0 && notable.length < measures.length;
  const rows = (isChoice && kind === 'notable' ? notable : measures).toSorted(
    (a, b) => Number(b.verdict === 'regressed') - Number(a.verdict === 'regressed'),
  );
  const tools = isChoice && (
    <Switch<typeof kind> label="Measures" options={['notable', 'all']} value={kind} onChange={setKind} />
  );
  return (
    <Card title="Comparison" whole tools={tools} class="wide">
      <div class="aside">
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
            <code>{name}</code> {note && <span class="note">{note}</span>}
          </>
        )}
        columns={COLUMNS}
      />
      {Object.entries(comparison.profiles ?? {}).map(([probe, difference]) => (
        <div key={probe}>
          <h3 class="aside heading">CPU profile of {probe}, at the peak</h3>
          <Difference difference={difference} labels={['Baseline', 'Candidate']} />
        </div>
      ))}
    </Card>
  );
}

// The numbers of two runs, with no judgement: that is the comparison's.
import type { JSX } from 'preact';
import type { Timing } from '../../../runner/core/summary.ts';
import type { Range } from '../../../runner/core/view.ts';
import { formatBytes, formatCount, formatMs, formatPercent } from '../../../runner/core/format.ts';
import { NAMED_CALL_KINDS } from '../../../runner/metrics/registry.ts';
import { callsIn } from '../../../runner/protocols/common/summary.ts';
import type { Format } from '../charts/scale.ts';
import { type Shown, useShown } from '../data/shown.ts';
import { Block, RangeContext } from '../parts/block.tsx';
import { Sentences } from '../parts/icon.tsx';
import { type Column, Table } from '../parts/table.tsx';
import type { Pair } from './overlay.tsx';

type Figure = [name: string, value: number | null, format: Format];

interface Change {
  before: number | null;
  after: number | null;
  format: Format;
}

function changeOf({ before, after }: Change): number | null {
  return before && after !== null ? (100 * (after - before)) / before : null;
}

function formatChange(percent: number | null): string {
  const size = formatPercent(percent && Math.abs(percent));
  if (percent === null || Math.round(percent) === 0) return size;
  return (percent < 0 ? '−' : '+') + size;
}

const COLUMNS: Column<Change>[] = [
  { title: 'Baseline', cell: ({ before, format }) => format(before) },
  { title: 'Candidate', cell: ({ after, format }) => format(after) },
  { title: 'Change', value: changeOf, cell: (row) => <strong>{formatChange(changeOf(row))}</strong> },
];

function totals({ visits, users, probes }: Shown): Figure[] {
  return [
    ['Visits passed', visits.passed, formatCount],
    ['Visits failed', visits.failed, formatCount],
    ['Peak users', users.peak, formatCount],
    ...Object.entries(probes).flatMap(([name, { cpu, cpuMsPerVisit, memory }]): Figure[] => [
      [`Mean CPU of ${name}`, cpu.mean, formatPercent],
      [`CPU per visit of ${name}`, cpuMsPerVisit, formatMs],
      [`Peak memory of ${name}`, memory.max, formatBytes],
    ]),
  ];
}

function times<Value>(rows: Record<string, Value> | undefined, of: (row: Value) => Timing): Figure[] {
  return Object.entries(rows ?? {}).flatMap(([name, row]) =>
    (['p50', 'p95'] as const).map((key): Figure => [`${name} · ${key}`, of(row)[key], formatMs]),
  );
}

type Group = [heading: string, plural: string, figures: (shown: Shown) => Figure[]];

/** A background scenario's steps are no browser's, so each such scenario has a table of its own. */
function groupsOf({ baseline, candidate }: Pair): Group[] {
  const scenarios = [...baseline.view.scenarios, ...candidate.view.scenarios];
  const inBackground = new Set(scenarios.flatMap(({ name, background }) => (background ? name : [])));
  return [
    ['Run', 'Runs', totals],
    ['Step', 'Steps', ({ steps }) => times(steps, (step) => step.response)],
    ...[...inBackground].map((name): Group => [
      `Background step of ${name}`,
      `Background steps of ${name}`,
      (shown) => times(shown.scenarios[name]?.steps, (step) => step.response),
    ]),
    ...NAMED_CALL_KINDS.map((kind): Group => [
      kind.title,
      `${kind.title}s`,
      (shown) => times(callsIn(kind.protocol, kind, shown), (call) => call.duration),
    ]),
  ];
}

function rowsOf(before: Figure[], after: Figure[]): [string, Change][] {
  const rows = new Map(
    before.map(([name, value, format]): [string, Change] => [name, { before: value, after: null, format }]),
  );
  for (const [name, value, format] of after)
    rows.set(name, { before: rows.get(name)?.before ?? null, after: value, format });
  return [...rows];
}

export function SideBySide({ baseline, candidate, range }: Pair & { range: Range | undefined }): JSX.Element {
  const before = useShown(baseline.view, baseline.source, range);
  const after = useShown(candidate.view, candidate.source, range);
  const isInStep =
    before.shown.range?.from === after.shown.range?.from && before.shown.range?.to === after.shown.range?.to;
  return (
    <RangeContext.Provider value={after.shown.range}>
      <Block
        title="Side by side"
        note="the comparison says which changes are more than chance"
        class="beside"
      >
        <Sentences tone="warn" sentences={[before.error ?? after.error ?? []].flat()} />
        {isInStep &&
          groupsOf({ baseline, candidate }).map(([heading, plural, figures]) => (
            <Table
              key={heading}
              label={`${plural} side by side`}
              heading={heading}
              rows={rowsOf(figures(before.shown), figures(after.shown))}
              columns={COLUMNS}
            />
          ))}
      </Block>
    </RangeContext.Provider>
  );
}

// busload's own side.
import type { JSX } from 'preact';
import type {
  VisitResults,
  LabelSummary,
  MachineState,
  MachineSummary,
} from '../../../runner/core/machines.ts';
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatMs,
  formatPercent,
  plural,
} from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Block, type Fact, Facts } from '../parts/block.tsx';
import { Badge, type Tone } from '../parts/icon.tsx';
import { type Column, faultColumn, numberColumn, Table, TIMING_COLUMNS } from '../parts/table.tsx';

export function Generator(): JSX.Element {
  const { view, shown } = useRun();
  const { cores, capacity, saturatedSeconds } = view.summary.generator;
  const { cpu, cpuMsPerVisit, memory, loopDelay, pageDelay, startDelay } = shown.generator;
  const ofTheRun: Fact[] = [
    ['Capacity', capacity === null ? 'not known' : `about ${plural(capacity, 'user')}`],
    ['Saturated', saturatedSeconds > 0 ? `for ${formatDuration(saturatedSeconds * 1000)}` : 'never'],
  ];
  return (
    <Block title="busload's own side" note="100% is one core" class="narrow">
      <Facts
        facts={[
          ...(shown.range ? [] : ofTheRun),
          ['Cores', formatCount(cores || null)],
          ['Mean CPU', formatPercent(cpu.mean)],
          ['Peak CPU', formatPercent(cpu.max)],
          ['CPU per visit', formatMs(cpuMsPerVisit)],
          ['Peak memory', formatBytes(memory.max)],
        ]}
      />
      <Table
        label="Generator delays"
        heading="Delay"
        rows={Object.entries({
          'Event loop': loopDelay,
          'Inside the pages': pageDelay,
          'Start of a visit': startDelay,
        })}
        columns={TIMING_COLUMNS}
      />
    </Block>
  );
}

const TONES: Record<MachineState, Tone> = { working: 'live', silent: 'warn', lost: 'bad', done: 'good' };

const RESULT_COLUMNS: Column<VisitResults>[] = [
  numberColumn('Passed', ({ visits }) => visits.passed),
  faultColumn('Failed', ({ visits }) => visits.failed),
  numberColumn('Step p50', ({ response }) => response.p50, formatMs),
  numberColumn('Step p95', ({ response }) => response.p95, formatMs),
];

const MACHINE_COLUMNS: Column<MachineSummary>[] = [
  { title: 'State', text: true, cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
  {
    title: 'Labels',
    text: true,
    cell: ({ labels }) =>
      Object.entries(labels)
        .map((pair) => pair.join('='))
        .join(', '),
  },
  numberColumn('Share', ({ share }) => 100 * share, formatPercent),
  ...RESULT_COLUMNS,
  numberColumn('Mean CPU', ({ cpu }) => cpu.mean, formatPercent),
  numberColumn('Cores', ({ cores }) => cores),
  faultColumn('Saturated seconds', ({ saturatedSeconds }) => saturatedSeconds),
  numberColumn(
    'Clock ahead',
    ({ clockOffsetMs }) => clockOffsetMs,
    (ms) => `${ms! < 0 ? '−' : ''}${formatMs(Math.abs(ms!))}`,
  ),
];

export function Machines(): JSX.Element | null {
  const { machines, labels = {} } = useRun().view.summary;
  if (!machines) return null;
  return (
    <Block title="Machines" note="those that sent the load" whole class="machines">
      <Table label="Machines" heading="Machine" rows={Object.entries(machines)} columns={MACHINE_COLUMNS} />
      <Table<LabelSummary>
        label="Labels"
        heading="Label"
        rows={Object.entries(labels)}
        columns={[numberColumn('Machines', (label) => label.machines.length), ...RESULT_COLUMNS]}
        detail={({ steps }, name) => (
          <Table
            label={`Steps of ${name}`}
            heading="Step"
            rows={Object.entries(steps)}
            columns={TIMING_COLUMNS}
          />
        )}
      />
    </Block>
  );
}

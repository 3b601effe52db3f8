import type { JSX } from 'preact';
import type { ProbeSummary, Summary } from '../../../runner/model/summary.ts';
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatMs,
  formatPercent,
  plural,
} from '../../../runner/outputs/format.ts';
import { Card, Facts, Table, TIMING_COLUMNS } from '../parts.tsx';

export function Probes(summary: Summary): JSX.Element | null {
  const probes = Object.entries(summary.probes);
  if (probes.length === 0) return null;
  return (
    <Card title="Servers" note="100% is one core">
      <Table<ProbeSummary>
        label="Servers"
        heading="Probe"
        rows={probes}
        columns={[
          { title: 'Mean CPU', cell: (probe) => formatPercent(probe.cpu.mean) },
          { title: 'Peak CPU', cell: (probe) => formatPercent(probe.cpu.max) },
          { title: 'CPU per visit', cell: (probe) => formatMs(probe.cpuMsPerVisit) },
          { title: 'Peak memory', cell: (probe) => formatBytes(probe.memory.max) },
        ]}
      />
    </Card>
  );
}

export function Generator({ generator }: Summary): JSX.Element {
  const { cpu, capacity, saturatedSeconds } = generator;
  return (
    <Card title="Generator" note="busload's own side; 100% is one core">
      <Facts
        facts={[
          ['Capacity', capacity === null ? 'not known' : `about ${plural(capacity, 'user')}`],
          ['Saturated', saturatedSeconds > 0 ? `for ${formatDuration(saturatedSeconds * 1000)}` : 'never'],
          ['Cores', formatCount(generator.cores)],
          ['Mean CPU', formatPercent(cpu.mean)],
          ['Peak CPU', formatPercent(cpu.max)],
          ['CPU per visit', formatMs(generator.cpuMsPerVisit)],
          ['Peak memory', formatBytes(generator.memory.max)],
        ]}
      />
      <Table
        label="Generator delays"
        heading="Delay"
        rows={[
          ['Event loop', generator.loopDelay],
          ['Inside the pages', generator.pageDelay],
          ['Start of a visit', generator.startDelay],
        ]}
        columns={TIMING_COLUMNS}
      />
    </Card>
  );
}

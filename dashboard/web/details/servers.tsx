// What the probes measured on the servers.
import type { JSX } from 'preact';
import type { MeanAndMax, ProbeSummary } from '../../../runner/core/probes.ts';
import { formatBytes, formatCount, formatMs, formatPercent, plural } from '../../../runner/core/format.ts';
import { useAsync } from '../data/hooks.ts';
import { useRun } from '../data/shown.ts';
import { Block, type Fact, Facts } from '../parts/block.tsx';
import { type Column, numberColumn, Table } from '../parts/table.tsx';
import { formatAmount } from '../parts/words.ts';
import { Profiles } from '../profile/profiles.tsx';

type Usage = Pick<ProbeSummary, 'cpu' | 'memory'>;

const CPU_COLUMNS: Column<Usage>[] = [
  numberColumn('Mean CPU', ({ cpu }) => cpu.mean, formatPercent),
  numberColumn('Peak CPU', ({ cpu }) => cpu.max, formatPercent),
  numberColumn('Peak memory', ({ memory }) => memory.max, formatBytes),
];

function factsOf({
  coverage,
  limit,
  host,
  files,
  sockets,
  loopDelay,
  gc,
  heap,
  mongo,
  series,
}: ProbeSummary): Fact[] {
  const share = (value: number): string => formatPercent(100 * value);
  const level = (value: MeanAndMax | undefined, format: (value: number) => string): string | undefined =>
    value && `mean ${format(value.mean)}, peak ${format(value.max)}`;
  const of = (
    value: { max: number; limit?: number } | undefined,
    format: (value: number) => string,
  ): string | undefined => value && `${format(value.max)}${value.limit ? ` of ${format(value.limit)}` : ''}`;
  const facts: [string, string | undefined][] = [
    ['Sampled', coverage === undefined ? undefined : `${share(coverage)} of the run`],
    ['CPU limit', limit && plural(limit.cores, 'core')],
    ['Throttled', level(limit?.throttled, share)],
    ['Event loop delay', level(loopDelay, formatMs)],
    ['Garbage collection', gc && `${plural(gc.count, 'pause')}, ${share(gc.share)} of the time`],
    ['Peak heap', of(heap, formatBytes)],
    ['Peak open files', of(files, formatCount)],
    ['Sockets', level(sockets, formatCount)],
    [host?.cores ? `Host of ${plural(host.cores, 'core')}, busy` : 'Host busy', level(host?.busy, share)],
    ['Stolen', host?.steal?.max ? level(host.steal, share) : undefined],
    ['Host load', level(host?.load, formatAmount)],
    ['Host received per second, not loopback', level(host?.receivedBytesPerSecond, formatBytes)],
    ['Host sent per second, not loopback', level(host?.sentBytesPerSecond, formatBytes)],
    ['Operations per second', level(mongo?.operationsPerSecond, formatAmount)],
    ['Connections', level(mongo?.connections, formatCount)],
    ['Queued operations', level(mongo?.queued, formatAmount)],
    ['Oplog entries per second', level(mongo?.oplogPerSecond, formatAmount)],
    ...Object.entries(series ?? {}).map(([name, value]): [string, string | undefined] => [
      name,
      level(value, formatAmount),
    ]),
  ];
  return facts.filter(([, value]) => value !== undefined);
}

function ProbeDetail({ name }: { name: string }): JSX.Element {
  const { view, shown } = useRun();
  const probe = view.summary.probes[name]!;
  return (
    <>
      {shown.range && <p class="aside note">Of the whole run. The timeline has these for the range.</p>}
      <Facts facts={factsOf(probe)} />
      <Table<Usage>
        label={`Processes of ${name}`}
        heading="Process"
        rows={(probe.processes ?? []).map((one) => [`${one.name} ${one.pid}`, one])}
        columns={CPU_COLUMNS}
      />
    </>
  );
}

export function Probes(): JSX.Element {
  const probes = Object.entries(useRun().shown.probes);
  return (
    <Block title="CPU and memory" note="100% is one core" class="wide">
      <Table<ProbeSummary>
        label="Servers"
        heading="Probe"
        rows={probes}
        columns={[...CPU_COLUMNS, numberColumn('CPU per visit', (probe) => probe.cpuMsPerVisit, formatMs)]}
        detail={(_, name) => <ProbeDetail name={name} />}
        opened={3}
      />
    </Block>
  );
}

export function CpuProfiles(): JSX.Element | null {
  const { view, source } = useRun();
  const ends = Object.values(view.summary.probes).flatMap(({ profiles }) =>
    [profiles?.light, profiles?.peak].flatMap((one) => one?.toSecond ?? []),
  );
  const { value, error } = useAsync(
    () => (ends.length > 0 ? source.profiles() : undefined),
    [source, ends.join()],
  );
  if (ends.length === 0) return null;
  return (
    <Block title="CPU profiles" whole>
      {value ? <Profiles views={value} /> : <p class="empty">{error ?? 'Loading…'}</p>}
    </Block>
  );
}

// What the browsers saw of the app's pages.
import type { JSX } from 'preact';
import type { Summary, Timing } from '../../../runner/core/summary.ts';
import { formatMs, formatValue } from '../../../runner/core/format.ts';
import { VITALS } from '../../../runner/metrics/builtin.ts';
import { useRun } from '../data/shown.ts';
import { Block } from '../parts/block.tsx';
import { numberColumn, faultColumn, PERCENTILES, Table, TIMING_COLUMNS } from '../parts/table.tsx';

type Format = (value: number | null) => string;

const formatScore: Format = (score) => formatValue(score === null ? null : Number(score.toFixed(3)));

export function Vitals(): JSX.Element | null {
  const { vitals } = useRun().shown;
  type Vital = { timing: Timing; format: Format };
  const rows = Object.entries(VITALS).flatMap(([key, { description, unit }]): [string, Vital][] => {
    const timing = vitals[key as keyof typeof VITALS];
    const format = unit === 'score' ? formatScore : formatMs;
    return timing?.count ? [[description, { timing, format }]] : [];
  });
  if (rows.length === 0) return null;
  return (
    <Block title="Web vitals" class="narrow">
      <Table<Vital>
        label="Web vitals"
        heading="Vital"
        rows={rows}
        columns={[
          numberColumn('Count', ({ timing }) => timing.count),
          ...PERCENTILES.map((title) => ({
            title,
            cell: ({ timing, format }: Vital) => format(timing[title]),
          })),
        ]}
      />
    </Block>
  );
}

export function Video(): JSX.Element | null {
  const { video } = useRun().shown;
  if (!video) return null;
  return (
    <Block title="Video" class="narrow">
      <Table
        label="Video"
        heading="Wait"
        rows={Object.entries({ 'Start-up': video.startup, Stalls: video.stalls })}
        columns={TIMING_COLUMNS}
      />
    </Block>
  );
}

export function PageErrors(): JSX.Element | null {
  const { pageErrors } = useRun().shown;
  if (pageErrors.length === 0) return null;
  return (
    <Block title="Page errors" note="from the app's own code" class="messages">
      <Table<Summary['pageErrors'][number]>
        label="Page errors"
        heading="Message"
        rows={pageErrors.map((error) => [error.message, error])}
        keyOf={({ kind, message }) => kind + message}
        columns={[
          { title: 'Kind', text: true, cell: (error) => (error.kind === 'page' ? 'uncaught' : 'console') },
          faultColumn('Count', (error) => error.count),
        ]}
      />
    </Block>
  );
}

// What the browsers saw of the app's pages.
import type { JSX } from 'preact';
import type { RouteSummary, Summary, Timing } from '../../../runner/core/summary.ts';
import { formatBytes, formatMs, formatValue } from '../../../runner/core/format.ts';
import { useRun } from '../data/shown.ts';
import { Card } from '../parts/card.tsx';
import {
  type Column,
  numberColumn,
  faultColumn,
  PERCENTILES,
  Table,
  TIMING_COLUMNS,
  timingColumns,
  totalTimeColumn,
} from '../parts/table.tsx';
import { formatTally } from '../parts/words.ts';

type Format = (value: number | null) => string;

const formatScore: Format = (score) => formatValue(score === null ? null : Number(score.toFixed(3)));

const VITALS: [key: keyof Summary['vitals'], name: string, format: Format][] = [
  ['ttfb', 'Time to first byte (TTFB)', formatMs],
  ['fcp', 'First contentful paint (FCP)', formatMs],
  ['lcp', 'Largest contentful paint (LCP)', formatMs],
  ['inp', 'Interaction to next paint (INP)', formatMs],
  ['cls', 'Layout shift score (CLS)', formatScore],
];

const ROUTE_COLUMNS: Column<RouteSummary>[] = [
  numberColumn('Requests', (route) => route.requests),
  faultColumn('Failed', (route) => route.failed),
  ...timingColumns((route: RouteSummary) => route.duration),
  totalTimeColumn((route) => route.duration),
  numberColumn('Size', (route) => route.bytes, formatBytes),
  numberColumn('Cached', (route) => route.cached),
  { title: 'Statuses', text: true, cell: (route) => formatTally(route.statuses) },
];

export function Http(): JSX.Element | null {
  const { http } = useRun().shown;
  const routes = Object.entries(http);
  if (routes.length === 0) return null;
  return (
    <Card title="HTTP" class="wide">
      <Table label="HTTP routes" heading="Route" rows={routes} columns={ROUTE_COLUMNS} />
    </Card>
  );
}

export function Vitals(): JSX.Element | null {
  const { vitals } = useRun().shown;
  type Vital = { timing: Timing; format: Format };
  const rows = VITALS.flatMap(([key, name, format]): [string, Vital][] => {
    const timing = vitals[key];
    return timing?.count ? [[name, { timing, format }]] : [];
  });
  if (rows.length === 0) return null;
  return (
    <Card title="Web vitals">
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
    </Card>
  );
}

export function Video(): JSX.Element | null {
  const { video } = useRun().shown;
  if (!video) return null;
  return (
    <Card title="Video">
      <Table
        label="Video"
        heading="Wait"
        rows={Object.entries({ 'Start-up': video.startup, Stalls: video.stalls })}
        columns={TIMING_COLUMNS}
      />
    </Card>
  );
}

export function PageErrors(): JSX.Element | null {
  const { pageErrors } = useRun().shown;
  if (pageErrors.length === 0) return null;
  return (
    <Card title="Page errors" note="from the app's own code" class="messages">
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
    </Card>
  );
}

// What the browsers saw of the app's pages.
import type { JSX } from 'preact';
import type { RouteSummary, Summary, Timing } from '../../../runner/model/summary.ts';
import { formatBytes, formatMs, formatValue } from '../../../runner/outputs/format.ts';
import {
  Card,
  type Column,
  countColumn,
  faultColumn,
  formatTally,
  PERCENTILES,
  Table,
  TIMING_COLUMNS,
  timingColumns,
} from '../parts.tsx';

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
  { title: 'Statuses', text: true, cell: (route) => formatTally(route.statuses) },
  countColumn('Requests', (route) => route.requests),
  faultColumn('Failed', (route) => route.failed),
  countColumn('Cached', (route) => route.cached),
  ...timingColumns((route: RouteSummary) => route.duration),
  { title: 'Size', cell: (route) => formatBytes(route.bytes) },
];

export function Http({ http }: Summary): JSX.Element | null {
  const routes = Object.entries(http);
  if (routes.length === 0) return null;
  return (
    <Card title="HTTP" class="wide">
      <Table label="HTTP routes" heading="Route" rows={routes} columns={ROUTE_COLUMNS} />
    </Card>
  );
}

export function Vitals({ vitals }: Summary): JSX.Element | null {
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
          countColumn('Count', ({ timing }) => timing.count),
          ...PERCENTILES.map((title) => ({
            title,
            cell: ({ timing, format }: Vital) => format(timing[title]),
          })),
        ]}
      />
    </Card>
  );
}

export function Video({ video }: Summary): JSX.Element | null {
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

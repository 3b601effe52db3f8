// Audits and disruptions as the rows of tables, for the terminal and for Markdown. The first row is the header.
import { titleOfDisruption } from '../core/disruptions.ts';
import { formatCount, formatMs } from '../core/format.ts';
import type { Summary } from '../core/summary.ts';

export function auditRows({ audit = {} }: Summary): string[][] {
  return [
    ['audit', 'saved', 'lost', 'duplicated'],
    ...Object.entries(audit).map(([name, { saved, lost, duplicated }]) => [
      name,
      ...[saved, lost, duplicated].map(formatCount),
    ]),
  ];
}

export function disruptionRows({ disruptions = [] }: Summary): string[][] {
  return [
    ['disruption', 'users', 'reconnect p50', 'max', 'broken calls', 'failed visits', 'recovered in'],
    ...disruptions.map((one) => [
      titleOfDisruption(one),
      formatCount(one.users),
      formatMs(one.reconnect.p50),
      formatMs(one.reconnect.max),
      formatCount(one.brokenCalls),
      formatCount(one.failedVisits),
      one.recoveredMs === null ? 'never' : formatMs(one.recoveredMs),
    ]),
  ];
}

// Groups and deliveries in words and rows, for the terminal and for Markdown.
import { formatCount, formatMs } from '../core/format.ts';
import type { Summary } from '../core/summary.ts';

/** The first row is the header. */
export function deliveryRows({ deliveries = {} }: Summary): string[][] {
  return [
    ['delivery', 'sent', 'received', 'missed', 'p50', 'p95', 'p99', 'max'],
    ...Object.entries(deliveries).map(([name, { sent, received, missed, time }]) => [
      name,
      ...[sent, received, missed].map(formatCount),
      ...[time.p50, time.p95, time.p99, time.max].map(formatMs),
    ]),
  ];
}

export function multiplayerFacts({ groups, deliveries = {} }: Summary): [label: string, text: string][] {
  const facts: [string, string][] = [];
  if (groups) {
    const { formed, broken, wait } = groups;
    const parts = [
      formed > 0 && `${formatCount(formed)} formed, ${formatCount(broken)} broken`,
      wait.count > 0 && `waited for others ${formatMs(wait.p50)} at p50, ${formatMs(wait.max)} at most`,
    ];
    facts.push(['groups', parts.filter(Boolean).join('; ') || 'none formed']);
  }
  const [{ clockDoubtMs } = { clockDoubtMs: undefined }] = Object.values(deliveries);
  if (clockDoubtMs !== undefined)
    facts.push([
      'clocks',
      `corrected; a delivery between machines is in doubt by up to ${formatMs(clockDoubtMs)}`,
    ]);
  return facts;
}

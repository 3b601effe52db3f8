// HTTP requests, of pages and of protocol users.
import type { CallKind, Protocol } from '../common/protocol.ts';
import { reportRoutes, summarizeRoutes, warnOfUnjudgedErrors } from './summary.ts';

/** Browsers ask for these by themselves. */
const ICON = /\/(favicon|apple-touch-icon)[^/]*$/;

const REQUEST: CallKind = {
  name: 'http',
  noun: 'http',
  plural: 'routes',
  title: 'Request',
  timedUntil: 'its last byte, or for media and event streams its headers',
  hasStatus: true,
  // docs/reference/verdict.md has the same rules as a table.
  effectOf({ name, writes }, { code, followsWrite }) {
    const isRefusedRead = !writes && !followsWrite && Number(code) < 500 && code !== '429';
    if (!isRefusedRead) return 'fails';
    return ICON.test(name) ? undefined : 'warns';
  },
};

export const http: Protocol = {
  name: 'http',
  title: 'HTTP',
  calls: [REQUEST],
  metrics: [
    {
      name: 'http.bytes',
      type: 'count',
      unit: 'bytes',
      description: 'Bytes as transferred, headers included',
      exported: { nameFrom: 'name' },
    },
  ],
  summarize: (metrics) => ({ http: summarizeRoutes(metrics) }),
  report: (tables) => reportRoutes(tables.http),
  warnings: warnOfUnjudgedErrors,
};

// `summary.socketio`, and what is shown of it.
import { formatFlow, plural } from '../../core/format.ts';
import type { MetricReader } from '../../core/metric.ts';
import type { SocketIoSummary } from '../../core/summary.ts';
import type { SummaryContext } from '../common/protocol.ts';
import { callTable, sessionFacts, type ProtocolReport } from '../common/report.ts';
import { summarizeCalls, summarizeTraffic } from '../common/summary.ts';
import { EVENT } from './metrics.ts';

export function summarizeSocketIo(metrics: MetricReader, { peakSessions }: SummaryContext): SocketIoSummary {
  return {
    sessions: {
      peak: peakSessions,
      opened: metrics.count('socketio.connect'),
      disconnects: metrics.count('socketio.disconnects'),
      reconnects: metrics.count('socketio.reconnects'),
      connect: metrics.timing('socketio.connect'),
    },
    events: summarizeCalls(metrics, EVENT),
    traffic: summarizeTraffic(metrics, 'socketio'),
  };
}

export function reportSocketIo({ sessions, events, traffic }: SocketIoSummary): ProtocolReport {
  const table = callTable('Socket.IO events', EVENT, events);
  return {
    title: 'Socket.IO',
    note: 'events until their acknowledgement',
    headline: `${plural(sessions.peak, 'session')} at most, ${plural(sessions.disconnects, 'disconnect')}; received ${formatFlow(traffic.received)}`,
    facts: [
      ...sessionFacts(sessions),
      ['Sent', formatFlow(traffic.sent)],
      ['Received', formatFlow(traffic.received)],
    ],
    tables: table.rows.length > 0 ? [table] : [],
  };
}

/** Warns where events may have gone unseen. */
export function warnOfUnmeasured(metrics: MetricReader): string[] {
  const unreadable = metrics.count('socketio.unreadable');
  const lost = metrics.count('socketio.disconnects') - metrics.count('socketio.reconnects');
  const warnings = [];
  if (unreadable > 0)
    warnings.push(
      `${plural(unreadable, 'message')} could not be read as Socket.IO, so calls may have gone unmeasured. Only the default parser and the MessagePack one are understood.`,
    );
  if (lost > 0)
    warnings.push(
      `The app lost ${plural(lost, 'Socket.IO connection')} for good. Events that were emitted after such a loss never reached it.`,
    );
  return warnings;
}

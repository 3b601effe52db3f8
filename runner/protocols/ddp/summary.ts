// `summary.ddp`, and what is shown of it.
import { formatBytes, formatCount, plural } from '../../core/format.ts';
import { byName, mapValues } from '../../core/maps.ts';
import type { MetricReader } from '../../core/metric.ts';
import type { DdpSummary, Flow, MethodSummary } from '../../core/summary.ts';
import type { SummaryContext } from '../common/protocol.ts';
import { callTable, sessionFacts, trafficTable, type ProtocolReport } from '../common/report.ts';
import { summarizeCalls, summarizeTraffic } from '../common/summary.ts';
import { METHOD, SUBSCRIPTION } from './metrics.ts';

export function summarizeDdp(metrics: MetricReader, { peakSessions }: SummaryContext): DdpSummary {
  const resumed = metrics.count('ddp.resumed');
  return {
    sessions: {
      peak: peakSessions,
      opened: metrics.count('ddp.connect') - resumed,
      disconnects: metrics.count('ddp.disconnects'),
      reconnects: metrics.count('ddp.reconnects'),
      resumed,
      connect: metrics.timing('ddp.connect'),
    },
    methods: mapValues(summarizeCalls(metrics, METHOD), (method, name) => ({
      ...method,
      result: metrics.timing('ddp.method.result', { name }),
      updated: metrics.timing('ddp.method.updated', { name }),
      bytes: metrics.count('ddp.method.bytes', { name }),
    })),
    subscriptions: mapValues(summarizeCalls(metrics, SUBSCRIPTION), (subscription, name) => ({
      calls: subscription.calls,
      errors: subscription.errors,
      errorCodes: subscription.errorCodes,
      unanswered: subscription.unanswered,
      ready: subscription.duration,
      documents: metrics.count('ddp.subscription.documents', { name }),
      bytes: metrics.count('ddp.subscription.bytes', { name }),
    })),
    traffic: summarizeTraffic(metrics, 'ddp'),
    perVisit: summarizeTraffic(metrics, 'ddp', {}, Math.max(1, metrics.count('visit.started'))),
    collections: byName(metrics.values('name', 'ddp.collection.messages'), (name) => ({
      messages: metrics.count('ddp.collection.messages', { name }),
      bytes: metrics.count('ddp.collection.bytes', { name }),
    })),
  };
}

export function reportDdp(ddp: DdpSummary, isRange: boolean): ProtocolReport {
  const { sessions, traffic, perVisit } = ddp;
  const flows: Record<string, Flow> = {
    // A range holds only parts of visits.
    ...(!isRange && { 'Sent per visit': perVisit.sent, 'Received per visit': perVisit.received }),
    'Sent in all': traffic.sent,
    'Received in all': traffic.received,
  };
  const subscriptions = mapValues(ddp.subscriptions, (one) => ({ ...one, duration: one.ready }));
  const collections = Object.entries(ddp.collections).sort(([, a], [, b]) => b.bytes - a.bytes);
  const resumed = sessions.resumed ? `, ${formatCount(sessions.resumed)} resumed` : '';
  const facts = sessionFacts(sessions);
  if (sessions.resumed) facts.push(['Resumed', formatCount(sessions.resumed)]);
  return {
    title: 'DDP',
    note: 'methods until both result and updated, subscriptions until ready',
    headline: `${plural(sessions.peak, 'session')} at most, ${plural(sessions.disconnects, 'disconnect')}${resumed}; a visit receives ${plural(perVisit.received.messages, 'message')}, ${formatBytes(perVisit.received.bytes)}`,
    facts,
    tables: [
      callTable<MethodSummary>('DDP methods', METHOD, ddp.methods, [
        { type: 'bytes', title: 'Size', value: (method) => method.bytes },
        { type: 'ms', title: 'Result p95', value: (method) => method.result.p95 },
        { type: 'ms', title: 'Updated p95', value: (method) => method.updated.p95 },
      ]),
      callTable('DDP subscriptions', SUBSCRIPTION, subscriptions, [
        { type: 'bytes', title: 'Size', value: (subscription) => subscription.bytes },
        { type: 'count', title: 'Documents', value: (subscription) => subscription.documents },
      ]),
    ],
    trafficTables: [
      trafficTable('DDP traffic', 'Traffic', Object.entries(flows)),
      trafficTable('DDP collections', 'Collection', collections),
    ],
  };
}

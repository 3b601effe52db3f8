// DDP, the protocol of Meteor's methods and subscriptions.
import { plural } from '../../core/format.ts';
import type { Protocol } from '../common/protocol.ts';
import { DDP_FORMAT } from './format.ts';
import { createDdpTracker } from './frames.ts';
import { METHOD, METRICS, QUEUE, SUBSCRIPTION } from './metrics.ts';
import { HOUSEKEEPING } from './observer.ts';
import { reportDdp, summarizeDdp } from './summary.ts';

export const ddp: Protocol = {
  name: 'ddp',
  title: 'DDP',
  calls: [METHOD, SUBSCRIPTION],
  createTracker: createDdpTracker,
  messageFormat: DDP_FORMAT,
  hasMessages: true,
  metrics: METRICS,
  fixedNames: ['methods', 'subscriptions', 'collections'],
  connectMetric: 'ddp.connect',
  updates: {
    metric: 'ddp.collection.messages',
    bytesMetric: 'ddp.collection.bytes',
    initialMetric: 'ddp.subscription.documents',
    source: SUBSCRIPTION,
    housekeeping: HOUSEKEEPING,
    noun: 'collection',
    cause: METHOD,
    advice:
      "Look for a publication that sends each user the others' documents. Narrow its selector or its fields, and run again.",
  },
  queue: QUEUE,
  summarize: (metrics, context) =>
    metrics.has('ddp.messages') ? { ddp: summarizeDdp(metrics, context) } : {},
  report: (tables, isRange) => tables.ddp && reportDdp(tables.ddp, isRange),
  warnings(metrics) {
    const malformed = metrics.count('ddp.malformed');
    return malformed > 0 ? [`The app sent ${plural(malformed, 'malformed DDP message')}.`] : [];
  },
};

import type { Interval, Labels, Meter } from '../metrics/meter.ts';
import type { OtherTraffic } from './channel.ts';
import type { Call, DdpObserver } from './tracker.ts';

/** Turns what a tracker sees into a visit's metrics. */
export function meterDdp(meter: Meter): DdpObserver {
  const begun = new Map<Call, { labels: Labels; wait: Interval }>();
  const labelsOf = ({ kind, name, sentAt }: Call): Labels => ({
    name: meter.name(`${kind}s`, name),
    step: meter.stepAt(sentAt),
  });
  return {
    message(detail, bytes, at) {
      const labels = { detail, step: meter.stepAt(at) };
      meter.count('ddp.messages', labels);
      meter.count('ddp.bytes', labels, bytes);
    },
    data(collection, bytes, subscription, added) {
      const name = meter.name('collections', collection);
      meter.count('ddp.collection.messages', { name });
      meter.count('ddp.collection.bytes', { name }, bytes);
      if (subscription === undefined) return;
      const labels = { name: meter.name('subscriptions', subscription) };
      if (added) meter.count('ddp.subscription.documents', labels);
      meter.count('ddp.subscription.bytes', labels, bytes);
    },
    callBegan(call) {
      const labels = labelsOf(call);
      begun.set(call, { labels, wait: meter.awaitServer(call.sentAt) });
      meter.count(`ddp.${call.kind}.calls`, labels);
    },
    callEnded(call) {
      const { kind, sentAt, resultAt, updatedAt, endedAt = sentAt, outcome, errorCode } = call;
      const { labels = labelsOf(call), wait } = begun.get(call) ?? {};
      begun.delete(call);
      if (wait) wait.to = endedAt;
      const metric = `ddp.${kind}`;
      const failed = errorCode !== undefined || outcome === 'unanswered';
      meter.note({ kind, name: labels.name ?? '', step: labels.step, from: sentAt, to: endedAt, failed });
      // An unanswered call counts with the time that it waited, so that the worst waits stay in the percentiles.
      if (outcome !== 'stopped') meter.time(metric, labels, endedAt - sentAt);
      if (resultAt !== undefined) meter.time(`${metric}.result`, labels, resultAt - sentAt);
      if (updatedAt !== undefined) meter.time(`${metric}.updated`, labels, updatedAt - sentAt);
      if (errorCode !== undefined) {
        meter.count(`${metric}.errors`, { ...labels, detail: meter.name('error codes', errorCode) });
      } else if (outcome === 'unanswered') meter.count(`${metric}.unanswered`, labels);
    },
    sessionOpened(connectMs, isReconnect) {
      meter.gauge('sessions', 1);
      meter.time('ddp.connect', {}, connectMs);
      if (isReconnect) meter.count('ddp.reconnects');
    },
    sessionClosed(lost) {
      meter.gauge('sessions', -1);
      if (lost) meter.count('ddp.disconnects');
    },
  };
}

export function meterOtherTraffic(meter: Meter): OtherTraffic {
  return {
    opened: () => meter.count('websocket.opened'),
    ddp: (direction, text, at) => meter.note({ kind: 'message', direction, text, at }),
    message(detail, bytes) {
      meter.count('websocket.messages', { detail });
      meter.count('websocket.bytes', { detail }, bytes);
    },
  };
}

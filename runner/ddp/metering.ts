import type { Interval, Labels, Meter } from '../metrics/meter.ts';
import type { OtherTraffic } from './channel.ts';
import type { Direction } from './framing.ts';
import type { Call, DdpObserver } from './tracker.ts';

interface Memo {
  labels: Labels;
  wait: Interval;
}

/** Spelt out once: a name that is put together for each call must be hashed for each. */
function metricsOf(
  kind: Call['kind'],
): Record<'names' | 'duration' | 'calls' | 'result' | 'updated' | 'errors' | 'unanswered', string> {
  const duration = `ddp.${kind}`;
  return {
    names: `${kind}s`,
    duration,
    calls: `${duration}.calls`,
    result: `${duration}.result`,
    updated: `${duration}.updated`,
    errors: `${duration}.errors`,
    unanswered: `${duration}.unanswered`,
  };
}

const METRICS = { method: metricsOf('method'), subscription: metricsOf('subscription') };

interface Source {
  collection: string;
  subscription: string | undefined;
  byCollection: Labels;
  bySubscription: Labels | undefined;
}

class DdpMeter implements DdpObserver {
  /** Documents come in rows, of one collection and for one subscription. */
  private last: Source | undefined;

  constructor(private readonly meter: Meter) {}

  message(detail: Direction, bytes: number, at: number): void {
    this.meter.countDdp({ detail, step: this.meter.stepAt(at) }, bytes);
  }

  data(collection: string, bytes: number, subscription: string | undefined, added: boolean): void {
    const { meter } = this;
    if (this.last?.collection !== collection || this.last.subscription !== subscription) {
      this.last = {
        collection,
        subscription,
        byCollection: { name: meter.name('collections', collection) },
        bySubscription:
          subscription === undefined ? undefined : { name: meter.name('subscriptions', subscription) },
      };
    }
    const ofCollection = meter.row(this.last.byCollection);
    ofCollection.count('ddp.collection.messages');
    ofCollection.count('ddp.collection.bytes', bytes);
    if (!this.last.bySubscription) return;
    const ofSubscription = meter.row(this.last.bySubscription);
    if (added) ofSubscription.count('ddp.subscription.documents');
    ofSubscription.count('ddp.subscription.bytes', bytes);
  }

  malformed(): void {
    this.meter.count('ddp.malformed');
  }

  callBegan(call: Call): void {
    const labels = this.labelsOf(call);
    call.memo = { labels, wait: this.meter.awaitServer(call.sentAt) } satisfies Memo;
    this.meter.count(METRICS[call.kind].calls, labels);
  }

  callEnded(call: Call): void {
    const { meter } = this;
    const { kind, sentAt, resultAt, updatedAt, endedAt = sentAt, outcome, errorCode } = call;
    const memo = call.memo as Memo | undefined;
    const labels = memo?.labels ?? this.labelsOf(call);
    if (memo) memo.wait.to = endedAt;
    const metrics = METRICS[kind];
    const failed = errorCode !== undefined || outcome === 'unanswered';
    meter.note({ kind, name: labels.name ?? '', step: labels.step, from: sentAt, to: endedAt, failed });
    const row = meter.row(labels);
    // An unanswered call counts with the time that it waited, so that the worst waits stay in the percentiles.
    if (outcome !== 'stopped') row.time(metrics.duration, endedAt - sentAt);
    if (call.bytes !== undefined) row.count('ddp.method.bytes', call.bytes);
    if (resultAt !== undefined) row.time(metrics.result, resultAt - sentAt);
    if (updatedAt !== undefined) row.time(metrics.updated, updatedAt - sentAt);
    if (errorCode !== undefined) {
      meter.count(metrics.errors, { ...labels, detail: meter.name('error codes', errorCode) });
    } else if (outcome === 'unanswered') row.count(metrics.unanswered);
  }

  sessionOpened(connectMs: number, isReconnect: boolean): void {
    this.meter.gauge('sessions', 1);
    this.meter.time('ddp.connect', {}, connectMs);
    if (isReconnect) this.meter.count('ddp.reconnects');
  }

  sessionClosed(lost: boolean): void {
    this.meter.gauge('sessions', -1);
    if (lost) this.meter.count('ddp.disconnects');
  }

  private labelsOf({ kind, name, sentAt }: Call): Labels {
    return { name: this.meter.name(METRICS[kind].names, name), step: this.meter.stepAt(sentAt) };
  }
}

/** Turns what a tracker sees into a visit's metrics. */
export function meterDdp(meter: Meter): DdpObserver {
  return new DdpMeter(meter);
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

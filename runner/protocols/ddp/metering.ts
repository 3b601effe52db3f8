import type { Labels, Meter, OpenCall } from '../../core/meter.ts';
import type { OtherTraffic } from './channel.ts';
import type { Direction } from './framing.ts';
import { HOUSEKEEPING, type Call, type DdpObserver } from './tracker.ts';

const KINDS = { method: 'ddp.method', subscription: 'ddp.subscription' } as const;

/** Who speaks on the connections of one tracker. */
export interface Speaker {
  /** A browser's tab. */
  page?: object;
  /** Whether a protocol journey would hear of a failure now. */
  isListening?(): boolean;
}

interface Source {
  collection: string;
  subscription: string | undefined;
  byCollection: Labels;
  bySubscription: Labels | undefined;
}

class DdpMeter implements DdpObserver {
  /** Documents come in rows, of one collection and for one subscription. */
  private last: Source | undefined;

  constructor(
    private readonly meter: Meter,
    private readonly speaker: Speaker,
  ) {}

  message(detail: Direction, bytes: number, at: number): void {
    this.meter.message('ddp', { detail, step: this.meter.stepAt(at, this.speaker.page) }, bytes);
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

  madeAt(lostAt: number, reconnectedAt: number): number | undefined {
    return this.meter.inputBetween(lostAt, reconnectedAt);
  }

  callBegan(call: Call): void {
    const { kind, name, sentAt } = call;
    call.memo = this.meter.call({
      kind: KINDS[kind],
      name,
      from: sentAt,
      writes: kind === 'method',
      isOwn: true,
      isAwaited: true,
      page: this.speaker.page,
    });
  }

  callEnded(call: Call): void {
    const { name, sentAt, resultAt, updatedAt, endedAt: to = sentAt, outcome, errorCode: code } = call;
    const open = call.memo as OpenCall;
    if (call.bytes !== undefined) {
      const row = this.meter.row(open.labels);
      row.count('ddp.method.bytes', call.bytes);
      if (resultAt !== undefined) row.time('ddp.method.result', resultAt - sentAt);
      if (updatedAt !== undefined) row.time('ddp.method.updated', updatedAt - sentAt);
    }
    const isTimed = outcome !== 'stopped';
    if (code !== undefined) {
      const isReported = isTimed && this.speaker.isListening?.();
      open.end({ to, outcome: 'error', code, isTimed, isReported });
    } else if (outcome === 'answered') open.end({ to, outcome: 'ok' });
    else if (call.isGivenUp) open.end({ to, outcome: 'unanswered', isReported: true });
    else if (outcome === 'stopped' || name === HOUSEKEEPING)
      open.end({ to, outcome: 'cancelled', isTimed: false });
    else open.cut(to);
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
}

/** Turns what a tracker sees into a visit's metrics. */
export function meterDdp(meter: Meter, speaker: Speaker): DdpObserver {
  return new DdpMeter(meter, speaker);
}

export function meterOtherTraffic(meter: Meter): OtherTraffic {
  return {
    opened: () => meter.count('websocket.opened'),
    message(detail, bytes) {
      meter.count('websocket.messages', { detail });
      meter.count('websocket.bytes', { detail }, bytes);
    },
  };
}

// Turns what the DDP tracker sees into a visit's calls and metrics.
import type { Labels, Meter, OpenCall } from '../../core/meter.ts';
import type { Direction } from '../common/tracker.ts';
import { textOf, type DdpMessage } from './messages.ts';
import { QUEUE } from './metrics.ts';
import { errorCodeOf, HOUSEKEEPING, type DdpCall, type DdpObserver, type SessionStart } from './observer.ts';
import type { QueuedCall } from './queue.ts';

const KINDS = { method: 'ddp.method', subscription: 'ddp.subscription' } as const;

/** Who makes the calls that one tracker follows. */
export interface DdpCaller {
  /** A browser's tab. */
  page?: object;
  /** Whether a protocol journey is still running, and so would be told of a failure. */
  isListening?(): boolean;
}

interface DataLabels {
  collection: string;
  subscription: string | undefined;
  byCollection: Labels;
  bySubscription: Labels | undefined;
}

export class DdpMeter implements DdpObserver {
  /** Kept from the last document, since documents come in runs of one collection and one subscription. */
  private latest: DataLabels | undefined;

  constructor(
    private readonly meter: Meter,
    private readonly caller: DdpCaller,
  ) {}

  message(detail: Direction, bytes: number, at: number): void {
    this.meter.message('ddp', { detail, step: this.meter.stepAt(at, this.caller.page) }, bytes);
  }

  data(message: DdpMessage, _text: string, bytes: number, subscription: string | undefined): void {
    const { meter } = this;
    const collection = textOf(message.collection);
    if (this.latest?.collection !== collection || this.latest.subscription !== subscription) {
      this.latest = {
        collection,
        subscription,
        byCollection: { name: meter.name('collections', collection) },
        bySubscription:
          subscription === undefined
            ? undefined
            : {
                name: meter.name('subscriptions', subscription),
                detail: meter.name('collections', collection),
              },
      };
    }
    const ofCollection = meter.row(this.latest.byCollection);
    ofCollection.count('ddp.collection.messages');
    ofCollection.count('ddp.collection.bytes', bytes);
    if (!this.latest.bySubscription) return;
    const ofSubscription = meter.row(this.latest.bySubscription);
    if (message.msg === 'added') ofSubscription.count('ddp.subscription.documents');
    ofSubscription.count('ddp.subscription.bytes', bytes);
  }

  malformed(): void {
    this.meter.count('ddp.malformed');
  }

  madeAt(lostAt: number, reconnectedAt: number): number | undefined {
    return this.meter.inputBetween(lostAt, reconnectedAt);
  }

  callBegan(call: DdpCall): void {
    const { kind, name, sentAt } = call;
    call.metered = this.meter.call({
      kind: KINDS[kind],
      name,
      from: sentAt,
      writes: kind === 'method',
      isOwn: true,
      isAwaited: true,
      page: this.caller.page,
    });
  }

  callEnded(call: DdpCall): void {
    const { name, sentAt, resultAt, updatedAt, endedAt: to = sentAt, outcome } = call;
    const code = errorCodeOf(call);
    const open = call.metered as OpenCall;
    if (call.bytes !== undefined) {
      const row = this.meter.row(open.labels);
      row.count('ddp.method.bytes', call.bytes);
      if (resultAt !== undefined) row.time('ddp.method.result', resultAt - sentAt);
      if (updatedAt !== undefined) row.time('ddp.method.updated', updatedAt - sentAt);
    }
    const isTimed = outcome !== 'stopped';
    if (code !== undefined) {
      const isReported = isTimed && this.caller.isListening?.();
      open.end({ to, outcome: 'error', code: String(code), isTimed, isReported });
    } else if (outcome === 'answered') open.end({ to, outcome: 'ok' });
    else if (call.isGivenUp) open.end({ to, outcome: 'unanswered', isReported: true });
    else if (outcome === 'stopped' || name === HOUSEKEEPING)
      open.end({ to, outcome: 'cancelled', isTimed: false });
    else open.cut(to);
  }

  heldUp(call: QueuedCall, holder: QueuedCall, heldMs: number, ownMs: number): void {
    const row = this.meter.row({ name: this.nameOf(holder), detail: this.nameOf(call) });
    row.time(QUEUE.held, heldMs);
    row.time(QUEUE.afterHeld, ownMs);
  }

  overtaken(call: QueuedCall): void {
    this.meter.count(QUEUE.overtaken, { name: this.nameOf(call) });
  }

  sessionOpened(connectMs: number, start: SessionStart, at: number, askedAt: number): void {
    this.meter.outages.opened('session', at, askedAt);
    this.meter.gauge('sessions', 1);
    this.meter.time('ddp.connect', {}, connectMs);
    if (start === 'replaced') this.meter.count('ddp.reconnects');
    else if (start === 'resumed') this.meter.count('ddp.resumed');
  }

  sessionClosed(isLost: boolean, at: number): void {
    this.meter.outages.closed(at, isLost);
    this.meter.gauge('sessions', -1);
    if (isLost) this.meter.count('ddp.disconnects');
  }

  private nameOf({ kind, name }: QueuedCall): string {
    return this.meter.name(`${kind}s`, name);
  }
}

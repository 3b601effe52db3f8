// A machine's end of the connection to the coordinator of one run.
import { jetstream, type ConsumerMessages } from '@nats-io/jetstream';
import type { NatsConnection, Subscription } from '@nats-io/transport-node';
import type { FromWorker } from '../core/messages.ts';
import { receive, ChannelSender } from './channel.ts';
import { LOST_MS, namesOf, type Reservation, type ToMachine } from './messages.ts';
import { removeStore } from './store.ts';

/** The most results that may wait for the broker. Beyond half of this, screenshots and traces are left out. */
const MAX_HELD_BYTES = 256e6;
const HEARTBEAT_MS = 1000;

type OrderOfType<Type> = Extract<ToMachine, { type: Type }>;
/** An order that comes while the load runs. */
type LiveOrder = OrderOfType<'steer' | 'disrupt' | 'multiplayer'>;

export class Uplink {
  readonly bucket: string;
  /** Resolves when the load must end. */
  readonly stopped: Promise<undefined>;
  private stop: () => void = () => undefined;
  private readonly names: ReturnType<typeof namesOf>;
  private readonly sender: ChannelSender<FromWorker>;
  private readonly orders = new Map<
    string,
    { promise: Promise<ToMachine>; resolve(order: ToMachine): void }
  >();
  private onOrder: ((order: LiveOrder) => void) | undefined;
  private readonly heartbeat: Subscription;
  private readonly timer: NodeJS.Timeout;
  private consuming: ConsumerMessages | undefined;
  private lastMessageAt = performance.now();
  private sentAt = 0;
  /** Why this machine leaves of its own accord, if it does. */
  private reason: string | undefined;
  private hasOrders = false;
  private isOrphaned = false;

  constructor(
    private readonly connection: NatsConnection,
    private readonly reservation: Reservation,
    private readonly signals: { released: AbortSignal; signal: AbortSignal },
    private readonly print: (line: string) => void,
  ) {
    this.names = namesOf(reservation.run);
    this.bucket = this.names.bucket;
    this.sender = new ChannelSender(jetstream(connection), this.names.results.subject(reservation.machine));
    this.stopped = new Promise((resolve) => (this.stop = () => resolve(undefined)));
    this.heartbeat = connection.subscribe(this.names.heartbeat, {
      callback: () => {
        this.lastMessageAt = performance.now();
      },
    });
    this.timer = setInterval(() => this.checkHeartbeats(), HEARTBEAT_MS / 2);
    signals.signal.addEventListener('abort', this.onSignal);
    signals.released.addEventListener('abort', () => this.disconnect());
  }

  async open(): Promise<void> {
    const { stream, subject } = this.names.orders;
    this.consuming = await receive<ToMachine>(
      jetstream(this.connection),
      stream,
      subject(this.reservation.machine),
      () => ({
        message: (order) => {
          this.hasOrders = true;
          if (order.type === 'stop') this.stop();
          else if (order.type === 'steer' || order.type === 'disrupt' || order.type === 'multiplayer')
            this.onOrder?.(order);
          else this.slot(order.type).resolve(order);
        },
        broken: () => this.leave('did not get all its orders from the broker'),
      }),
    );
  }

  /** Waits for the order of this type. Resolves to undefined if the run was stopped first. */
  next<Type extends 'prepare' | 'start'>(type: Type): Promise<OrderOfType<Type> | undefined> {
    return Promise.race([this.stopped, this.slot(type).promise as Promise<OrderOfType<Type>>]);
  }

  onLiveOrder(listener: (order: LiveOrder) => void): void {
    this.onOrder = listener;
  }

  send(message: FromWorker): void {
    if (message.type === 'artifact' && this.sender.bytes > MAX_HELD_BYTES / 2) return;
    // A machine that cuts its load short must not be taken to have finished it.
    if (message.type === 'finished' && this.reason) return;
    this.sender.send(message);
    this.sentAt = performance.now();
    if (this.sender.bytes > MAX_HELD_BYTES)
      this.leave('had more results than the broker would take, and stopped');
  }

  /** Waits until the broker has all results, for as long as there is a coordinator to read them. */
  async close(): Promise<void> {
    const { reason, hasOrders } = this;
    if (hasOrders)
      this.sender.send(reason ? { type: 'refused', message: reason, hint: undefined } : { type: 'done' });
    this.hasOrders = false;
    await this.sender.flushed();
    clearInterval(this.timer);
    this.signals.signal.removeEventListener('abort', this.onSignal);
    this.consuming?.stop();
    if (this.connection.isClosed()) return;
    this.heartbeat.unsubscribe();
    if (this.isOrphaned) await this.removeOrphanedStore();
  }

  private readonly onSignal = (): void => this.leave('was stopped by a signal');

  private slot(type: string): { promise: Promise<ToMachine>; resolve(order: ToMachine): void } {
    let slot = this.orders.get(type);
    if (!slot) {
      let resolve: (order: ToMachine) => void = () => undefined;
      const promise = new Promise<ToMachine>((settle) => (resolve = settle));
      slot = { promise, resolve };
      this.orders.set(type, slot);
    }
    return slot;
  }

  private checkHeartbeats(): void {
    if (performance.now() - this.lastMessageAt > LOST_MS && !this.isOrphaned) {
      this.isOrphaned = true;
      this.print(`No word from the coordinator for ${LOST_MS / 1000} s, so the load is stopped.`);
      this.disconnect();
    } else if (this.hasOrders && performance.now() - this.sentAt > HEARTBEAT_MS)
      this.send({ type: 'events', events: [] });
  }

  private leave(reason: string): void {
    this.reason ??= reason;
    this.stop();
  }

  private disconnect(): void {
    this.sender.close();
    this.stop();
  }

  /** Removes the store of a coordinator that was killed. If only this machine was cut off, the run still needs it. */
  private async removeOrphanedStore(): Promise<void> {
    const isGone = await this.connection.request(this.names.ping, '', { timeout: HEARTBEAT_MS }).then(
      () => false,
      (error: Error) => (error as { isNoResponders?(): boolean }).isNoResponders?.() === true,
    );
    if (isGone) await removeStore(this.connection, this.reservation.run);
  }
}

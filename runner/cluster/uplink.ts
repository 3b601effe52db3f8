// A machine's end of the line to the coordinator of one run.
import { jetstream, type ConsumerMessages } from '@nats-io/jetstream';
import type { NatsConnection, Subscription } from '@nats-io/transport-node';
import type { FromWorker, Steer } from '../core/messages.ts';
import { receive, Sender } from './line.ts';
import { LOST_MS, namesOf, type Hire, type ToMachine } from './names.ts';
import { removeStore } from './store.ts';

/** Results that the broker has not acknowledged. Beyond half of this, screenshots and traces are left out. */
const MAX_HELD_BYTES = 256e6;
const BEAT_MS = 1000;

type Order<Type> = Extract<ToMachine, { type: Type }>;

export class Uplink {
  readonly bucket: string;
  /** The load must end now. */
  readonly stopped: Promise<undefined>;
  private stop: () => void = () => undefined;
  private readonly names: ReturnType<typeof namesOf>;
  private readonly sender: Sender<FromWorker>;
  private readonly orders = new Map<
    string,
    { promise: Promise<ToMachine>; resolve(order: ToMachine): void }
  >();
  private steer: ((order: Steer) => void) | undefined;
  private readonly pulse: Subscription;
  private readonly timer: NodeJS.Timeout;
  private consuming: ConsumerMessages | undefined;
  private heardAt = performance.now();
  private sentAt = 0;
  /** Why this machine leaves of its own accord, if it does. */
  private reason: string | undefined;
  private isEngaged = false;
  private isOrphaned = false;

  constructor(
    private readonly connection: NatsConnection,
    private readonly hire: Hire,
    private readonly ends: { released: AbortSignal; signal: AbortSignal },
    private readonly print: (line: string) => void,
  ) {
    this.names = namesOf(hire.run);
    this.bucket = this.names.bucket;
    this.sender = new Sender(jetstream(connection), this.names.results.subject(hire.machine));
    this.stopped = new Promise((resolve) => (this.stop = () => resolve(undefined)));
    this.pulse = connection.subscribe(this.names.pulse, {
      callback: () => void (this.heardAt = performance.now()),
    });
    this.timer = setInterval(() => this.beat(), BEAT_MS / 2);
    ends.signal.addEventListener('abort', this.onSignal);
    ends.released.addEventListener('abort', () => this.hangUp());
  }

  async open(): Promise<void> {
    const { stream, subject } = this.names.orders;
    this.consuming = await receive<ToMachine>(
      jetstream(this.connection),
      stream,
      subject(this.hire.machine),
      () => ({
        message: (order) => {
          this.isEngaged = true;
          if (order.type === 'stop') this.stop();
          else if (order.type === 'steer') this.steer?.(order);
          else this.slot(order.type).resolve(order);
        },
        broken: () => this.leave('did not get all its orders from the broker'),
      }),
    );
  }

  /** Undefined if the run was stopped first. */
  next<Type extends 'prepare' | 'start'>(type: Type): Promise<Order<Type> | undefined> {
    return Promise.race([this.stopped, this.slot(type).promise as Promise<Order<Type>>]);
  }

  onSteer(listener: (order: Steer) => void): void {
    this.steer = listener;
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
    const { reason, isEngaged } = this;
    if (isEngaged)
      this.sender.send(reason ? { type: 'refused', message: reason, hint: undefined } : { type: 'done' });
    this.isEngaged = false;
    await this.sender.flushed();
    clearInterval(this.timer);
    this.ends.signal.removeEventListener('abort', this.onSignal);
    this.consuming?.stop();
    if (this.connection.isClosed()) return;
    this.pulse.unsubscribe();
    if (this.isOrphaned) await this.tidyUp();
  }

  private readonly onSignal = (): void => this.leave('was stopped by a signal');

  private slot(type: string): { promise: Promise<ToMachine>; resolve(order: ToMachine): void } {
    let slot = this.orders.get(type);
    if (!slot) {
      let resolve: (order: ToMachine) => void = () => undefined;
      const promise = new Promise<ToMachine>((settle) => (resolve = settle));
      this.orders.set(type, (slot = { promise, resolve }));
    }
    return slot;
  }

  private beat(): void {
    if (performance.now() - this.heardAt > LOST_MS && !this.isOrphaned) {
      this.isOrphaned = true;
      this.print(`No word from the coordinator for ${LOST_MS / 1000} s, so the load is stopped.`);
      this.hangUp();
    } else if (this.isEngaged && performance.now() - this.sentAt > BEAT_MS)
      this.send({ type: 'events', events: [] });
  }

  private leave(reason: string): void {
    this.reason ??= reason;
    this.stop();
  }

  private hangUp(): void {
    this.sender.close();
    this.stop();
  }

  /** A coordinator that was killed cannot. But if it was only we who were cut off, the run goes on and needs its store. */
  private async tidyUp(): Promise<void> {
    const isGone = await this.connection.request(this.names.roll, '', { timeout: BEAT_MS }).then(
      () => false,
      (error: Error) => (error as { isNoResponders?(): boolean }).isNoResponders?.() === true,
    );
    if (isGone) await removeStore(this.connection, this.hire.run);
  }
}

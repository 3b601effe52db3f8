// The coordinator's end of the connection to one machine. To the worker pool, the machine is one worker.
import { EventEmitter } from 'node:events';
import type { PoolLink } from '../coordinator/worker-pool.ts';
import type { Gauge, RunEvent } from '../core/events.ts';
import type { MachineInfo, MachineState } from '../core/machines.ts';
import type { FromWorker, ToWorker } from '../core/messages.ts';
import type { ChannelListener, ChannelSender } from './channel.ts';
import { LOST_MS, SILENT_MS, type ToMachine } from './messages.ts';

/** A machine's sources are numbered from this many times its own number. */
const SOURCES = 1000;

export class MachineLink implements PoolLink {
  readonly machine: string;
  private readonly emitter = new EventEmitter<{ message: [FromWorker] }>();
  private readonly closed: Promise<string>;
  private resolveClosed: (reason: string) => void = () => undefined;
  private state: MachineState = 'working';
  private lastMessageAt = performance.now();
  private originMs: number | undefined;
  /** The users and sessions that each source has open. If the machine is lost, they are closed from here. */
  private readonly levels = new Map<number, Record<Gauge, number>>();

  constructor(
    private readonly number: number,
    private readonly info: MachineInfo,
    private readonly orders: ChannelSender<ToMachine>,
    private readonly preparation: ToMachine,
  ) {
    this.machine = info.name;
    this.closed = new Promise((resolve) => (this.resolveClosed = resolve));
  }

  readonly listener: ChannelListener<FromWorker> = {
    onActivity: () => {
      this.lastMessageAt = performance.now();
      if (this.state === 'silent') this.setState('working');
    },
    message: (message) => this.onMachineMessage(message),
    broken: () => this.close('lost', 'sent results that the broker lost'),
  };

  send(message: ToWorker): void {
    if (this.isOver) return;
    if (message.type === 'prepare') {
      this.orders.send(this.preparation);
      return;
    }
    if (message.type !== 'start') {
      this.orders.send(message);
      return;
    }
    this.originMs = performance.now() + message.epochMs - Date.now();
    // A machine is told only the secrets that it has been given anyway, and not those of the coordinator's environment.
    const given = JSON.stringify([this.preparation, message.shared]);
    const secrets = message.secrets.filter((secret) => given.includes(JSON.stringify(secret).slice(1, -1)));
    this.orders.send({ ...message, secrets, epochMs: message.epochMs + this.info.clockOffsetMs });
  }

  onMessage(listener: (message: FromWorker) => void): void {
    this.emitter.on('message', listener);
  }

  onClose(listener: (reason: string) => void): void {
    void this.closed.then(listener);
  }

  kill(): void {
    this.close('lost', 'was given up');
  }

  /** Called a few times a second. `stalledMs` is how long this process stalled, which does not count as silence. */
  check(stalledMs: number): void {
    this.lastMessageAt = Math.min(performance.now(), this.lastMessageAt + stalledMs);
    const silentMs = performance.now() - this.lastMessageAt;
    if (silentMs > LOST_MS) this.close('lost', `was silent for ${LOST_MS / 1000} s`);
    else if (silentMs > SILENT_MS && this.state === 'working') this.setState('silent');
  }

  private get isOver(): boolean {
    return this.state === 'lost' || this.state === 'done';
  }

  private get second(): number {
    return Math.max(0, Math.floor((performance.now() - (this.originMs ?? Infinity)) / 1000));
  }

  private onMachineMessage(message: FromWorker): void {
    if (this.isOver) return;
    if (message.type === 'events') {
      this.report(message.events.map((event) => this.tagWithMachine(event)));
      return;
    }
    const isRefusal = message.type === 'refused';
    if (isRefusal && this.originMs !== undefined) {
      this.close('lost', message.message);
      return;
    }
    this.emitter.emit(
      'message',
      isRefusal ? { ...message, message: `machine ${this.machine}: ${message.message}` } : message,
    );
    if (message.type === 'done') this.close('done', 'ended');
  }

  /** Marks an event as this machine's, and gives its source a number that is unique in the run. */
  private tagWithMachine(event: RunEvent): RunEvent {
    event.machine = this.number;
    if ('source' in event && event.source !== undefined) event.source += this.number * SOURCES;
    if (event.type === 'lost') {
      event.message = `On ${this.machine}: ${event.message}`;
      this.levels.delete(event.source ?? -1);
    } else if (event.type === 'batch') {
      const levels = this.levels.get(event.source) ?? { users: 0, sessions: 0 };
      this.levels.set(event.source, levels);
      for (const gauge of ['users', 'sessions'] as const)
        for (const [, change] of event.gauges[gauge] ?? []) levels[gauge] += change;
    }
    return event;
  }

  private report(events: RunEvent[]): void {
    if (this.originMs !== undefined) this.emitter.emit('message', { type: 'events', events });
  }

  private setState(state: MachineState): void {
    this.state = state;
    this.report([{ type: 'machine', second: this.second, machine: this.number, state }]);
  }

  private close(state: 'lost' | 'done', reason: string): void {
    if (this.isOver) return;
    // Its slice is never given to another machine: that would repeat its writes and its rows.
    if (state === 'lost') this.orders.send({ type: 'stop' });
    const held = [...this.levels].filter(([, { users, sessions }]) => users + sessions > 0);
    this.report(
      held.map(([source, { users, sessions }]) => ({
        type: 'batch',
        source,
        second: this.second,
        counts: [],
        timings: [],
        gauges: { users: [[0, -users]], sessions: [[0, -sessions]] },
        failures: [],
      })),
    );
    this.setState(state);
    this.resolveClosed(reason);
  }
}

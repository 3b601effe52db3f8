// A proxy on loopback for the connections of browsers and light users. Chromium's own emulation neither delays a
// WebSocket nor breaks an open connection. It runs in a thread, so that a busy worker adds nothing to a page's times.
import { Worker } from 'node:worker_threads';
import type { Network, Plan } from '../../core/plan.ts';
import {
  FAILURE_SLOTS,
  FAILURES,
  slotOf,
  type FromProxy,
  type PortSetup,
  type ToProxy,
} from './proxy-messages.ts';

/** Whether anything may have to slow or break its pages' connections. Otherwise they connect directly. */
export function needsProxy({ scenarios, disruptions = [], isSteerable }: Plan): boolean {
  const breaks = disruptions.some(({ kind }) => kind === 'disconnect' || kind === 'offline');
  return (
    breaks || isSteerable === true || scenarios.some(({ network, kind }) => network && kind !== 'protocol')
  );
}

/** One user's port. It speaks SOCKS 5, or passes all on to an `upstream`. */
export class ProxyPort {
  isOffline = false;

  constructor(
    readonly port: number,
    private readonly id: number,
    private readonly failures: Int32Array,
    private readonly send: (order: ToProxy) => void,
  ) {}

  /** Call it before the first connection. */
  slowTo(network: Network | null): void {
    this.send({ type: 'slow', id: this.id, network });
  }

  disconnect(): void {
    this.send({ type: 'disconnect', id: this.id });
  }

  /** It refuses new connections, and leaves the open ones to `disconnect`. */
  setOffline(isOffline: boolean): void {
    this.isOffline = isOffline;
    this.send({ type: 'offline', id: this.id, isOffline });
  }

  /** Chromium's name for why the last connection for that URL could not be made. */
  failureOf(address: string | undefined): string {
    const url = URL.parse(address ?? '');
    return `ERR_${FAILURES[url ? Atomics.load(this.failures, slotOf(url)) : 0]?.[1]}`;
  }

  close(): void {
    this.send({ type: 'close', id: this.id });
  }
}

export class NetworkProxy {
  private readonly thread = new Worker(new URL('./proxy-thread.js', import.meta.url), {
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 6 },
  });
  private readonly opening = new Map<number, (answer: FromProxy) => void>();
  private readonly ports = new Map<number, ProxyPort>();
  private lastId = 0;

  /** `lost` is told if the generator's own network has failed. */
  constructor(lost: (message: string) => void) {
    this.thread.on('error', (error) => lost(`busload's proxy has failed: ${error.message}`));
    this.thread.on('message', (message: FromProxy) => {
      if (message.type === 'shortage') lost(message.message);
      else this.opening.get(message.id)?.(message);
    });
  }

  async open(setup: PortSetup): Promise<ProxyPort> {
    const id = ++this.lastId;
    const failures = new Int32Array(new SharedArrayBuffer(4 * FAILURE_SLOTS));
    this.thread.postMessage({ type: 'open', id, failures, ...setup } satisfies ToProxy);
    const answer = await new Promise<FromProxy>((resolve) => this.opening.set(id, resolve));
    this.opening.delete(id);
    if (answer.type !== 'opened') throw new Error(answer.message);
    const port = new ProxyPort(answer.port, id, failures, (order) => {
      if (order.type === 'close' && this.ports.get(answer.port) === port) this.ports.delete(answer.port);
      this.thread.postMessage(order);
    });
    this.ports.set(answer.port, port);
    return port;
  }

  portAt(port: number): ProxyPort | undefined {
    return this.ports.get(port);
  }

  async close(): Promise<void> {
    await this.thread.terminate();
  }
}

// A proxy on loopback for the connections of browsers and light users. Chromium's own emulation neither delays a
// WebSocket nor breaks an open connection. It runs in a thread, so that a busy worker adds nothing to a page's times.
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { Network, Plan } from '../../core/plan.ts';
import { targetOf, type FromProxy, type PortSetup, type Refusal, type ToProxy } from './proxy-messages.ts';

/** Node's codes for a connection that could not be made, and Chromium's names for them. */
const ERROR_NAMES = new Map<string | undefined, string>([
  ['ECONNREFUSED', 'CONNECTION_REFUSED'],
  ['ENOTFOUND', 'NAME_NOT_RESOLVED'],
  ['EAI_AGAIN', 'NAME_NOT_RESOLVED'],
  ['ETIMEDOUT', 'CONNECTION_TIMED_OUT'],
  ['ECONNRESET', 'CONNECTION_RESET'],
  ['EHOSTUNREACH', 'ADDRESS_UNREACHABLE'],
  ['ENETUNREACH', 'ADDRESS_UNREACHABLE'],
  ['ENETDOWN', 'INTERNET_DISCONNECTED'],
]);

/** A port keeps the latest refusals of this many targets. */
const MAX_REFUSALS = 1000;

/** Whether anything may have to slow or break its pages' connections. Otherwise they connect directly. */
export function needsProxy({ scenarios, disruptions = [], isSteerable, hosts }: Plan): boolean {
  // Chromium cannot block one port of a host that is allowed, nor one host of an allowed domain.
  if (hosts.allow && hosts.replaced) return true;
  const breaks = disruptions.some(({ kind }) => kind === 'disconnect' || kind === 'offline');
  return (
    breaks || isSteerable === true || scenarios.some(({ network, kind }) => network && kind !== 'protocol')
  );
}

/** One user's port. It speaks SOCKS 5, or passes all on to an `upstream`. */
export class ProxyPort {
  isOffline = false;
  private readonly refusals = new Map<string, string | undefined>();

  constructor(
    readonly port: number,
    readonly id: number,
    private readonly readRefusals: () => void,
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
    this.readRefusals();
    const code = url ? this.refusals.get(targetOf(url)) : undefined;
    return `ERR_${ERROR_NAMES.get(code) ?? 'CONNECTION_FAILED'}`;
  }

  noteRefusal({ target, code }: Refusal): void {
    const { refusals } = this;
    refusals.delete(target);
    refusals.set(target, code);
    const [oldest = target] = refusals.keys();
    if (refusals.size > MAX_REFUSALS) refusals.delete(oldest);
  }

  close(): void {
    this.send({ type: 'close', id: this.id });
  }
}

export class NetworkProxy {
  private readonly refusals = new MessageChannel();
  private readonly thread = new Worker(new URL('./proxy-thread.js', import.meta.url), {
    execArgv: [],
    workerData: this.refusals.port2,
    transferList: [this.refusals.port2],
    resourceLimits: { maxYoungGenerationSizeMb: 6 },
  });
  private readonly opening = new Map<number, (answer: FromProxy) => void>();
  private readonly ports = new Map<number, ProxyPort>();
  private lastId = 0;

  /** `lost` is told if the generator's own network has failed. */
  constructor(lost: (message: string) => void) {
    this.refusals.port1.on('message', (refusal: Refusal) => this.noteRefusal(refusal));
    this.thread.on('error', (error) => lost(`busload's proxy has failed: ${error.message}`));
    this.thread.on('message', (message: FromProxy) => {
      if (message.type === 'shortage') lost(message.message);
      else this.opening.get(message.id)?.(message);
    });
  }

  async open(setup: PortSetup): Promise<ProxyPort> {
    const id = ++this.lastId;
    this.thread.postMessage({ type: 'open', id, ...setup } satisfies ToProxy);
    const answer = await new Promise<FromProxy>((resolve) => this.opening.set(id, resolve));
    this.opening.delete(id);
    if (answer.type !== 'opened') throw new Error(answer.message);
    const port = new ProxyPort(answer.port, id, this.readRefusals, (order) => {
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
    this.refusals.port1.close();
    await this.thread.terminate();
  }

  /** The browser's word of a refusal may be read before the event loop has come to the proxy's. */
  private readonly readRefusals = (): void => {
    const { port1 } = this.refusals;
    for (let next = receiveMessageOnPort(port1); next; next = receiveMessageOnPort(port1))
      this.noteRefusal(next.message as Refusal);
  };

  private noteRefusal(refusal: Refusal): void {
    [...this.ports.values()].find(({ id }) => id === refusal.id)?.noteRefusal(refusal);
  }
}

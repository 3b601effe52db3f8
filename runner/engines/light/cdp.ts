// A connection to Lightpanda over the Chrome DevTools Protocol.
import { once } from 'node:events';
import WebSocket from 'ws';
import type { Cdp } from '../pages/cdp-events.ts';

interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

export const CLOSED = 'Target page, context or browser has been closed';

export class CdpConnection implements Cdp {
  /** The page that commands go to, once there is one. */
  sessionId: string | undefined;
  onEvent: ((method: string, params: unknown) => void) | undefined;
  private readonly pending = new Map<
    number,
    { resolve(result: unknown): void; reject(error: Error): void }
  >();
  private lastId = 0;
  private isClosing = false;

  private constructor(
    private readonly socket: WebSocket,
    onLost: () => void,
  ) {
    socket.on('message', (data: Buffer) => this.receive(JSON.parse(data.toString()) as Message));
    socket.on('error', () => socket.terminate());
    socket.on('close', () => {
      if (!this.isClosing) onLost();
      for (const command of this.pending.values()) command.reject(new Error(CLOSED));
      this.pending.clear();
    });
  }

  /** `onLost` is called if the other end closes it, before the open commands are rejected. */
  static async open(socketPath: string, onLost: () => void): Promise<CdpConnection> {
    const socket = new WebSocket(`ws+unix:${socketPath}:/`, {
      perMessageDeflate: false,
      skipUTF8Validation: true,
      // Nothing stands between the two ends, so masking a message would only cost CPU.
      generateMask: (mask) => mask.fill(0),
    });
    await once(socket, 'open');
    return new CdpConnection(socket, onLost);
  }

  send<Result = unknown>(method: string, params: object = {}): Promise<Result> {
    if (this.socket.readyState !== WebSocket.OPEN) return Promise.reject(new Error(CLOSED));
    const id = ++this.lastId;
    this.socket.send(JSON.stringify({ id, method, params, sessionId: this.sessionId }));
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }));
  }

  close(): void {
    this.isClosing = true;
    this.socket.terminate();
  }

  private receive({ id = 0, method, params, result, error }: Message): void {
    const command = this.pending.get(id);
    this.pending.delete(id);
    if (method !== undefined) this.onEvent?.(method, params);
    else if (error) command?.reject(new Error(error.message));
    else command?.resolve(result);
  }
}

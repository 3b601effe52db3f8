// One visit's HTTP connections to one origin. It takes the place of node:http's Agent, which serves many origins and
// copies its options for each request: with it, a Socket.IO visit takes about 7% more CPU.
import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';

/** A browser's limit for HTTP/1.1. */
const MAX_SOCKETS = 6;

/** node:http reads `keepAlive`, `protocol` and `defaultPort`, calls `addRequest`, and emits `free` on a socket that is done. */
export class ConnectionPool {
  readonly keepAlive = true;
  readonly protocol: string;
  readonly defaultPort: number;
  private readonly open = new Set<Socket>();
  private readonly idle: Socket[] = [];
  private readonly waiting: ClientRequest[] = [];

  constructor(
    { protocol }: URL,
    private readonly dial: () => Socket,
  ) {
    this.protocol = protocol;
    this.defaultPort = protocol === 'https:' ? 443 : 80;
  }

  addRequest(request: ClientRequest): void {
    this.waiting.push(request);
    this.serve();
  }

  /** Requests that still wait for a connection are not sent. */
  destroy(): void {
    this.waiting.length = 0;
    for (const socket of this.open) socket.destroy();
  }

  private serve(): void {
    while (this.waiting.length > 0 && (this.idle.length > 0 || this.open.size < MAX_SOCKETS)) {
      const idle = this.idle.pop();
      if (idle?.writable !== false) this.waiting.shift()?.onSocket(idle ?? this.connect());
    }
  }

  private connect(): Socket {
    const socket = this.dial();
    this.open.add(socket);
    socket.on('free', () => {
      this.idle.push(socket);
      this.serve();
    });
    socket.on('close', () => {
      this.open.delete(socket);
      this.serve();
    });
    // A request hears of its own socket's errors. Those of an idle socket only close it.
    socket.on('error', () => undefined);
    return socket;
  }
}

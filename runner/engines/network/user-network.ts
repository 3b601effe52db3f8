// One user's way to the app: it may be slow, break, or be gone for a while.
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import type { Network as Conditions } from '../../core/plan.ts';
import { watch, type SocketReader } from './network.ts';
import { SlowLine, SlowSocket } from './slow-socket.ts';

function errorOf(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

export class UserNetwork {
  isOffline = false;
  private sockets: Socket[] | undefined;
  private readonly line: SlowLine | undefined;

  constructor(conditions: Conditions | null) {
    this.line = conditions ? new SlowLine(conditions) : undefined;
  }

  /** `dial` makes the real socket, and is given the reader if that may bypass the socket's stream. */
  open(dial: (reader: SocketReader | undefined) => Socket, reader?: SocketReader): Socket {
    if (this.isOffline) {
      const dead = new Duplex({ read() {}, write() {} }) as Socket;
      setImmediate(() => dead.destroy(errorOf('ENETDOWN', 'the user is offline')));
      return reader ? watch(dead, reader) : dead;
    }
    const socket = this.line ? slowed(dial(undefined), this.line, reader) : dial(reader);
    this.sockets = this.sockets ? [...this.sockets.filter(({ destroyed }) => !destroyed), socket] : [socket];
    return socket;
  }

  /** Both ends find every connection broken at once. */
  disconnect(): void {
    const { sockets = [] } = this;
    this.sockets = undefined;
    for (const socket of sockets) socket.destroy(errorOf('ECONNRESET', 'the connection was broken'));
  }
}

function slowed(real: Socket, line: SlowLine, reader: SocketReader | undefined): Socket {
  const socket = new SlowSocket(real, line) as unknown as Socket;
  if (!reader) return socket;
  socket.on('data', (data: Buffer) => reader.read(data, data.length));
  return watch(socket, reader);
}

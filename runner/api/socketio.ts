// The `socketio` that a protocol journey is given.
import type { Pattern, WaitOptions } from './messages.ts';
import type { Unchecked } from './unchecked.ts';

/** All but `timeout` mean what they do to Socket.IO's own client. */
export interface SocketIoOptions extends WaitOptions {
  /** By default `/socket.io/`. */
  path?: string;
  auth?: Record<string, unknown>;
  query?: Record<string, string>;
  /** By default it polls, and then upgrades to a WebSocket. */
  transports?: ('polling' | 'websocket')[];
}

/** One namespace of a connection. */
export interface SocketIoSocket {
  /** The id that the server gave it. */
  readonly id: string;
  /** Emits an event, and resolves to the first argument of its acknowledgement. A refusal rejects with a `RefusalError`. */
  call<Result = Unchecked>(event: string, ...args: unknown[]): Promise<Result>;
  /** Like `call`, but resolves to all the arguments, as a server that answers `ack(null, result)` needs. */
  callAll<Results = Unchecked[]>(event: string, ...args: unknown[]): Promise<Results>;
  /** Emits an event that asks for no acknowledgement. It is no call. */
  emit(event: string, ...args: unknown[]): void;
  /** Takes the oldest such event whose first argument matches, now or as soon as one comes, and gives that argument. */
  receive<Payload = Unchecked>(event: string, pattern?: Pattern, options?: WaitOptions): Promise<Payload>;
  /** Leaves the namespace, once its calls have been answered. */
  close(): void;
}

export interface SocketIo {
  /** Joins a namespace, by default `/`. It may be a whole URL. The socket is closed when the visit ends. */
  connect(namespace?: string, options?: SocketIoOptions): Promise<SocketIoSocket>;
}

// The `websocket` that a protocol journey is given.
import type { Pattern, WaitOptions } from './messages.ts';
import type { Unchecked } from './unchecked.ts';

export interface SocketOptions extends WaitOptions {
  /** Subprotocols to offer, as in the second argument of a browser's `new WebSocket()`. */
  protocols?: string[];
  /** Opens it again after a disruption, for an app whose page does. Like a browser's, by default it stays closed. */
  reconnect?: boolean;
}

export interface SocketCallOptions extends WaitOptions {
  /**
   * Which message is the reply. By default it is the one that repeats the message's id, or else the next one that is
   * no heartbeat and no known push. A refusal is a reply in any case.
   */
  reply?: Pattern;
  /** Its name in the results, in place of the message's type. */
  name?: string;
}

/** Text and bytes are sent as they are, and all else as JSON. JSON and MessagePack are parsed as they are received. */
export interface SocketConnection {
  /** Sends a message that expects no reply. It is no call. */
  send(message: unknown): void;
  /** Sends a message, and resolves to its reply. A refusal rejects with a `RefusalError`. */
  call<Reply = Unchecked>(message: unknown, options?: SocketCallOptions): Promise<Reply>;
  /** Takes the oldest message that matches and that nothing has taken yet, now or as soon as one comes. */
  receive<Message = Unchecked>(pattern?: Pattern, options?: WaitOptions): Promise<Message>;
  close(): void;
}

export interface WebSockets {
  /** `url` is relative to the app's, and may be `ws:` or `http:`. The socket is closed when the visit ends. */
  connect(url: string, options?: SocketOptions): Promise<SocketConnection>;
}

// The seam between the protocol engine, which owns the network, and a protocol's client, which a journey calls.
// A client is added with one line in engines/protocol/clients.ts.
import type { ProtocolOptions } from '../../api/protocol.ts';
import type { Meter } from '../../core/meter.ts';
import type { Plan } from '../../core/plan.ts';
import type { PendingCount } from './client-helpers.ts';
import type { RawRequest, RawResponse } from './raw-http.ts';

/** Carries the messages of one connection, whatever its transport. */
export interface ClientSocket {
  /** When connecting began, in ms since the epoch. */
  readonly dialledAt: number;
  /** Allowed only after the listener's `opened`. */
  send(text: string): void;
  /** The listener is called no more. Returns a promise if the socket takes a moment to close. */
  close(): Promise<void> | undefined;
}

export interface ClientWebSocket extends ClientSocket {
  sendBytes(bytes: Uint8Array): void;
}

/** What a WebSocket's handshake offers. */
export interface SocketOffer {
  compression: boolean;
  protocols?: readonly string[];
}

export interface SocketListener {
  opened(): void;
  received(text: string, bytes: number): void;
  /** Without this, binary messages are dropped. The listener may keep `data`. */
  receivedBytes?(data: Buffer): void;
  /** The socket could not be opened, or has been lost. */
  closed(cause: Error): void;
}

export interface Cancellable {
  cancel(): void;
}

/** What a journey may say of one request. */
export interface MeasureOptions {
  name?: string;
  /** Statuses from 400 up that are no errors. */
  expected?: number[];
  timeoutMs?: number;
  /** The caller tells the journey of a failure that only the response's body shows. */
  readsBody?: boolean;
}

/** What all visits of one scenario to one app share. */
export interface ClientSettings {
  app: URL;
  /** The journey's own options. */
  options: ProtocolOptions;
  /** The run's `--timeout`. */
  timeoutMs: number;
  websocket: Plan['websocket'];
}

/** One visit, as its clients see it. Sockets and requests carry the visit's address, headers and cookies. */
export interface ClientHost {
  readonly settings: ClientSettings;
  readonly meter: Meter;
  /** A client adds each call here until it ends, so that the visit waits for those that the journey did not await. */
  readonly pending: PendingCount;
  readonly isOver: boolean;
  /** A message that expects no reply has been sent. A visit whose journey is over stays a moment for its refusal. */
  lingerUntil: number;
  /** False if the config's `hosts` blocks the URL. */
  mayReach(url: URL): boolean;
  /** `url` is http or https. */
  openWebSocket(url: URL, offer: SocketOffer, listener: SocketListener): ClientWebSocket;
  /** Sends a request that is measured as a call. Rejects if no whole response comes in time. */
  request(request: RawRequest, options?: MeasureOptions): Promise<RawResponse>;
  /** Sends a request that is not measured and has no timeout, such as a long poll. `done` is called at most once. */
  requestUnmeasured(request: RawRequest, done: (outcome: RawResponse | Error) => void): Cancellable;
  /** True if the generator ran out of files or ports. The visit is then interrupted, so that the app is not blamed. */
  isShortage(error: Error): boolean;
  /** Fails the visit for something that the journey need not be awaiting. */
  fail(error: Error): void;
  /** Adds a warning to the run, once for each text. */
  warn(message: string): void;
}

/** One visit's client. The journey is given this same object. */
export interface Client {
  /** Who is signed in. What a journey's `login` leaves here is put back for the user's later visits. */
  signedIn?: unknown;
  /** True once `signedIn` is no good for a later visit, which must then run `login` again. */
  readonly hasLostSignIn?: boolean;
  /** Called when the journey has returned and its calls have ended. A rejection fails the visit. */
  drain?(): Promise<void> | undefined;
  /** The user's network has come back. */
  online?(): void;
  /** Passes to `meter.value` what the client holds of the app's and has not passed yet. */
  reportValues?(): void;
  /** Returns a promise if its connections take a moment to close. */
  close(): Promise<void> | undefined;
}

/** Makes the clients of one scenario. */
export interface ClientFactory {
  /** Whether it found a sign-in in the local storage that it was given. */
  readonly usesLocalStorage?: boolean;
  /** Called for every visit, so the client must connect only when it is first used. */
  create(host: ClientHost): Client;
}

export interface ClientType {
  /** The client's name among a journey's tools. */
  tool: string;
  /** `localStorage` is the app's part of the scenario's `storageState`. Throws if an option is wrong. */
  prepare(settings: ClientSettings, localStorage: { name: string; value: string }[]): ClientFactory;
}

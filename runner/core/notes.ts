// What a visit reports to its trail, to `busload try` and to the recorder. Internal.
// Notes are raw: they may hold secrets, and are never stored as they are.
import type { VisitRecord } from './evidence.ts';
import type { GroupSeat } from './multiplayer.ts';
import type { Pause } from './plan.ts';

/** Times are ms since the epoch. */
interface Timed {
  from: number;
  to: number;
}

interface CallNote extends Timed {
  /** The noun of its kind, such as `method` or `http`. */
  noun: string;
  name: string;
  step: string | undefined;
  failed: boolean;
  /** The status, the error's code, or else the outcome. */
  code: string;
  cached?: boolean;
  /** Whether it went to one of the app's own hosts. */
  isOwn?: boolean;
}

/** One of the journey's seeded choices. */
export interface Draw {
  at: number;
  /** `file:line`. */
  location: string;
  call: 'int' | 'float' | 'pick' | 'chance' | 'text';
  /** The arguments, or for `pick` the list. */
  given: unknown[];
  value: unknown;
}

/** One request of an exchange: its first, or one that a redirect led to. */
export interface ExchangeLeg {
  at: number;
  /** The request's `Cookie` header. */
  cookie?: string;
  status?: number;
  /** The response's headers, with names in lower case. Repeats of a header are on lines of their own. */
  headers?: Record<string, string>;
}

/** A request in full, with the redirects that it led to. */
export interface RecordedExchange extends Timed {
  method: string;
  url: string;
  /** Chromium's resource type, such as `Document`, `Script` or `XHR`. */
  type: string;
  headers: Record<string, string>;
  body?: string;
  /** It had a body that is not text, or is very long. */
  isBodyLost: boolean;
  /** The URLs that it was redirected to, in order. */
  hops: string[];
  /** One for `url`, and one for each of `hops`. Only a browser's exchange has them. */
  legs?: ExchangeLeg[];
  status?: number;
  cached: boolean;
  /** Its response had not ended when the visit did. */
  isOpen?: boolean;
  /** The response's body. Kept only for documents, short scripts, and what scripts asked for. */
  response?: string;
  /** The server-sent events that it brought. */
  events?: { at: number; name: string; data: string }[];
}

/** A WebSocket that the server accepted. */
export interface RecordedSocket {
  url: string;
  /** When its handshake was sent, and when that was answered. */
  at: number;
  acceptedAt: number;
  closedAt?: number;
  /** The subprotocols that it offered. */
  protocols: string[];
  cookie?: string;
}

export type Note =
  | { kind: 'begin'; at: number; scenario: string; row: Record<string, string>; group?: GroupSeat }
  | (Timed & { kind: 'step'; name: string; failed: boolean; response: number | null })
  /** `pause` is what `think()` was asked for; typing and watching have none. `askedMs` is its planned length. */
  | (Timed & { kind: 'think'; pause?: Pause; askedMs?: number })
  /** A wait for other people. */
  | (Timed & { kind: 'wait'; name: string; failed: boolean })
  | (CallNote & { kind: 'call' })
  /** One message of a protocol that has a `MessageFormat`, without its framing. A browser's has its connection's `url`, and `openedAt` tells connections to one URL apart. */
  | {
      kind: 'message';
      protocol: string;
      at: number;
      direction: 'sent' | 'received';
      text: string;
      url?: string;
      openedAt?: number;
    }
  | { kind: 'console'; at: number; text: string }
  | { kind: 'end'; at: number; record: VisitRecord }
  // The rest are made only under `busload try` and while recording.
  /** The journey's `login`, or its body, begins. */
  | { kind: 'part'; at: number; name: string }
  | (Draw & { kind: 'draw' })
  | { kind: 'exchange'; exchange: RecordedExchange }
  | { kind: 'socket'; socket: RecordedSocket }
  /** The page sent a message that no replay can send, such as a binary one. */
  | { kind: 'unreplayable'; url: string }
  /** The body that a protocol user's request got. */
  | { kind: 'reply'; name: string; text: string }
  /** The journey called `audit.saved`. */
  | { kind: 'saved' }
  /** The journey sent a delivery, or waited for one. */
  | { kind: 'delivery' }
  /** What a password field held after an input. */
  | { kind: 'password'; text: string };

// Journeys for protocol users, who have no browser.
import { DEFINITION, type Journey, type VisitTools } from './journey.ts';
import type { Ddp } from './ddp.ts';
import type { Http } from './http.ts';

export interface ProtocolTools extends VisitTools {
  ddp: Ddp;
  http: Http;
  person: {
    /** With the probability given (by default always), ends the visit here as abandoned. */
    leave(probability?: number): Promise<void>;
  };
}

export type ProtocolBody = (tools: ProtocolTools) => unknown;

const TRANSPORTS = ['websocket', 'sockjs', 'xhr'] as const;

export interface ProtocolOptions {
  /**
   * `websocket`, the default, is the raw `/websocket`. `sockjs` does as Meteor's client: it asks `/sockjs/info`, then
   * takes a WebSocket, or polls if it cannot have one. `xhr` always polls.
   */
  transport?: (typeof TRANSPORTS)[number];
  /** The DDP server, if it is not at the app's URL. It may be relative to that. */
  url?: string;
  /** `false` does not offer to compress WebSocket messages, which browsers do offer. */
  compression?: boolean;
  /** `false` counts published documents but does not keep them, which saves memory. A list keeps those collections. */
  documents?: boolean | string[];
  /** Sent with every request and WebSocket handshake. */
  headers?: Record<string, string>;
  /** `false` fails the visit when its connection is lost. */
  reconnect?: boolean;
  /** Runs before a user's first visit. The user's later visits start with its cookies, and sign in by its token. */
  login?: ProtocolBody;
}

/** Internal. */
export interface ProtocolDefinition extends ProtocolOptions {
  kind: 'protocol';
  name: string;
  body: ProtocolBody;
}

const OPTION_TYPES: Record<keyof ProtocolOptions, string> = {
  transport: 'string',
  url: 'string',
  compression: 'boolean',
  documents: 'boolean or list',
  headers: 'object',
  reconnect: 'boolean',
  login: 'function',
};

function checkOptions(options: ProtocolOptions): void {
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(OPTION_TYPES, key)) {
      throw new TypeError(
        `ddpJourney() has no option "${key}"; it has ${Object.keys(OPTION_TYPES).join(', ')}`,
      );
    }
    const type = OPTION_TYPES[key as keyof ProtocolOptions];
    if (value !== undefined && !type.includes(Array.isArray(value) ? 'list' : typeof value)) {
      throw new TypeError(`ddpJourney(): "${key}" must be of type ${type}`);
    }
  }
  if (options.transport !== undefined && !TRANSPORTS.includes(options.transport)) {
    throw new TypeError(
      `ddpJourney() has no transport "${options.transport}"; it has ${TRANSPORTS.join(', ')}`,
    );
  }
}

/** Defines what one visitor does, in DDP and HTTP, with no browser. Make it the file's default export. */
export function ddpJourney(name: string, body: ProtocolBody, options: ProtocolOptions = {}): Journey {
  if (typeof name !== 'string' || name.trim() === '' || typeof body !== 'function') {
    throw new TypeError(
      "ddpJourney() takes a name and a function: ddpJourney('subscriber', async ({ ddp }) => { … })",
    );
  }
  checkOptions(options);
  const definition: ProtocolDefinition = { ...options, kind: 'protocol', name, body };
  return Object.assign({ name }, { [DEFINITION]: definition });
}

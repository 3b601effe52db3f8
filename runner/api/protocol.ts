// Journeys for protocol users, who have no browser.
import { DEFINITION, type Journey, type VisitTools } from './journey.ts';
import type { Ddp } from './ddp.ts';
import type { GraphQl } from './graphql.ts';
import type { Http } from './http.ts';
import { checkGroupSize, type LobbyOptions } from './multiplayer.ts';
import type { SocketIo } from './socketio.ts';
import type { WebSockets } from './websocket.ts';

export interface ProtocolTools extends VisitTools {
  ddp: Ddp;
  graphql: GraphQl;
  http: Http;
  socketio: SocketIo;
  websocket: WebSockets;
  person: {
    /** With the probability given (by default always), ends the visit here as abandoned. */
    leave(probability?: number): Promise<void>;
    /** Runs `wait`, which waits in the app's lobby, and gives its value. That time is `group.wait`, and in no step. */
    waitForOthers<Value>(wait: () => Promise<Value>, options?: LobbyOptions): Promise<Value>;
  };
}

export type ProtocolBody = (tools: ProtocolTools) => unknown;

const TRANSPORTS = ['websocket', 'sockjs', 'xhr'] as const;

export interface ProtocolOptions {
  /**
   * For DDP. `websocket`, the default, is the raw `/websocket`. `sockjs` does as Meteor's client: it asks `/sockjs/info`, then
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
  /** `false` fails the visit when its DDP connection is lost. */
  reconnect?: boolean;
  /** Runs before a user's first visit. The user's later visits start with its cookies, and sign in by its token. */
  login?: ProtocolBody;
  /** How many visits make the journey together. */
  group?: number;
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
  group: 'number',
};

function checkOptions(owner: string, options: ProtocolOptions): void {
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(OPTION_TYPES, key)) {
      throw new TypeError(
        `${owner}() has no option "${key}"; it has ${Object.keys(OPTION_TYPES).join(', ')}`,
      );
    }
    const type = OPTION_TYPES[key as keyof ProtocolOptions];
    if (value !== undefined && !type.includes(Array.isArray(value) ? 'list' : typeof value)) {
      throw new TypeError(`${owner}(): "${key}" must be of type ${type}`);
    }
  }
  checkGroupSize(owner, options.group);
  if (options.transport !== undefined && !TRANSPORTS.includes(options.transport)) {
    throw new TypeError(
      `${owner}() has no transport "${options.transport}"; it has ${TRANSPORTS.join(', ')}`,
    );
  }
}

function define(owner: string, name: string, body: ProtocolBody, options: ProtocolOptions): Journey {
  if (typeof name !== 'string' || name.trim() === '' || typeof body !== 'function')
    throw new TypeError(
      `${owner}() takes a name and a function: ${owner}('visitor', async ({ http }) => { … })`,
    );
  checkOptions(owner, options);
  const definition: ProtocolDefinition = { ...options, kind: 'protocol', name, body };
  return Object.assign({ name }, { [DEFINITION]: definition });
}

/** Defines what one visitor says to the app's server, with no browser. Make it the file's default export. */
export function protocolJourney(name: string, body: ProtocolBody, options: ProtocolOptions = {}): Journey {
  return define('protocolJourney', name, body, options);
}

/** `protocolJourney`, under the name that Meteor's users know. */
export function ddpJourney(name: string, body: ProtocolBody, options: ProtocolOptions = {}): Journey {
  return define('ddpJourney', name, body, options);
}

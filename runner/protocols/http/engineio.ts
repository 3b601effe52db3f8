// The URLs of Engine.IO, which carries Socket.IO's messages by polling, over a WebSocket, or first one and then the other.

export interface EngineIoUrl {
  /** The host and path, which all URLs of a session share. */
  endpoint: string;
  version: number;
  /** The session's id. The URL that opens a session has none. */
  sid: string | undefined;
}

/** Separates the packets in a poll's body, from version 4 on. */
export const PACKET_SEPARATOR = '\x1e';
/** What a client sends on its WebSocket to say that it polls no more. */
export const UPGRADE_PACKET = '5';
export const CLOSE_PACKET = '1';

export function engineIoUrl(url: string): EngineIoUrl | undefined {
  const version = /[?&]EIO=(\d)/.exec(url)?.[1];
  if (version === undefined || !/[?&]transport=/.test(url)) return undefined;
  return {
    endpoint: url.slice(url.indexOf('//') + 2, url.indexOf('?')),
    version: Number(version),
    sid: /[?&]sid=([^&#]+)/.exec(url)?.[1],
  };
}

/** Whether the body of a client's POST only says that it closes the session. */
export function isClosingBody(body: string | undefined): boolean {
  return body === CLOSE_PACKET || body === `1:${CLOSE_PACKET}`;
}

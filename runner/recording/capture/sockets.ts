// Decides when a replay closes each socket.
import {
  SKEW_MS,
  type CapturedClose,
  type CapturedRequest,
  type CapturedSocket,
  type RecorderEvent,
} from './types.ts';

/** A page goes on for about this long after the next page has been answered. */
const UNLOAD_MS = 100;

export function closeOf(socket: CapturedSocket, at: number): CapturedClose {
  return {
    kind: 'close',
    protocol: socket.protocol,
    key: `close ${socket.protocol}`,
    at,
    doneAt: at,
    socket,
  };
}

function travelsOn(event: RecorderEvent, socket: CapturedSocket): boolean {
  const own = 'socket' in event ? event.socket : event;
  return event !== socket && (own === socket || (own.kind === 'open' && own.within === socket));
}

/**
 * A socket ends with its page, whether or not the browser says so. A replay closes it just before it asks for the next
 * page, and at the end of its login, which is at `bodyAt`.
 */
export function withCloses(
  events: RecorderEvent[],
  requests: CapturedRequest[],
  bodyAt: number,
): RecorderEvent[] {
  const pages = requests.filter(({ isDocument }) => isDocument);
  const closes = events.flatMap((socket) => {
    if (socket.kind !== 'open') return [];
    const own = events.filter((event) => 'socket' in event && event.socket === socket);
    const messages = events.filter((event) => event.kind !== 'close' && travelsOn(event, socket));
    // A document that the socket outlived was a frame's.
    const next = pages.find(
      (page) => page.at > socket.at && messages.every(({ at }) => at < page.doneAt + UNLOAD_MS),
    );
    const reportedAt = own.find(({ kind }) => kind === 'close')?.at;
    // A subscription ends with its socket.
    if (socket.within) return reportedAt === undefined ? [] : closeOf(socket, reportedAt);
    const leftAt = next ? next.at - SKEW_MS / 10 : Infinity;
    const loginEndsAt = socket.at < bodyAt ? bodyAt - SKEW_MS / 10 : Infinity;
    const lastUsedAt = Math.max(socket.at, ...messages.map(({ at }) => at));
    const at = Math.max(Math.min(reportedAt ?? Infinity, leftAt, loginEndsAt), lastUsedAt + SKEW_MS / 100);
    return at === Infinity ? [] : closeOf(socket, at);
  });
  return [...events.filter(({ kind }) => kind !== 'close'), ...closes];
}

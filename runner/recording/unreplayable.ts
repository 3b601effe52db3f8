// Finds what a visit gave its app that no replay will. Without it a replay could pass, and store nothing.
import type { Note } from '../core/notes.ts';
import { pathRouteOf } from './capture/addresses.ts';
import type { ScriptCookies } from './capture/cookies.ts';
import { ofKind } from './capture/notes.ts';
import { SKEW_MS, type CapturedEvent } from './capture/types.ts';
import { RECORDERS } from './recorders.ts';
import { writes } from '../protocols/http/routes.ts';

interface Context {
  app: URL;
  scriptCookies: ScriptCookies;
}

function foreignMessages(notes: Note[], { app }: Context): string[] {
  const binary = ofKind(notes, 'unreplayable').map(
    ({ url }) =>
      `the page sends messages to ${pathRouteOf(new URL(url))} that are binary, or of an unknown protocol, and a replay cannot make its own`,
  );
  const others = ofKind(notes, 'message').flatMap(({ protocol, direction, url }) => {
    const address = URL.parse(url ?? '');
    if (direction !== 'sent' || address?.hostname !== app.hostname) return [];
    if (!RECORDERS.some((recorder) => recorder.protocol === protocol))
      return `the page speaks ${protocol} on ${pathRouteOf(address)}, which cannot be recorded`;
    return address.host === app.host
      ? []
      : `the page sends messages to ${address.host}, and a replay only to ${app.host}`;
  });
  return [...binary, ...others];
}

/** The calls to the app's own hosts that may store something, and that none of the captured events stands for. */
function lostCalls(notes: Note[], traffic: CapturedEvent[]): string[] {
  const isCaptured = (from: number): boolean =>
    traffic.some((event) => {
      if ('protocol' in event) return Math.abs(event.at - from) <= SKEW_MS;
      const isRequest = 'method' in event && (writes(event.method) || Math.abs(event.at - from) <= SKEW_MS);
      // A redirect may repeat the write.
      return (
        isRequest && from >= event.at - SKEW_MS && from <= (event.landing ? event.doneAt : event.at + SKEW_MS)
      );
    });
  return ofKind(notes, 'call').flatMap(({ noun, name, isOwn, from, cached }) => {
    const isRead = noun === 'subscription' || (noun === 'http' && !writes(name.split(' ', 1)[0] ?? ''));
    if (!isOwn || cached || isRead || isCaptured(from)) return [];
    return `a browser sent ${noun === 'http' ? name : `the ${noun} ${name}`}, and a replay cannot`;
  });
}

/** A replay's requests can carry a cookie that a script made, but its sockets cannot. */
function socketCookies(notes: Note[], traffic: CapturedEvent[], { app, scriptCookies }: Context): string[] {
  if (!traffic.some(({ kind }) => kind === 'send')) return [];
  return ofKind(notes, 'socket').flatMap(({ socket }) => {
    const url = new URL(socket.url);
    const names = url.host === app.host ? scriptCookies(socket) : [];
    return names.map(
      (name) =>
        `a script gives each visitor a cookie "${name}", which a replay cannot send to ${pathRouteOf(url)}`,
    );
  });
}

/** A clause for each. `traffic` is what was captured of the notes. */
export function unreplayableIn(notes: Note[], traffic: CapturedEvent[], context: Context): string[] {
  const messages = foreignMessages(notes, context);
  // The calls among those messages would only say the same again.
  if (messages.length > 0) return messages;
  return [...lostCalls(notes, traffic), ...socketCookies(notes, traffic, context)];
}

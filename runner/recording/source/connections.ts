// Puts a protocol's messages with the WebSockets that they travelled on.
import type { Note, RecordedSocket } from '../../core/notes.ts';
import { sessionOf } from '../../protocols/http/transports.ts';
import { ofKind } from '../capture/notes.ts';
import type { MessageNote } from './recorder.ts';

export interface Connection extends RecordedSocket {
  messages: MessageNote[];
}

/** A protocol user spells a socket's URL with `http:`. */
function withoutScheme(url: string): string {
  return url.replace(/^\w+:/, '');
}

/** The visit's WebSockets, less those of a transport such as SockJS. One that was not noted is known by its messages. */
export function connectionsOf(notes: Note[]): Connection[] {
  const connections = ofKind(notes, 'socket').map(({ socket }): Connection => ({ ...socket, messages: [] }));
  connections.sort((a, b) => a.at - b.at);
  for (const message of ofKind(notes, 'message')) {
    const { url, at, openedAt = at } = message;
    if (url === undefined) continue;
    const known = connections.findLast(
      (one) => withoutScheme(one.url) === withoutScheme(url) && one.at <= openedAt + 1,
    );
    if (known) known.messages.push(message);
    else connections.push({ url, at: openedAt, acceptedAt: openedAt, protocols: [], messages: [message] });
  }
  return connections.filter(({ url }) => !sessionOf(url));
}

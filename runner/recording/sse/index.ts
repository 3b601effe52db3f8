// Server-sent event streams. Each is a socket on which only the server speaks.
import type { Note } from '../../core/notes.ts';
import { socketAt } from '../capture/addresses.ts';
import { exchangesOf } from '../capture/notes.ts';
import { isEventStream } from '../capture/requests.ts';
import { closeOf } from '../capture/sockets.ts';
import { parseJson } from '../capture/types.ts';
import { emptyCapture, type ProtocolRecorder, type SocketCapture } from '../source/recorder.ts';
import { SocketWriter } from '../source/socket-writer.ts';

const protocol = 'sse';
/** Of the headers that a script gives a stream which it fetches. */
const OWN_HEADER = /^(authorization|x-.*)$/i;

function captureStreams(notes: Note[]): SocketCapture {
  const into = emptyCapture();
  for (const exchange of exchangesOf(notes).filter(isEventStream)) {
    const { from, to, status = 0, isOpen, events = [] } = exchange;
    if (status !== 200) continue;
    const headers = Object.entries(exchange.headers).filter(([name]) => OWN_HEADER.test(name));
    const options = { ...(headers.length > 0 && { headers: Object.fromEntries(headers) }) };
    const socket = socketAt(protocol, new URL(exchange.url), { at: from, doneAt: from }, options);
    into.events.push(socket);
    for (const { at, name, data } of events) {
      const push = { name, key: `receive ${name}`, selector: name, result: parseJson(data) ?? data };
      into.events.push({ kind: 'receive', protocol, socket, ...push, at, resultAt: at, doneAt: at });
    }
    if (!isOpen) into.events.push(closeOf(socket, to));
  }
  return into;
}

export const sseRecorder: ProtocolRecorder = {
  protocol,
  capture: captureStreams,
  roleOf: () => 'content',
  createWriter: (scope, values) => new SocketWriter({ open: 'http.events', noun: 'feed' }, scope, values),
};

// Reads a visit's plain WebSockets. Which message answered which is taken from the tracker's calls.
import type { Note } from '../../core/notes.ts';
import { foldIds } from '../../protocols/http/routes.ts';
import { readMessage, ruleFor, type Message } from '../../protocols/websocket/messages.ts';
import { socketAt } from '../capture/addresses.ts';
import { ofKind } from '../capture/notes.ts';
import { closeOf } from '../capture/sockets.ts';
import { isObject, type CapturedSend, type Json } from '../capture/types.ts';
import { connectionsOf, type Connection } from '../source/connections.ts';
import { emptyCapture, type CaptureSetting, type SocketCapture } from '../source/recorder.ts';

export const protocol = 'websocket';

/** Its type, or else its fields. */
function labelOf({ name, kind }: Message): string {
  return foldIds(name ?? kind.replace(/^fields (.*)/s, '{$1}'));
}

/** The partial object that has a message's name at its place. */
function selectorOf(value: Json, name: string | undefined): Json | undefined {
  if (name === undefined || typeof value !== 'object' || value === null) return undefined;
  const entries = Object.entries(value);
  const own = entries.find(([, inner]) => inner === name);
  if (own) return { [own[0]]: name };
  for (const [key, inner] of isObject(value) ? entries : []) {
    const selector = selectorOf(inner, name);
    if (selector) return { [key]: selector };
  }
  return undefined;
}

function captureConnection(
  connection: Connection,
  notes: Note[],
  setting: CaptureSetting,
  into: SocketCapture,
): void {
  const { at: openedAt, acceptedAt, closedAt, protocols, messages } = connection;
  const url = new URL(connection.url);
  const rule = ruleFor(setting.rules, url);
  const socket = socketAt(
    protocol,
    url,
    { at: openedAt, doneAt: acceptedAt },
    protocols.length > 0 ? { protocols } : {},
  );
  const calls = ofKind(notes, 'call').filter(({ noun }) => noun === 'message');
  /** The messages that were answered, each with its call's note. */
  const answered: { send: CapturedSend; to: number; error: string | undefined }[] = [];
  into.events.push(socket);
  for (const { direction, text, at } of messages) {
    const message = readMessage(text, rule);
    const value = message.value as Json;
    const name = labelOf(message);
    const selector = selectorOf(value, message.name) ?? null;
    const replied = answered.find(({ send, to }) => to === at && send.resultAt === undefined);
    if (message.isHeartbeat) {
      if (direction === 'sent')
        into.omissions.push(`The page sends heartbeats on ${socket.name}, and a replay does not.`);
    } else if (direction === 'sent') {
      const send: CapturedSend = {
        kind: 'send',
        protocol,
        socket,
        name,
        key: `send ${name}`,
        params: [value],
        at,
        doneAt: at,
      };
      const call = calls.find(({ from }) => from === at);
      if (call) answered.push({ send, to: call.to, error: call.failed ? call.code : undefined });
      into.events.push(send);
    } else if (replied) {
      const replySelector = message.id === undefined ? selector : null;
      const error = replied.error && (message.refusal ?? replied.error);
      Object.assign(replied.send, { result: value, resultAt: at, doneAt: at, replySelector, error });
    } else {
      const push = { name, key: `receive ${name}`, selector, result: value };
      into.events.push({ kind: 'receive', protocol, socket, ...push, at, resultAt: at, doneAt: at });
    }
  }
  if (closedAt !== undefined) into.events.push(closeOf(socket, closedAt));
}

/** A socket on which nothing was said counts as a plain one: the server has work with it all the same. */
export function captureWebSockets(notes: Note[], setting: CaptureSetting): SocketCapture {
  const into = emptyCapture();
  for (const connection of connectionsOf(notes)) {
    if (connection.messages.every((message) => message.protocol === protocol))
      captureConnection(connection, notes, setting, into);
  }
  return into;
}

// Reads a visit's graphql-ws sockets. A subscription is kept as a socket inside its socket.
import type { Note } from '../../core/notes.ts';
import { codeOfErrors, operationOf } from '../../protocols/graphql/operations.ts';
import { socketAt } from '../capture/addresses.ts';
import { closeOf } from '../capture/sockets.ts';
import {
  isObject,
  parseJson,
  type CapturedSend,
  type CapturedSocket,
  type Json,
  type JsonObject,
} from '../capture/types.ts';
import { connectionsOf, type Connection } from '../source/connections.ts';
import { emptyCapture, type MessageNote, type SocketCapture } from '../source/recorder.ts';

export const protocol = 'graphql';

export function parseMessage(text: string): JsonObject {
  const message = parseJson(text);
  return isObject(message) ? message : {};
}

class ConnectionCapture {
  private readonly socket: CapturedSocket;
  private readonly operations = new Map<Json | undefined, CapturedSend | CapturedSocket>();

  constructor(
    { url, at, acceptedAt, closedAt }: Connection,
    private readonly into: SocketCapture,
  ) {
    this.socket = socketAt(protocol, new URL(url), { at, doneAt: acceptedAt });
    into.events.push(this.socket);
    if (closedAt !== undefined) into.events.push(closeOf(this.socket, closedAt));
  }

  add({ direction, text, at }: MessageNote): void {
    const { socket, into } = this;
    const { type, id, payload } = parseMessage(text);
    const operation = this.operations.get(id);
    if (type === 'connection_init' && isObject(payload)) socket.options = { params: payload };
    else if (type === 'connection_ack') socket.doneAt = at;
    else if (type === 'subscribe' && isObject(payload)) this.begin(id, payload, at);
    else if (type === 'start')
      into.flaws.push(
        `the page speaks subscriptions-transport-ws on ${socket.name}, and a replay only graphql-ws`,
      );
    else if (type === 'complete' && direction === 'sent' && operation?.kind === 'open')
      into.events.push(closeOf(operation, at));
    else if (operation && (type === 'next' || type === 'error')) this.answer(operation, payload, at);
  }

  private begin(id: Json | undefined, payload: JsonObject, at: number): void {
    const { socket } = this;
    const { name = '', type } = operationOf(payload) ?? {};
    const { query = null, variables, operationName } = payload;
    const params = [query, variables ?? {}, ...(operationName ? [{ operationName }] : [])];
    const common = { protocol, name, key: `${type} ${name}`, at, doneAt: at };
    const operation: CapturedSend | CapturedSocket =
      type === 'subscription'
        ? {
            ...common,
            kind: 'open',
            host: socket.host,
            path: [],
            query: [],
            options: { params },
            within: socket,
          }
        : { ...common, kind: 'send', socket, params };
    this.operations.set(id, operation);
    this.into.events.push(operation);
  }

  private answer(operation: CapturedSend | CapturedSocket, payload: Json | undefined, at: number): void {
    const { data: result = null, errors } = isObject(payload) ? payload : { errors: payload, data: null };
    if (operation.kind === 'send') {
      Object.assign(operation, { result, resultAt: at, doneAt: at, error: codeOfErrors(errors) });
      return;
    }
    const push = { name: operation.name, key: `receive ${operation.name}`, selector: null, result };
    this.into.events.push({
      kind: 'receive',
      protocol,
      socket: operation,
      ...push,
      at,
      resultAt: at,
      doneAt: at,
    });
  }
}

export function captureGraphQl(notes: Note[]): SocketCapture {
  const into = emptyCapture();
  for (const connection of connectionsOf(notes)) {
    if (connection.messages[0]?.protocol !== protocol) continue;
    const capture = new ConnectionCapture(connection, into);
    for (const message of connection.messages) capture.add(message);
  }
  return into;
}

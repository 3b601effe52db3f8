// Reads a visit's Socket.IO packets: each namespace that it joined is a socket.
import { PacketType } from 'socket.io-parser';
import type { Note } from '../../core/notes.ts';
import { foldNamespace } from '../../protocols/socketio/names.ts';
import { foldType } from '../../protocols/websocket/names.ts';
import { refusalOfAck } from '../../protocols/socketio/refusal.ts';
import { socketAt } from '../capture/addresses.ts';
import { exchangesOf, ofKind } from '../capture/notes.ts';
import { closeOf } from '../capture/sockets.ts';
import { isObject, parseJson } from '../capture/types.ts';
import type { CapturedSend, CapturedSocket, Json, JsonObject } from '../capture/types.ts';
import { emptyCapture, messagesOf, type MessageNote, type SocketCapture } from '../source/recorder.ts';

export const protocol = 'socketio';
const DEFAULT_PATH = '/socket.io/';
/** The parameters that Engine.IO's client sets by itself. */
const OWN_PARAMETERS = ['EIO', 'transport', 't', 'sid', 'b64'];
/** A packet's type, its number of binary parts, its namespace, its id and its data. */
const PACKET = /^(\d)(?:\d+-)?(?:(\/[^,]*),?)?(\d*)(.*)$/s;

interface Packet {
  type: PacketType;
  namespace: string;
  id: string;
  data: Json | undefined;
}

export function parsePacket(text: string): Packet | undefined {
  const [, digit, namespace = '/', id = '', data] = PACKET.exec(text) ?? [];
  if (digit === undefined) return undefined;
  const textTypes: Record<string, PacketType> = {
    [PacketType.BINARY_EVENT]: PacketType.EVENT,
    [PacketType.BINARY_ACK]: PacketType.ACK,
  };
  return { type: textTypes[digit] ?? Number(digit), namespace, id, data: parseJson(data) };
}

/** Follows one connection. */
class ConnectionCapture {
  private readonly sockets = new Map<string, CapturedSocket>();
  /** By namespace and id. */
  private readonly calls = new Map<string, CapturedSend>();

  constructor(
    private readonly url: URL,
    private readonly hasUpgraded: boolean,
    private readonly into: SocketCapture,
  ) {}

  add({ direction, at }: MessageNote, packet: Packet): void {
    const socket = this.sockets.get(packet.namespace);
    if (direction === 'sent' && packet.type === PacketType.CONNECT) this.join(packet, at);
    else if (!socket) return;
    else if (packet.type === PacketType.DISCONNECT) this.into.events.push(closeOf(socket, at));
    else if (direction === 'sent') this.sent(socket, packet, at);
    else this.received(socket, packet, at);
  }

  private join({ namespace, data }: Packet, at: number): void {
    const { pathname, searchParams, origin } = this.url;
    const query = [...searchParams].filter(([name]) => !OWN_PARAMETERS.includes(name));
    const first = searchParams.get('transport') ?? 'polling';
    const options: JsonObject = {
      ...(pathname.replace(/\/?$/, '/') !== DEFAULT_PATH && { path: pathname }),
      ...(query.length > 0 && { query: Object.fromEntries(query) }),
      ...(isObject(data) && { auth: data }),
      ...(!(first === 'polling' && this.hasUpgraded) && { transports: [first] }),
    };
    const socket = socketAt(protocol, new URL(origin + namespace), { at, doneAt: at }, options);
    socket.key = `open ${protocol} ${foldNamespace(socket.name)}`;
    this.sockets.set(namespace, socket);
    this.into.events.push(socket);
  }

  private sent(socket: CapturedSocket, { type, namespace, id, data }: Packet, at: number): void {
    const params = Array.isArray(data) ? data : [];
    if (type === PacketType.ACK && params.length > 0)
      this.into.flaws.push("the page answers the server's Socket.IO events with data, and a replay cannot");
    if (type !== PacketType.EVENT) return;
    const name = nameOf(params[0]);
    const send: CapturedSend = {
      kind: 'send',
      protocol,
      socket,
      name,
      key: `emit ${name}`,
      params,
      at,
      doneAt: at,
    };
    if (id !== '') this.calls.set(`${namespace} ${id}`, send);
    this.into.events.push(send);
  }

  private received(socket: CapturedSocket, { type, namespace, id, data }: Packet, at: number): void {
    const args = Array.isArray(data) ? data : [];
    const call = type === PacketType.ACK ? this.calls.get(`${namespace} ${id}`) : undefined;
    if (call) {
      const error = refusalOfAck(args, false);
      const reply = args.length > 1 ? args : undefined;
      Object.assign(call, { result: args[0] ?? null, reply, resultAt: at, doneAt: at, error });
    } else if (type === PacketType.CONNECT) {
      const result = { id: (isObject(data) && data.sid) || '' };
      Object.assign(socket, { result, resultAt: at, doneAt: at });
    } else if (type === PacketType.EVENT) {
      const [selector = '', result = null] = args;
      // A replay waits for an event by its exact name.
      const push = { name: nameOf(selector), key: `receive ${JSON.stringify(selector)}`, selector, result };
      this.into.events.push({ kind: 'receive', protocol, socket, ...push, at, resultAt: at, doneAt: at });
    }
  }
}

function nameOf(event: Json | undefined): string {
  return foldType(typeof event === 'string' ? event : JSON.stringify(event ?? null));
}

/** Whether it joined a namespace again without having left it, or its page. */
function hasReconnected({ events }: SocketCapture, notes: Note[]): boolean {
  const pages = exchangesOf(notes).filter(({ type }) => type === 'Document');
  const sockets = events.filter((event) => event.kind === 'open');
  const isLeft = (socket: CapturedSocket, by: number): boolean =>
    pages.some(({ from }) => socket.at < from && from < by) ||
    events.some((event) => event.kind === 'close' && event.socket === socket);
  const isUsedAfter = (socket: CapturedSocket, at: number): boolean =>
    events.some((event) => 'socket' in event && event.socket === socket && event.at > at);
  return sockets.some((later) =>
    sockets.some(
      (one) =>
        one.at < later.at && one.key === later.key && !isLeft(one, later.at) && !isUsedAfter(one, later.at),
    ),
  );
}

export function captureSocketIo(notes: Note[]): SocketCapture {
  const into = emptyCapture();
  const upgraded = ofKind(notes, 'socket').map(({ socket }) => new URL(socket.url).pathname);
  const connections = new Map<string, ConnectionCapture>();
  for (const note of messagesOf(notes, protocol)) {
    const url = URL.parse(note.url ?? '');
    const packet = parsePacket(note.text);
    if (!url || !packet) continue;
    if (Number(url.searchParams.get('EIO') ?? 4) < 4)
      into.flaws.push('the page speaks Socket.IO 2 or older, and a replay only 3 and later');
    const key = `${note.url} ${note.openedAt}`;
    const connection =
      connections.get(key) ?? new ConnectionCapture(url, upgraded.includes(url.pathname), into);
    connections.set(key, connection);
    connection.add(note, packet);
  }
  into.reconnected = hasReconnected(into, notes);
  return into;
}

// The server's side of SOCKS 5 (RFC 1928), as far as Chromium and libcurl use it: CONNECT, with no authentication.
import { once } from 'node:events';
import type { Socket } from 'node:net';

const VERSION = 5;
const NO_AUTHENTICATION = 0;
const CONNECT = 1;
const ADDRESS = { ipv4: 1, name: 3, ipv6: 4 };

async function take(socket: Socket, length: number): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(length) as Buffer | null;
    if (bytes?.length === length) return bytes;
    if (bytes || !socket.readable) throw new Error('The client has gone');
    await once(socket, 'readable');
  }
}

async function readHost(socket: Socket, type: number | undefined): Promise<string> {
  if (type === ADDRESS.ipv4) return (await take(socket, 4)).join('.');
  if (type === ADDRESS.ipv6) return (await take(socket, 16)).toString('hex').replace(/.{4}(?!$)/g, '$&:');
  const [length = 0] = await take(socket, 1);
  return (await take(socket, length)).toString('latin1');
}

/** Resolves to where the client wants to connect, as an http URL. It must then be given a `reply`. */
export async function readTarget(socket: Socket): Promise<URL> {
  // There is only one answer, so it need not wait for the question.
  socket.write(Buffer.from([VERSION, NO_AUTHENTICATION]));
  const [version, methods = 0] = await take(socket, 2);
  if (version !== VERSION) throw new Error('It is no SOCKS 5 client');
  await take(socket, methods);
  const [, command, , type] = await take(socket, 4);
  if (command !== CONNECT) throw new Error('It asked for something other than a connection');
  const host = await readHost(socket, type);
  const port = (await take(socket, 2)).readUInt16BE();
  return new URL(`http://${/^[\da-f.]*:/i.test(host) ? `[${host}]` : host}:${port}`);
}

export function reply(isConnected: boolean): Buffer {
  return Buffer.from([VERSION, isConnected ? 0 : 1, 0, ADDRESS.ipv4, 0, 0, 0, 0, 0, 0]);
}

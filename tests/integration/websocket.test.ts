// The protocol engine's own WebSocket client, against `ws`.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer, type ServerOptions, type WebSocket } from 'ws';
import { Network } from '../../runner/engines/network/network.ts';
import { FrameReader } from '../../runner/engines/protocol/websocket/frames.ts';
import { WebSocketClient } from '../../runner/engines/protocol/websocket/socket.ts';

/** Passes bytes on in pieces of changing sizes, so that headers and frames are cut anywhere. */
async function chopper(port: number): Promise<number> {
  const server = createServer({ noDelay: true }, async (client) => {
    const upstream = client.pipe(connect(port, '127.0.0.1'));
    let turn = 0;
    for await (const chunk of upstream as AsyncIterable<Buffer>) {
      for (let at = 0; at < chunk.length; await new Promise(setImmediate))
        client.write(chunk.subarray(at, (at += [1, 1, 7, 1, 130, 3, 5000][turn++ % 7]!)));
    }
    client.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

async function open(options: ServerOptions) {
  const server = new WebSocketServer({ port: 0, host: '127.0.0.1', ...options });
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const url = new URL(`http://127.0.0.1:${await chopper((server.address() as AddressInfo).port)}/websocket`);
  const network = new Network([]);
  const visitor = {
    dial: (to: URL, reader: any) => network.dial(to, undefined, true, reader),
    headersFor: () => ({}),
  };
  const heard = { opened: false, texts: [] as [string, number][], cause: '' };
  const peer = new Promise<WebSocket>((resolve) => server.once('connection', resolve));
  const wire = new WebSocketClient(
    visitor as any,
    url,
    { compression: true },
    {
      opened: () => (heard.opened = true),
      received: (text, bytes) => heard.texts.push([text, bytes]),
      closed: ({ message }) => (heard.cause = message),
    },
  );
  return { wire, heard, peer };
}

const WORDS = fc.sample(fc.string({ unit: 'grapheme', minLength: 1 }), { seed: 1, numRuns: 3000 });
/** Each size of length field, and more than a window of text that refers to what came before. */
const TEXTS = [
  ...[0, 125, 126, 65_535, 65_536].map((length) => 'x'.repeat(length)),
  ...Array.from({ length: 40 }, (_, at) => WORDS.slice(at * 40, at * 40 + (at % 9 ? 100 : 1400)).join()),
];

test.each([
  ['no compression', false],
  ['compression', { threshold: 0 }],
  ['compression of long messages', { threshold: 2000 }],
  [
    'compression without context',
    { threshold: 0, serverNoContextTakeover: true, clientNoContextTakeover: true },
  ],
  ['small windows', { threshold: 0, serverMaxWindowBits: 10, clientMaxWindowBits: 9 }],
])('messages arrive whole in both directions, with %s', async (_name, perMessageDeflate) => {
  const { wire, heard, peer } = await open({ perMessageDeflate });
  const socket = await peer;
  expect(socket.extensions).toBe(perMessageDeflate ? 'permessage-deflate' : '');
  const got: string[] = [];
  let pongs = 0;
  socket.on('pong', (data) => (pongs += Number(`${data}` === 'beat')));
  socket.on('message', (data: Buffer) => {
    if (got.push(`${data}`) % 2) return socket.send(data, { binary: false });
    socket.send(data.subarray(0, 3), { binary: false, fin: false });
    socket.ping('beat');
    socket.send(data.subarray(3), { binary: false, fin: true });
  });
  await expect.poll(() => heard.opened, { interval: 5, timeout: 20_000 }).toBe(true);
  for (const text of TEXTS) wire.send(text);
  await expect.poll(() => heard.cause || [heard.texts.length, pongs], { timeout: 20_000 }).toEqual([45, 22]);
  expect(got).toEqual(TEXTS);
  expect(heard.texts).toEqual(TEXTS.map((text) => [text, Buffer.byteLength(text)]));
  const [[code]] = await Promise.all([once(socket, 'close'), wire.close()]);
  expect([code, heard.cause]).toEqual([1001, '']);
});

test('a refusal and a close are told with their codes', async () => {
  const refused = await open({ verifyClient: () => false });
  await expect
    .poll(() => refused.heard.cause, { timeout: 20_000 })
    .toBe('the server answered 401, not with a WebSocket');
  const { peer, heard } = await open({});
  (await peer).close(4000);
  await expect
    .poll(() => heard.cause, { timeout: 20_000 })
    .toBe('the server closed the connection with code 4000');
});

test('a malformed or endless frame is refused before it is gathered', () => {
  const read =
    (...bytes: number[]) =>
    () =>
      new FrameReader({ frame() {} }).read(Buffer.from(bytes), 0, bytes.length);
  expect(read(0x81, 127, 0, 0, 1, 0, 0, 0, 0, 0)).toThrow('over 100 MB');
  expect(read(0x80, 0)).toThrow('malformed');
  expect(read(0x01, 0, 0x81, 0)).toThrow('malformed');
  expect(read(0x81, 0x80)).toThrow('masked');
});

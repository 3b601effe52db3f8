// The pool stands in for node:http's Agent, so it is tested with node:http itself, and the server does the counting.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ConnectionPool } from '../../runner/engines/protocol/pool.ts';

async function stage() {
  const [sockets, paths] = [[], []] as [any[], string[]];
  const server = createServer(({ url }, response) => {
    paths.push(url!);
    if (url === '/close') response.setHeader('connection', 'close');
    if (url !== '/hang') response.end(url);
  });
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as any;
  const dialled: any[] = [];
  const pool = new ConnectionPool(new URL('http://127.0.0.1/'), () => {
    dialled.push(connect(port, '127.0.0.1'));
    return dialled.at(-1);
  });
  onTestFinished(() => {
    pool.destroy();
    server.close();
  });
  const send = (path: string) => request({ agent: pool as any, host: '127.0.0.1', port, path }).end();
  const get = async (path: string) => text((await once(send(path), 'response'))[0]);
  return { server, sockets, dialled, paths, send, get };
}

test('requests at once share six connections, and each gets its own answer', async () => {
  const { sockets, get } = await stage();
  const paths = Array.from({ length: 40 }, (_, nth) => `/${nth}`);
  expect(await Promise.all(paths.map(get))).toEqual(paths);
  expect(await get('/later')).toBe('/later');
  expect(sockets).toHaveLength(6);
});

test('a connection that the server closes makes room for another', async () => {
  const { sockets, get } = await stage();
  await Promise.all(Array.from({ length: 20 }, () => get('/close')));
  expect(sockets).toHaveLength(20);
});

test.each(['destroy', 'resetAndDestroy'])(
  'an idle connection is not used after the server calls %s',
  async (end) => {
    const { sockets, dialled, get } = await stage();
    await get('/first');
    sockets[0][end]();
    await new Promise((resolve) => dialled[0].on('close', resolve));
    expect(await get('/second')).toBe('/second');
  },
);

test('a request that is cancelled frees its connection, and one that still waited is never sent', async () => {
  const { server, paths, send, get } = await stage();
  const held = Array.from({ length: 6 }, () => send('/hang').on('error', () => undefined));
  while (paths.length < 6) await once(server, 'request');
  send('/cancelled')
    .on('error', () => undefined)
    .destroy();
  const next = get('/next');
  held[0]!.destroy();
  await next;
  expect(paths.slice(6)).toEqual(['/next']);
});

test('a connection that is refused fails its request, also one that had to wait', async () => {
  const { server, get } = await stage();
  await once(server.close(), 'close');
  const codes = Array.from({ length: 9 }, () => get('/').catch(({ code }) => code));
  expect(await Promise.all(codes)).toEqual(Array(9).fill('ECONNREFUSED'));
});

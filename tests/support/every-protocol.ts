// A study that hands each visitor a secret in every way that a recording follows, and checks that it comes back.
// It answers all visitors alike, so only its own rows show who got everything right.
import { randomBytes, randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { useServer } from 'graphql-ws/use/ws';
import { Server } from 'socket.io';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { ROOT } from './cli.ts';
import { site } from './scratch.ts';

// graphql-ws loads the CommonJS build, and takes a schema of no other.
const { buildSchema } = createRequire(import.meta.url)('graphql');

export const PARTS = ['form', 'graphql', 'header', 'socketio', 'websocket'];

const library = (path: string) => readFileSync(join(ROOT, 'node_modules', path), 'utf8');
const secret = () => randomBytes(9).toString('base64');
const word = () => Array.from({ length: 8 }, () => 'abcdefghijklmnopqrstuvwxyz'[randomInt(26)]).join('');

const SCRIPT = `
const code = location.pathname.split('/')[2];
const next = (target, name) => new Promise((resolve) => target.addEventListener(name, ({ data }) => resolve(JSON.parse(data)), { once: true }));
const ws = 'ws://' + location.host;
async function run() {
  const live = new WebSocket(ws + '/live?code=' + code);
  const { nonce } = await next(live, 'message');
  live.send(JSON.stringify({ type: 'vote', id: 1, nonce }));
  await next(live, 'message');

  const stars = io('/stars', { auth: { code } });
  const { pass } = await stars.emitWithAck('join');
  stars.emit('rate', { pass, socket: stars.id });
  await new Promise((resolve) => stars.on('rated', resolve));

  const graph = graphqlWs.createClient({ url: ws + '/graphql', lazy: false });
  const { value } = await graph.iterate({ query: 'subscription Seat($code: String) { seat(code: $code) }', variables: { code } }).next();
  await graph.iterate({ query: 'mutation Sit($code: String, $seat: String) { sit(code: $code, seat: $seat) }', variables: { code, seat: value.data.seat } }).next();

  document.cookie = 'device=' + crypto.randomUUID() + '; path=/';
  const { ticket } = await next(new EventSource('/feed?code=' + code), 'ticket');
  const body = new FormData();
  body.append('ticket', ticket);
  body.append('key', KEY);
  const csrf = decodeURIComponent(/csrf=([^;]+)/.exec(document.cookie)[1]);
  await fetch('/p/' + code + '/upload', { method: 'POST', headers: { 'X-CSRF': csrf }, body });
  document.querySelector('button').hidden = false;
}
run();`;

export async function everyProtocol() {
  const people = new Map<string, { label: string; secrets: Record<string, string>; done: Set<string> }>();
  const rows: { label: string; device: string; done: string[] }[] = [];
  const give = (code: string, name: string) => (people.get(code)!.secrets[name] ??= secret());
  const check = (code: string, part: string, given: Record<string, unknown>) => {
    const person = people.get(code);
    if (Object.entries(given).every(([name, value]) => value && person?.secrets[name] === value))
      person?.done.add(part);
  };

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url!, 'http://site');
    const [, , code = searchParams.get('code') ?? word(), action = pathname] = pathname.split('/');
    const cookie = (name: string) =>
      decodeURIComponent(new RegExp(`${name}=([^;]+)`).exec(request.headers.cookie ?? '')?.[1] ?? '');
    const send = (type: string, text: string) => response.writeHead(200, { 'content-type': type }).end(text);
    if (action === '/') {
      people.set(code, { label: searchParams.get('label')!, secrets: {}, done: new Set() });
      const cookies = [`csrf=${encodeURIComponent(give(code, 'csrf'))}`, `session=${code}; HttpOnly`];
      response.writeHead(302, { location: `/p/${code}/study`, 'set-cookie': cookies }).end();
    } else if (action === 'study') {
      const state = give(code, 'state').replaceAll('+', '&#x2B;');
      const scripts = ['io', 'graph', 'key', 'study'].map((name) => `<script src="/${name}.js"></script>`);
      const form = `<form method="post" action="finish"><input type="hidden" name="state" value="${state}"><button hidden>Send</button></form>`;
      send('text/html', `<link rel="icon" href="data:,">${form}${scripts.join('')}`);
    } else if (action === '/key.js')
      send('text/javascript', `const KEY = '${give(cookie('session'), 'key')}';`);
    else if (action === '/feed') {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(`event: ticket\ndata: ${JSON.stringify({ ticket: give(code, 'ticket') })}\n\n`);
    } else if (action === '/done' && request.method === 'GET')
      send('text/html', '<link rel="icon" href="data:,"><form method="post"><button>Close</button></form>');
    else if (request.method === 'POST' && action !== '/done') {
      const headers = { 'content-type': request.headers['content-type']! };
      const form = Object.fromEntries(
        await new Response(Buffer.concat(await request.toArray()), { headers }).formData(),
      );
      if (action === 'upload') {
        people.get(code)!.secrets.device = cookie('device');
        check(cookie('session'), 'header', {
          csrf: request.headers['x-csrf'],
          ticket: form.ticket,
          key: form.key,
        });
        return response.end();
      }
      check(code, 'form', { state: form.state, device: cookie('device') });
      rows.push({
        label: people.get(code)!.label,
        device: cookie('device'),
        done: [...people.get(code)!.done].sort(),
      });
      response.writeHead(303, { location: '/done' }).end();
    } else send('text/html', '<link rel="icon" href="data:,">Thank you');
  }

  const app = await site({
    '/io.js': library('socket.io-client/dist/socket.io.min.js'),
    '/graph.js': library('graphql-ws/umd/graphql-ws.min.js'),
    '/study.js': SCRIPT,
    '*': serve,
  });
  const [live, graph] = [0, 1].map(() => new WebSocketServer({ noServer: true })) as [
    WebSocketServer,
    WebSocketServer,
  ];
  app.server.on('upgrade', (request, socket, head) => {
    const server = { '/live': live, '/graphql': graph }[request.url!.split('?')[0]!];
    server?.handleUpgrade(request, socket, head, (opened) => server.emit('connection', opened, request));
  });
  live.on('connection', (socket, { url }) => {
    const code = url!.split('=')[1]!;
    socket.send(JSON.stringify({ type: 'hello', nonce: give(code, 'nonce') }));
    socket.on('message', (data) => {
      const { id, nonce } = JSON.parse(String(data));
      check(code, 'websocket', { nonce });
      socket.send(JSON.stringify({ type: 'stored', id }));
    });
  });
  const io = new Server(app.server, { destroyUpgrade: false, serveClient: false });
  io.of('/stars').on('connection', (socket) => {
    const { code } = socket.handshake.auth;
    socket.on('join', (ack) => ack({ pass: give(code, 'pass') }));
    socket.on('rate', (given) => {
      if (given.socket === socket.id) check(code, 'socketio', { pass: given.pass });
      socket.emit('rated');
    });
  });
  const schema = buildSchema(`type Query { none: Int } type Subscription { seat(code: String): String }
    type Mutation { sit(code: String, seat: String): Boolean }`);
  const roots = {
    mutation: { sit: ({ code, seat }: any) => (check(code, 'graphql', { seat }), true) },
    subscription: {
      async *seat({ code }: any) {
        yield { seat: give(code, 'seat') };
      },
    },
  };
  useServer({ schema, roots }, graph);
  onTestFinished(() => void io.engine.close());
  return { url: app.url, rows };
}

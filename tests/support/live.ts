// A small DDP and HTTP app that counts what it really did, and a page that talks to it.
import type { RequestListener } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { site } from './scratch.ts';

export type Send = (message: object) => void;

interface Options {
  pages?: Record<string, string | RequestListener>;
  /** A method refuses by throwing `{ error }`. */
  methods?: Record<string, (...params: any[]) => unknown>;
  /** One that is not named here is ready at once. */
  publications?: Record<string, (send: Send, id: string) => void>;
  socketPath?: string;
}

/** Gives a page `call` and `subscribe`. As Meteor's client does, it reconnects, and holds calls back until it has. */
export const CLIENT = `<script>
  const open = new Map();
  let socket, session, ids = 0;
  const send = (message) => socket.readyState === 1 && socket.send(JSON.stringify(message));
  (function dial() {
    socket = new WebSocket('ws://' + location.host + '/websocket');
    socket.onopen = () => { send({ msg: 'connect', session }); for (const { message } of open.values()) send(message); };
    socket.onclose = () => setTimeout(dial, window.redialMs ?? 100);
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.msg === 'connected') { session = message.session; document.documentElement.dataset.live = ''; }
      if (message.msg === 'added') window.added?.(message);
      if (message.msg === 'result') { open.get(message.id).resolve(message); open.delete(message.id); }
    };
  })();
  const ask = (message) => new Promise((resolve) => { message.id = String(++ids); open.set(message.id, { message, resolve }); send(message); });
  const call = (method, ...params) => ask({ msg: 'method', method, params });
  const subscribe = (name) => ask({ msg: 'sub', name });
</script>`;

/** A page with a button for each act. It says "Done" at once, whatever becomes of the act. */
export function buttons(acts: Record<string, string>, before = CLIENT): string {
  const cases = Object.entries(acts).map(
    ([name, code]) => `${JSON.stringify(name)}: async () => { ${code} }`,
  );
  return `<!doctype html>${before}<p id="out"></p>
${Object.keys(acts)
  .map(
    (name) =>
      `<button onclick="acts[this.textContent]().catch(() => {}); out.textContent = 'Done'">${name}</button>`,
  )
  .join('')}
<script>const acts = { ${cases.join(',')} }; const post = (url, more) => fetch(url, { method: 'POST', ...more });</script>`;
}

/** The body of a journey whose nth visit presses the nth button. */
export function pressInTurn(names: string[]): string {
  return `const name = ${JSON.stringify(names)}[visit.id - 1];
    await page.goto('/');
    await step(name, async () => { await page.getByRole('button', { name, exact: true }).click(); await page.getByText('Done').waitFor(); });`;
}

export function protocolOf(body: string, options = '{}'): string {
  return `import { ddpJourney } from 'busload';
export default ddpJourney('test', async ({ ddp, http, step, think, visit, data, person, metrics, audit, websocket, socketio, graphql }) => {
${body}
}, ${options});`;
}

export const answer =
  (status: number, body = '', headers = {}): RequestListener =>
  (_, response) =>
    response.writeHead(status, headers).end(body);

export const silence: RequestListener = () => undefined;

export const refuse =
  (error: string | number, afterMs = 0) =>
  async () => {
    await sleep(afterMs);
    throw { error };
  };

export async function liveApp({
  pages = {},
  methods = {},
  publications = {},
  socketPath = '/websocket',
}: Options) {
  const app = await site(pages);
  const called: { name: string; params: unknown[] }[] = [];
  const sockets = new WebSocketServer({ server: app.server, path: socketPath });
  let sessions = 0;
  sockets.on('connection', (socket) => {
    const send: Send = (message) => socket.send(JSON.stringify(message));
    socket.on('error', () => undefined);
    socket.on('message', async (data) => {
      const { msg, id, method, name, params = [] } = JSON.parse(String(data));
      if (msg === 'connect') send({ msg: 'connected', session: `session ${++sessions}` });
      if (msg === 'sub') (publications[name] ?? (() => send({ msg: 'ready', subs: [id] })))(send, id);
      if (msg !== 'method') return;
      called.push({ name: method, params });
      try {
        send({ msg: 'result', id, result: await methods[method]?.(...params) });
      } catch (error) {
        send({ msg: 'result', id, error });
      }
      send({ msg: 'updated', methods: [id] });
    });
  });
  const drop = () => sockets.clients.forEach((socket) => socket.terminate());
  onTestFinished(drop);
  return { ...app, called, drop, sessions: () => sessions, crash: () => (app.stop(), drop()) };
}

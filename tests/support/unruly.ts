// A DDP app that misbehaves on request: by path, by method, and by button.
import { WebSocketServer, type WebSocket } from 'ws';
import { startSite, type Site } from './site.ts';

export const HUGE_BYTES = 50e6;
export const CONSOLE_LINES = 2000;
export const MALFORMED = [
  '{"msg":"res',
  '',
  'null',
  '\u0000',
  '7',
  '{"msg":"result","id":{"toString":1}}',
  '{"msg":"added","collection":{"toString":1},"id":"a"}',
  '{"msg":"nosub","id":[]}',
];
/** These can be read, but their fields are not of the types that DDP gives them. */
const MISTYPED = [
  { msg: 'updated', methods: 5 },
  { msg: 'ready', subs: [null, { toString: 1 }] },
  { msg: 'added', collection: 'c', id: null, fields: 7 },
  { msg: 'changed', collection: 'c', id: 'none', fields: 'text', cleared: 1 },
  { msg: 'nosub', id: 0, error: 1 },
  { msg: 'error', offendingMessage: null },
  { msg: {} },
];

const PAGE = `<!doctype html><h1>Unruly</h1><p id="out"></p>
${['garble', 'huge', 'reset', 'flood', 'dialogs', 'popups'].map((name) => `<button onclick="act('${name}')">${name}</button>`).join('')}
<a href="/file">file</a> <a href="/endless">endless</a>
<script>
  const socket = new WebSocket('ws://' + location.host + '/websocket');
  const send = (message) => socket.send(JSON.stringify(message));
  const connected = new Promise((resolve) => (socket.onopen = () => resolve(send({ msg: 'connect' }))));
  socket.onmessage = ({ data }) => String(data).startsWith('{"msg":"updated","methods":["1"]') && (out.textContent = 'Done');
  const local = {
    flood() { for (let line = 0; line < ${CONSOLE_LINES}; line++) console[line % 2 ? 'log' : 'error']('Line', line, { line }); },
    dialogs() { alert('One'); confirm('Two'); prompt('Three'); onbeforeunload = () => true; },
    popups() { for (let count = 0; count < 3; count++) open('/popup'); },
  };
  async function act(name) {
    await connected;
    if (!local[name]) return send({ msg: 'method', id: '1', method: name, params: [] });
    local[name]();
    out.textContent = 'Done';
  }
</script>`;

function serveDdp(socket: WebSocket, reset: () => void): void {
  const send = (message: object) => socket.send(JSON.stringify(message));
  socket.on('error', () => undefined);
  socket.on('message', (data) => {
    const { msg, method, id } = JSON.parse(String(data));
    if (msg === 'connect') send({ msg: 'connected', session: 'only' });
    if (msg !== 'method') return;
    if (method === 'reset') return reset();
    if (method === 'garble') {
      for (const text of MALFORMED) socket.send(text);
      MISTYPED.forEach(send);
      socket.send(Buffer.from([0xff, 0]));
    }
    send({ msg: 'result', id, result: method === 'huge' ? 'x'.repeat(HUGE_BYTES) : null });
    send({ msg: 'updated', methods: [id] });
  });
}

export async function startUnruly(): Promise<Site> {
  const attachment = { 'Content-Disposition': 'attachment; filename="answers.csv"' };
  let openDownloads = 0;
  const site = await startSite({
    '/': PAGE,
    '/popup': `<script>alert('In a popup')</script>`,
    '/gateway': (_, response) => response.writeHead(502, { 'Content-Type': 'text/html' }).end('Bad Gateway'),
    '/reset': ({ socket }) => socket.resetAndDestroy(),
    '/file': (_, response) => response.writeHead(200, attachment).end(Buffer.alloc(1e6)),
    '/endless': (_, response) => {
      openDownloads++;
      response.on('close', () => openDownloads--);
      response.writeHead(200, attachment).write(Buffer.alloc(1e5));
    },
    '/downloads': (_, response) => response.end(String(openDownloads)),
  });
  new WebSocketServer({ server: site.server }).on('connection', (socket, request) =>
    serveDdp(socket, () => request.socket.resetAndDestroy()),
  );
  return site;
}

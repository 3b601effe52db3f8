// A chat on a plain WebSocket, which passes each post on late, or not at all, as the test plants it.
import { onTestFinished } from 'vitest';
import { WebSocketServer, type WebSocket } from 'ws';
import { startSite } from './site.ts';

/** As many apps do, it draws the whole list anew for each post. With `?append` it only adds. */
const PAGE = `<!doctype html><button disabled>Post</button><ul></ul><script>
  const query = new URLSearchParams(location.search);
  const [button, list, posts] = [document.querySelector('button'), document.querySelector('ul'), []];
  const socket = new WebSocket('ws://' + location.host + '/live' + location.search);
  let sent = 0;
  button.onclick = () => socket.send(JSON.stringify({ type: 'post', key: query.get('who') + '-' + ++sent }));
  socket.onmessage = ({ data }) => {
    const { type, key } = JSON.parse(data);
    if (type === 'hello') button.disabled = false;
    if (type !== 'news') return;
    posts.push('<li id="post-' + key + '">' + key + '</li>');
    if (query.has('append')) list.insertAdjacentHTML('beforeend', posts.at(-1));
    else list.innerHTML = posts.join('');
  };
</script>`;

export interface Plants {
  delayMs?: number;
  drops?: (key: string, who: string) => boolean;
}

/** A post is acknowledged at once, and goes to the room's others. One who joins gets the room's earlier posts. */
export async function rooms({ delayMs = 0, drops = () => false }: Plants = {}) {
  const site = await startSite({ '/': PAGE });
  const sockets = new WebSocketServer({ server: site.server, path: '/live' });
  const present = new Map<WebSocket, { room: string; who: string }>();
  const joined: Record<string, string>[] = [];
  const posts: { room: string; key: string }[] = [];
  const truth = { passedOn: 0, dropped: 0 };
  sockets.on('connection', (socket, request) => {
    const query = Object.fromEntries(new URL(request.url!, 'http://app').searchParams);
    const { room = '', who = '' } = query;
    const send = (to: WebSocket, message: object) => to.send(JSON.stringify(message));
    joined.push(query);
    present.set(socket, { room, who });
    socket.on('error', () => undefined).on('close', () => present.delete(socket));
    send(socket, { type: 'hello' });
    for (const post of posts) if (post.room === room) send(socket, { type: 'news', key: post.key });
    socket.on('message', (data) => {
      const { key } = JSON.parse(String(data));
      posts.push({ room, key });
      send(socket, { type: 'posted', key });
      for (const [other, reader] of present) {
        if (other === socket || reader.room !== room) continue;
        const isDropped = drops(key, reader.who);
        truth[isDropped ? 'dropped' : 'passedOn']++;
        if (!isDropped) setTimeout(() => send(other, { type: 'news', key }), delayMs);
      }
    });
  });
  onTestFinished(() => {
    sockets.clients.forEach((socket) => socket.terminate());
    site.stop();
  });
  const openRooms = () => new Set([...present.values()].map(({ room }) => room)).size;
  return { url: site.url, openRooms, joined, posts, truth };
}

const TOOLS = 'step, think, visit, data, group, delivery, person';

/** The source of a journey that has joined its group's room, or else the room 0, as `who`. */
export function inRoom(
  kind: 'page' | 'protocol',
  body: string,
  options: { group?: number } = {},
  before = '',
): string {
  const join = `${before}
const who = 'v' + visit.id;
const query = '?' + new URLSearchParams({ room: ${options.group ? 'group.id' : 0}, who, pid: process.pid, ...data });`;
  const own =
    kind === 'page'
      ? `await step('open', async () => { await page.goto('/' + query); await expect(page.getByRole('button')).toBeEnabled(); });
const post = () => page.getByRole('button').click();
const see = async (key, timeout) => { await page.locator('#post-' + key).waitFor({ timeout }); return key; };`
      : `const live = await websocket.connect('/live' + query);
await live.receive({ type: 'hello' });
let sent = 0;
const post = () => live.call({ type: 'post', key: who + '-' + ++sent }, { reply: { type: 'posted' } });
const see = async (key, timeout) => (await live.receive(key ? { type: 'news', key } : { type: 'news' }, { timeout })).key;`;
  const define = kind === 'page' ? 'journey' : 'protocolJourney';
  return `import { ${define}, expect } from 'busload';
export default ${define}('${kind}', async ({ ${kind === 'page' ? 'page' : 'websocket'}, ${TOOLS} }) => {
${join}
${own}
${body}
}, ${JSON.stringify(options)});`;
}

/** Seat 1 posts once, and the others wait for it. */
export const ONE_MOVE = `const [first] = await group.meet('seated', who);
if (group.seat === 1) await delivery.send('move', first + '-1', post, { to: group.size - 1 });
else await delivery.receive('move', () => see(first + '-1'));`;

// A two-question study on Socket.IO, for the `socketio` benchmark. It prints its URL, and counts finished studies at /stats.
import { createServer } from 'node:http';
import { Server } from 'socket.io';

const ITEMS = ['The bus was clean', 'The driver was friendly'];
const PAGE = `<!doctype html><link rel="icon" href="data:,"><title>Ride study</title>
<script src="/socket.io/socket.io.min.js"></script>
<main>Loading</main>
<script type="module">
  const socket = io();
  const main = document.querySelector('main');
  const { items } = await socket.emitWithAck('study:join', { pid: crypto.randomUUID() });
  const choices = ['Disagree', 'Neutral', 'Agree'].map((one) => \`<label><input type="radio" name="rating" value="\${one}">\${one}</label>\`);
  for (const [page, item] of items.entries()) {
    main.innerHTML = \`<fieldset><legend>\${item}</legend>\${choices.join('')}</fieldset><button>Next</button>\`;
    await new Promise((resolve) => main.querySelector('button').addEventListener('click', resolve));
    await socket.emitWithAck('answer:save', { page, rating: main.querySelector(':checked').value });
  }
  main.textContent = 'Thank you';
</script>`;

const stats = { joined: 0, completed: 0 };
const server = createServer(({ url }, response) => {
  response.setHeader('content-type', url === '/stats' ? 'application/json' : 'text/html');
  response.end(url === '/stats' ? JSON.stringify(stats) : PAGE);
});

new Server(server).on('connection', (socket) => {
  socket.on('study:join', (_person, ack) => {
    stats.joined++;
    ack({ items: ITEMS });
  });
  socket.on('answer:save', ({ page }, ack) => {
    if (page === ITEMS.length - 1) stats.completed++;
    ack({ ok: true });
  });
});

server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));

// The messages of survey-ddp.js, from the least script that can send them. It measures nothing.
import { once } from 'node:events';
import { WebSocket } from 'ws';
import { settings, think } from './flows.js';

async function visit() {
  const socket = new WebSocket(`${settings.url.replace('http', 'ws')}/websocket`);
  const send = (message) => socket.send(JSON.stringify(message));
  const questions = [];
  let [lastId, result, wake] = [0];
  socket.on('message', (data) => {
    const message = JSON.parse(data);
    if (message.collection === 'questions') questions.push(message);
    else if (message.msg === 'result') result = message.result;
    else if (message.msg === 'updated' || message.msg === 'ready') wake(result);
  });
  const answer = () => new Promise((resolve) => (wake = resolve));
  const call = (method, ...params) => (send({ msg: 'method', id: `${++lastId}`, method, params }), answer());

  await once(socket, 'open');
  send({ msg: 'connect', version: '1', support: ['1', 'pre2', 'pre1'] });
  send({ msg: 'sub', id: 'jrwCEsKP28q7Fwix7', name: 'questions', params: [] });
  await answer();
  await think();
  const id = await call('responses.start', { url: '/', returning: false });
  send({ msg: 'sub', id: 'YfMcqjS5xLEqJvcDH', name: 'response', params: [id] });
  await answer();
  for (const page of [1, 2, 3]) {
    const onPage = questions.filter(({ fields }) => fields.page === page);
    await think();
    await call('answers.save', id, page, Object.fromEntries(onPage.map(({ id }) => [id, 'Neutral'])));
  }
  await think();
  await call('responses.submit', id, 'The ride was fine.');
  socket.close(1001);
  await once(socket, 'close');
}

let started = 0;
await Promise.all(
  Array.from({ length: settings.users }, async () => {
    while (started++ < settings.visits) await visit();
  }),
);

// The bundled survey as a protocol journey. bare-ws.js sends the same messages.
import { ddpJourney } from 'busload';
import { thinkMs } from './flows.js';

const withPage = process.env.BENCH_PAGE === '1';

export default ddpJourney(
  'survey',
  async ({ ddp, http, step, think }) => {
    await step('open', async () => {
      if (withPage) await http.page('/');
      await ddp.subscribe('questions');
    });
    await think(thinkMs());
    const id = await step('start', () => ddp.call('responses.start', { url: '/', returning: false }));
    void ddp.subscribe('response', id);
    for (const page of [1, 2, 3]) {
      const questions = ddp.collection('questions').find({ page });
      const answers = Object.fromEntries(questions.map(({ _id }) => [_id, 'Neutral']));
      await think(thinkMs());
      await step('next', () => ddp.call('answers.save', id, page, answers));
    }
    await think(thinkMs());
    await step('submit', () => ddp.call('responses.submit', id, 'The ride was fine.'));
  },
  { transport: withPage ? 'sockjs' : 'websocket' },
);

import { ddpJourney } from 'busload';

const ANSWERS = ['Strongly disagree', 'Disagree', 'Neutral', 'Agree', 'Strongly agree'];

/** What the survey app's page does, without the page. */
export default ddpJourney('survey', async ({ ddp, step, think, random }) => {
  await step('open', () => ddp.subscribe('questions'));
  await think('200ms', '600ms');
  const id = await step('start', async () => {
    const started = await ddp.call<string>('responses.start');
    await ddp.subscribe('response', started);
    return started;
  });
  for (const page of [1, 2, 3]) {
    await think('200ms', '600ms');
    const questions = ddp.collection('questions').find({ page });
    const answers = Object.fromEntries(questions.map(({ _id }) => [_id, random.pick(ANSWERS)]));
    await step('next page', () => ddp.call('answers.save', id, page, answers));
  }
  await think('200ms', '600ms');
  await step('submit', () => ddp.call('responses.submit', id, 'Fine.'));
});

import { ddpJourney } from 'busload';

const ANSWERS = ['Strongly disagree', 'Disagree', 'Neutral', 'Agree', 'Strongly agree'];

/** The bundled survey as a protocol user, in a hurry. */
export default ddpJourney(
  'crowd',
  async ({ ddp, step, think, random }) => {
    await ddp.subscribe('questions');
    const id = await ddp.call<string>('responses.start');
    await ddp.subscribe('response', id);
    for (const page of [1, 2, 3]) {
      await think('500ms', '1500ms');
      const answers = [1, 2, 3, 4].map((place) => [`q${4 * (page - 1) + place}`, random.pick(ANSWERS)]);
      await step('next page', () => ddp.call('answers.save', id, page, Object.fromEntries(answers)));
    }
    await step('submit', () => ddp.call('responses.submit', id));
  },
  { documents: false },
);

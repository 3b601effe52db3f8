// A small healthy study for Meteor 3.
import type { Plant } from './app.ts';

export const STUDY: Pick<Plant, 'server' | 'journey'> = {
  server: () => `import { Meteor } from 'meteor/meteor';
import { Mongo } from 'meteor/mongo';
const Questions = new Mongo.Collection('questions');
const Responses = new Mongo.Collection('responses');
const Answers = new Mongo.Collection('answers');
Meteor.startup(async () => {
  await Answers.createIndexAsync({ responseId: 1 });
  for (let page = 0; page < 10; page++) await Questions.insertAsync({ page, text: 'How satisfied are you?' });
});
Meteor.publish('questions', () => Questions.find());
Meteor.publish('response', (id) => [Responses.find(id), Answers.find({ responseId: id })]);
Meteor.methods({
  start: () => Responses.insertAsync({ answered: 0 }),
  async save(id, page) {
    await Answers.insertAsync({ responseId: id, page, value: 'Agree' });
    await Responses.updateAsync(id, { $inc: { answered: 1 } });
  },
});`,
  journey: () => `import { ddpJourney } from 'busload';
export default ddpJourney('study', async ({ ddp, step, think }) => {
  const id = await step('open', async () => {
    await ddp.subscribe('questions');
    const id = await ddp.call('start');
    await ddp.subscribe('response', id);
    return id;
  });
  for (const page of [1, 2, 3]) {
    await think('500ms', '1500ms');
    await step('save', () => ddp.call('save', id, page));
  }
});`,
};

// Plants whose slow method holds up the same session's next calls.
import type { Plant } from './app.ts';
import { journey, server } from './source.ts';

const unblock = (isFixed: boolean): string => (isFixed ? 'this.unblock();' : '');

export const BLOCKING_CALLS: Plant[] = [
  {
    // The welcome mail is sent while the first page is saved.
    name: 'blocking-welcome-mail',
    kind: 'blocking-call',
    names: ['sendWelcomeMail'],
    load: '--users 30 --ramp 12s --duration 18s',
    server: (isFixed) =>
      server(`
const Signups = new Mongo.Collection('signups');
Meteor.methods({
  signUp: () => Signups.insertAsync({ page: 0 }),
  async sendWelcomeMail(id) {
    ${unblock(isFixed)}
    await sleep(900 + Math.random() * 400);
    await Signups.updateAsync(id, { $set: { mailedAt: new Date() } });
  },
  turnPage: (id, page) => Signups.updateAsync(id, { $set: { page } }),
});`),
    journey: journey(`
  const id = await step('sign up', () => ddp.call('signUp'));
  const mail = ddp.call('sendWelcomeMail', id);
  for (const page of [1, 2, 3]) {
    await step('next', () => ddp.call('turnPage', id, page));
    await think('500ms', '1200ms');
  }
  await mail;`),
  },
  {
    // The page looks up the visitor's country as it loads, ahead of its subscription.
    name: 'blocking-geo-lookup',
    kind: 'blocking-call',
    names: ['visitor.locate'],
    load: '--rate 7/s --duration 15s',
    server: (isFixed) =>
      server(`
const Items = new Mongo.Collection('items');
const Replies = new Mongo.Collection('replies');
Meteor.startup(() => seed(Items, 8, (order) => ({ order, text: 'I enjoy meeting people.' })));
Meteor.publish('items', () => Items.find());
Meteor.methods({
  async 'visitor.locate'() {
    ${unblock(isFixed)}
    await sleep(350 + Math.random() * 200);
    return { country: 'NL' };
  },
  'replies.add': (country, value) => Replies.insertAsync({ country, value }),
});`),
    journey: journey(`
  await step('connect', () => ddp.connect());
  const place = ddp.call('visitor.locate');
  await step('questionnaire', () => ddp.subscribe('items'));
  await think('1s', '2s');
  const { country } = await place;
  await step('reply', () => ddp.call('replies.add', country, 4));`),
  },
  {
    // People rate their mood while a language model writes its reply.
    name: 'blocking-chatbot',
    kind: 'blocking-call',
    names: ['chat.ask'],
    load: '--users 12 --duration 16s',
    server: (isFixed) =>
      server(`
const Turns = new Mongo.Collection('turns');
const Moods = new Mongo.Collection('moods');
Meteor.startup(() => Turns.createIndexAsync({ chatId: 1 }));
Meteor.publish('chat', (chatId) => Turns.find({ chatId }));
async function complete(prompt) {
  await sleep(1500 + Math.random() * 1500);
  return 'Tell me more about ' + prompt;
}
Meteor.methods({
  async 'chat.ask'(chatId, prompt) {
    ${unblock(isFixed)}
    await Turns.insertAsync({ chatId, role: 'person', text: prompt });
    await Turns.insertAsync({ chatId, role: 'bot', text: await complete(prompt) });
  },
  'mood.rate': (chatId, value) => Moods.insertAsync({ chatId, value }),
});`),
    journey: journey(`
  const chat = ddp.id();
  await step('open', () => ddp.subscribe('chat', chat));
  for (const prompt of ['work', 'sleep']) {
    const reply = ddp.call('chat.ask', chat, prompt);
    await think('400ms', '900ms');
    await step('mood', () => ddp.call('mood.rate', chat, 5));
    await reply;
    await think('300ms', '700ms');
  }`),
  },
  {
    // The payment service is slow for one request in three, which is then tried again.
    name: 'blocking-bonus-retry',
    kind: 'blocking-call',
    names: ['payBonus'],
    load: '--burst 45 --duration 10s',
    server: (isFixed) =>
      server(`
const Workers = new Mongo.Collection('workers');
let requests = 0;
async function requestPayment() {
  const isBusy = requests++ % 3 === 0;
  await sleep(isBusy ? 1200 : 150);
  return !isBusy;
}
Meteor.methods({
  arrive: () => Workers.insertAsync({ isPaid: false }),
  async payBonus(id) {
    ${unblock(isFixed)}
    let isPaid = false;
    for (let attempt = 0; attempt < 3 && !isPaid; attempt++) isPaid = await requestPayment();
    await Workers.updateAsync(id, { $set: { isPaid } });
  },
  leaveFeedback: (id, feedback) => Workers.updateAsync(id, { $set: { feedback } }),
  completionCode: () => Random.id(8),
});`),
    journey: journey(`
  await ddp.connect();
  await think('300ms', '3s');
  const id = await step('arrive', () => ddp.call('arrive'));
  await think('1s', '5s');
  const bonus = ddp.call('payBonus', id);
  await step('debrief', async () => {
    await ddp.call('leaveFeedback', id, 'Clear enough');
    await ddp.call('completionCode');
  });
  await bonus;`),
  },
];

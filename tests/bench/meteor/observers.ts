// Plants with an observer for each user that could be shared, or with observers that poll.
import type { Plant } from './app.ts';
import { journey, server } from './source.ts';

export const OBSERVERS: Plant[] = [
  {
    // The present moment in a selector makes every user's query a different one.
    name: 'observers-now',
    kind: 'observers',
    names: ['events'],
    load: '--users 150 --ramp 12s --duration 18s',
    server: (isFixed) =>
      server(`
const Events = new Mongo.Collection('events');
Meteor.startup(async () => {
  await seed(Events, 3, (i) => ({ type: 'notice', text: 'Notice ' + i, until: new Date(Date.now() + 864e5) }));
  await Events.createIndexAsync({ type: 1, until: 1 });
});
Meteor.publish('notices', () => {
  const now = new Date();
  ${isFixed ? 'now.setMinutes(0, 0, 0);' : ''}
  return Events.find({ type: 'notice', until: { $gt: now } });
});
Meteor.methods({
  async logClicks(clicks) {
    await Events.rawCollection().insertMany(clicks.map((x) => ({ _id: Random.id(), type: 'click', x })));
  },
  logPage: (page) => Events.insertAsync({ type: 'page', page }),
});`),
    journey: journey(`
  await step('open', () => ddp.subscribe('notices'));
  for (const page of [1, 2]) {
    await think('2500ms', '4s');
    await step('next', async () => {
      await ddp.call('logClicks', [...Array(45).keys()]);
      await ddp.call('logPage', page);
    });
  }`),
  },
  {
    // The server leaves each player out of the list of leaders, where the page could.
    name: 'observers-all-but-me',
    kind: 'observers',
    names: ['players'],
    load: '--users 130 --duration 16s',
    server: (isFixed) =>
      server(`
const Players = new Mongo.Collection('players');
Meteor.startup(async () => {
  await seed(Players, 500, (i) => ({ alias: 'Player ' + i, points: 1000 + i }));
  await Players.createIndexAsync({ points: -1 });
});
Meteor.publish('rivals', (me) =>
  Players.find(${isFixed ? '{}' : '{ _id: { $ne: me } }'}, { sort: { points: -1 }, limit: 5 }),
);
Meteor.methods({
  join: () => Players.insertAsync({ alias: 'Guest', points: 0 }),
  score: (me, points) => Players.updateAsync(me, { $inc: { points } }),
});`),
    journey: journey(`
  await ddp.connect();
  await think('0ms', '5s');
  const me = await step('join', () => ddp.call('join'));
  await step('rivals', () => ddp.subscribe('rivals', me));
  for (const points of [5, 10, 5, 20]) {
    await think('1500ms', '2500ms');
    await step('score', () => ddp.call('score', me, points));
  }`),
  },
  {
    // The app is deployed without MONGO_OPLOG_URL.
    name: 'observers-no-oplog',
    kind: 'observers',
    names: ['entries'],
    load: '--burst 170 --duration 10s',
    hasOplog: (isFixed) => isFixed,
    server: () =>
      server(`
const Entries = new Mongo.Collection('entries');
Meteor.startup(() => Entries.createIndexAsync({ diaryId: 1 }));
Meteor.publish('diary', (diaryId, day) => Entries.find({ diaryId, day }));
Meteor.methods({ addEntry: (diaryId, hour) => Entries.insertAsync({ diaryId, day: 3, hour, activity: 'Reading' }) });`),
    journey: journey(`
  const diary = ddp.id();
  await ddp.connect();
  await think('300ms', '3s');
  await step('open', () => Promise.all([1, 2, 3].map((day) => ddp.subscribe('diary', diary, day))));
  for (const hour of [8, 14, 20]) {
    await think('2500ms', '3500ms');
    await step('add', () => ddp.call('addEntry', diary, hour));
  }`),
  },
  {
    // Meteor cannot follow a limit without a sort in the oplog.
    name: 'observers-unsorted-limit',
    kind: 'observers',
    names: ['offers'],
    load: '--rate 13/s --duration 12s',
    server: (isFixed) =>
      server(`
const Offers = new Mongo.Collection('offers');
Meteor.startup(async () => {
  await seed(Offers, 5000, (i) => ({ gameId: 'g' + (i >> 2), role: i % 2 ? 'buyer' : 'seller', round: i % 4, amount: i % 10 }));
  await Offers.createIndexAsync({ gameId: 1, role: 1, round: 1 });
});
Meteor.publish('game.offers', (gameId, role) => Offers.find({ gameId, role }, { ${isFixed ? 'sort: { round: 1 }, ' : ''}limit: 10 }));
Meteor.methods({ 'game.offer': (gameId, round, amount) => Offers.insertAsync({ gameId, role: 'buyer', round, amount }) });`),
    journey: journey(`
  const game = ddp.id();
  await step('open', () => Promise.all(['buyer', 'seller', 'broker'].map((role) => ddp.subscribe('game.offers', game, role))));
  for (const round of [1, 2, 3]) {
    await think('2500ms', '4s');
    await step('offer', () => ddp.call('game.offer', game, round, 4));
  }`),
  },
];

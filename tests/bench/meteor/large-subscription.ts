// Plants that publish too much.
import type { Plant } from './app.ts';
import { journey, server } from './source.ts';

export const LARGE_SUBSCRIPTIONS: Plant[] = [
  {
    // The whole word bank goes to a page that shows one list of it.
    name: 'large-word-bank',
    kind: 'large-subscription',
    names: ['wordBank'],
    load: '--users 20 --ramp 12s --duration 18s',
    server: (isFixed) =>
      server(`
const Words = new Mongo.Collection('words');
const Ratings = new Mongo.Collection('ratings');
Meteor.startup(async () => {
  await seed(Words, 10000, (i) => ({ list: i % 1000, text: Random.id(8), frequency: i % 97, syllables: 1 + (i % 4) }));
  await Words.createIndexAsync({ list: 1 });
});
Meteor.publish('wordBank', (list) => Words.find(${isFixed ? '{ list }' : ''}));
Meteor.methods({ rate: (list, value) => Ratings.insertAsync({ list, value }) });`),
    journey: journey(`
  const list = random.pick([1, 2, 3, 4]);
  await step('open', () => ddp.subscribe('wordBank', list));
  for (const value of [3, 6]) {
    await think('500ms', '1500ms');
    await step('rate', () => ddp.call('rate', list, value));
  }`),
  },
  {
    // Pictures are kept in the documents, and go out with the list of their titles.
    name: 'large-inline-pictures',
    kind: 'large-subscription',
    names: ['gallery'],
    load: '--burst 40 --duration 6s',
    server: (isFixed) =>
      server(`
import { randomBytes } from 'node:crypto';
const Faces = new Mongo.Collection('faces');
const Choices = new Mongo.Collection('choices');
Meteor.startup(() =>
  seed(Faces, 20, (i) => ({ title: 'Face ' + i, picture: 'data:image/jpeg;base64,' + randomBytes(110000).toString('base64') })),
);
Meteor.publish('gallery', () => Faces.find({}${isFixed ? ', { fields: { title: 1 } }' : ''}));
Meteor.methods({ choose: (title) => Choices.insertAsync({ title }) });`),
    journey: journey(`
  await step('connect', () => ddp.connect());
  await think('200ms', '2500ms');
  await step('gallery', () => ddp.subscribe('gallery'));
  await think('2s', '4s');
  await step('choose', () => ddp.call('choose', 'Face 3'));`),
  },
  {
    // Everybody gets everybody's guesses, and the page picks out its own.
    name: 'large-crowd-guesses',
    kind: 'large-subscription',
    names: ['guessFeed'],
    load: '--users 70 --duration 16s',
    server: (isFixed) =>
      server(`
const Guesses = new Mongo.Collection('guesses');
Meteor.startup(async () => {
  await seed(Guesses, 1500, (i) => ({ playerId: 'p' + Math.floor(i / 10), round: 1 + (i % 2), jar: i % 5, value: i % 500, at: new Date() }));
  await Guesses.createIndexAsync({ playerId: 1 });
});
Meteor.publish('guessFeed', (playerId) => Guesses.find(${isFixed ? '{ playerId }' : ''}));
Meteor.methods({
  async submitRound(playerId, round, values) {
    for (const [jar, value] of values.entries()) await Guesses.insertAsync({ playerId, round, jar, value, at: new Date() });
  },
});`),
    journey: journey(`
  const player = ddp.id();
  await think('0ms', '2s');
  await step('join', () => ddp.subscribe('guessFeed', player));
  for (const round of [1, 2]) {
    await think('1s', '2500ms');
    await step('guess', () => ddp.call('submitRound', player, round, [120, 340, 85, 410, 60]));
  }`),
  },
  {
    // A forum's whole history goes to a page that shows its last few posts.
    name: 'large-forum-history',
    kind: 'large-subscription',
    names: ['forum.thread'],
    load: '--rate 5/s --duration 14s',
    server: (isFixed) =>
      server(`
const Posts = new Mongo.Collection('posts');
const Topics = new Mongo.Collection('topics');
const Votes = new Mongo.Collection('votes');
Meteor.startup(async () => {
  await seed(Topics, 12, (topic) => ({ topic, title: 'Topic ' + topic }));
  await seed(Posts, 48000, (i) => ({
    topic: i % 12,
    postedAt: new Date(1.7e12 + i * 60000),
    author: { alias: 'Member ' + (i % 400), colour: 'teal' },
    body: ('I mostly agree with ' + i + ', although it depends. ').repeat(8),
    tags: ['opinion', 'wave-' + (i % 3)],
  }));
  await Posts.createIndexAsync({ topic: 1, postedAt: -1 });
});
Meteor.publish('forum.topics', () => Topics.find());
Meteor.publish('forum.thread', (topic) => Posts.find({ topic }, { sort: { postedAt: -1 }${isFixed ? ', limit: 10' : ''} }));
Meteor.methods({ 'forum.vote': (topic) => Votes.insertAsync({ topic }) });`),
    journey: journey(`
  const topic = random.pick([...Array(12).keys()]);
  await step('topics', () => ddp.subscribe('forum.topics'));
  await think('300ms', '800ms');
  await step('read', () => ddp.subscribe('forum.thread', topic));
  await think('1s', '2s');
  await step('vote', () => ddp.call('forum.vote', topic));`),
  },
];

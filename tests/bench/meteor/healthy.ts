// Well-written apps, at loads that they easily bear.
import type { Plant } from './app.ts';
import { journey, server } from './source.ts';
import { STUDY } from './study.ts';

export const HEALTHY: Plant[] = [
  { name: 'healthy-survey', kind: null, load: '--users 22 --ramp 12s --duration 18s', ...STUDY },
  {
    name: 'healthy-large-panel',
    kind: null,
    load: '--rate 6/s --duration 15s',
    server: () =>
      server(`
const Members = new Mongo.Collection('members');
Meteor.startup(async () => {
  await seed(Members, 180000, (i) => ({ code: 'm' + i, household: i >> 2, visits: 0 }));
  await Members.createIndexAsync({ code: 1 }, { unique: true });
  await Members.createIndexAsync({ household: 1 });
});
Meteor.publish('household', (household) => Members.find({ household }, { fields: { visits: 1 } }));
Meteor.methods({
  lookUp: (code) => Members.findOneAsync({ code }),
  checkIn: (code) => Members.updateAsync({ code }, { $inc: { visits: 1 } }),
});`),
    journey: journey(`
  const code = 'm' + Math.floor(Math.random() * 180000);
  const { household } = await step('look up', () => ddp.call('lookUp', code));
  await step('household', () => ddp.subscribe('household', household));
  await think('1s', '2s');
  await step('check in', () => ddp.call('checkIn', code));`),
  },
  {
    name: 'healthy-lecture-poll',
    kind: null,
    load: '--burst 40 --duration 12s',
    server: () =>
      server(`
const Polls = new Mongo.Collection('polls');
const Ballots = new Mongo.Collection('ballots');
Meteor.startup(() => seed(Polls, 5, (i) => ({ isOpen: i < 3, options: ['Yes', 'No', 'Unsure'] })));
Meteor.publish('polls.open', () => Polls.find({ isOpen: true }));
Meteor.methods({ vote: (poll, option) => Ballots.insertAsync({ poll, option }) });`),
    journey: journey(`
  await step('open', () => ddp.subscribe('polls.open'));
  for (const poll of [0, 1, 2]) {
    await think('1500ms', '4s');
    await step('vote', () => ddp.call('vote', poll, random.pick(['Yes', 'No'])));
  }`),
  },
  {
    name: 'healthy-unblocked-wait',
    kind: null,
    load: '--users 18 --duration 15s',
    server: () =>
      server(`
const Forms = new Mongo.Collection('forms');
Meteor.methods({
  begin: () => Forms.insertAsync({}),
  async checkPostcode(postcode) {
    this.unblock();
    await sleep(40 + Math.random() * 40);
    return postcode.length === 4;
  },
  fill: (id, postcode) => Forms.updateAsync(id, { $set: { postcode } }),
});`),
    journey: journey(`
  const id = await step('begin', () => ddp.call('begin'));
  for (const postcode of ['101', '1012']) {
    await think('800ms', '2s');
    await step('postcode', () => Promise.all([ddp.call('checkPostcode', postcode), ddp.call('fill', id, postcode)]));
  }`),
  },
  {
    name: 'healthy-concurrent-calls',
    kind: null,
    load: '--rate 4/s --duration 15s',
    server: () =>
      server(`
const Scales = new Mongo.Collection('scales');
const Marks = new Mongo.Collection('marks');
Meteor.startup(async () => {
  await seed(Scales, 15, (i) => ({ text: 'Statement ' + i, points: 7 }));
  await Marks.createIndexAsync({ sheet: 1, row: 1 });
});
Meteor.publish('scales', () => Scales.find());
Meteor.publish('marks', (sheet) => Marks.find({ sheet }));
Meteor.methods({
  clock: () => Date.now(),
  mark: (sheet, row, value) => Marks.upsertAsync({ sheet, row }, { $set: { value } }),
});`),
    journey: journey(`
  const sheet = ddp.id();
  await step('open', () => Promise.all([ddp.subscribe('scales'), ddp.subscribe('marks', sheet), ddp.call('clock')]));
  await think('1s', '3s');
  await step('grid', () => Promise.all([0, 1, 2, 3].map((row) => ddp.call('mark', sheet, row, 4))));`),
  },
  {
    name: 'healthy-small-rooms',
    kind: null,
    load: '--users 30 --ramp 12s --duration 18s',
    server: () =>
      server(`
const Lines = new Mongo.Collection('lines');
Meteor.startup(async () => {
  await seed(Lines, 40000, (i) => ({ room: i % 400, text: 'Hello there', at: new Date(1.7e12 + i * 1000) }));
  await Lines.createIndexAsync({ room: 1, at: -1 });
});
Meteor.publish('room', (room) => Lines.find({ room }, { sort: { at: -1 }, limit: 12 }));
Meteor.methods({ say: (room, text) => Lines.insertAsync({ room, text, at: new Date() }) });`),
    journey: journey(`
  const room = random.pick([1, 2, 3, 4, 5, 6, 7, 8]);
  await step('enter', () => ddp.subscribe('room', room));
  for (const text of ['Hi', 'I would share half', 'Agreed']) {
    await think('1s', '2500ms');
    await step('say', () => ddp.call('say', room, text));
  }`),
  },
  {
    name: 'healthy-slow-readers',
    kind: null,
    load: '--users 60 --duration 18s',
    server: () =>
      server(`
const Passages = new Mongo.Collection('passages');
const Readers = new Mongo.Collection('readers');
Meteor.startup(() => seed(Passages, 3, (page) => ({ page, text: 'The bus left at dawn. '.repeat(90) })));
Meteor.publish('passages', () => Passages.find());
Meteor.publish('reader', (id) => Readers.find(id));
Meteor.methods({
  sitDown: () => Readers.insertAsync({ page: 0 }),
  read: (id, page) => Readers.updateAsync(id, { $set: { page } }),
});`),
    journey: journey(`
  await think('0ms', '4s');
  const id = await step('open', async () => {
    await ddp.subscribe('passages');
    const id = await ddp.call('sitDown');
    await ddp.subscribe('reader', id);
    return id;
  });
  for (const page of [1, 2]) {
    await think('3s', '5s');
    await step('read', () => ddp.call('read', id, page));
  }`),
  },
  {
    name: 'healthy-scored-task',
    kind: null,
    load: '--burst 15 --duration 8s',
    server: () =>
      server(`
import { createHash } from 'node:crypto';
const Blocks = new Mongo.Collection('blocks');
Meteor.startup(async () => {
  await seed(Blocks, 30000, (i) => ({ person: 'p' + (i >> 3), median: 300 + (i % 500) }));
  await Blocks.createIndexAsync({ person: 1 });
});
const medianOf = (times) => [...times].sort((a, b) => a - b)[times.length >> 1];
Meteor.methods({
  async saveBlock(key, times) {
    check(times, [Number]);
    const person = createHash('sha256').update(key).digest('hex');
    await Blocks.insertAsync({ person, median: medianOf(times) });
    return Blocks.countDocuments({ person });
  },
});`),
    journey: journey(`
  const key = ddp.id();
  await step('connect', () => ddp.connect());
  for (let block = 0; block < 7; block++) {
    await think('800ms', '2s');
    const times = Array.from({ length: 60 }, () => random.pick([380, 420, 515, 610]));
    await step('block', () => ddp.call('saveBlock', key, times));
  }`),
  },
];

// Plants whose query has no fitting index.
import type { Plant } from './app.ts';
import { journey, server } from './source.ts';

export const MISSING_INDEXES: Plant[] = [
  {
    // The check for people who took part before reads the whole panel.
    name: 'index-repeat-check',
    kind: 'missing-index',
    names: ['participants', 'prolificId'],
    load: '--users 50 --ramp 12s --duration 18s',
    server: (isFixed) =>
      server(`
const Participants = new Mongo.Collection('participants');
Meteor.startup(async () => {
  await seed(Participants, 200000, (i) => ({ prolificId: 'p' + i, age: 18 + (i % 60), hasConsented: true }));
  ${isFixed ? 'await Participants.createIndexAsync({ prolificId: 1 });' : ''}
});
Meteor.methods({
  async enrol(prolificId) {
    check(prolificId, String);
    if (await Participants.findOneAsync({ prolificId })) throw new Meteor.Error('took-part');
    return Participants.insertAsync({ prolificId, hasConsented: false });
  },
  consent: (id) => Participants.updateAsync(id, { $set: { hasConsented: true } }),
});`),
    journey: journey(`
  const id = await step('enrol', () => ddp.call('enrol', ddp.id()));
  await think('1s', '3s');
  await step('consent', () => ddp.call('consent', id));`),
  },
  {
    // Each person's own trials are published out of those of all earlier sittings.
    name: 'index-own-trials',
    kind: 'missing-index',
    names: ['trials', 'sittingId'],
    load: '--rate 5/s --duration 14s',
    server: (isFixed) =>
      server(`
const Trials = new Mongo.Collection('trials');
Meteor.startup(async () => {
  await seed(Trials, 200000, (i) => ({ block: i % 4, word: 'green', ms: 400 + (i % 300), sittingId: 's' + (i >> 5) }));
  ${isFixed ? 'await Trials.createIndexAsync({ sittingId: 1 });' : ''}
});
Meteor.publish('trials.mine', (sittingId) => Trials.find({ sittingId }));
Meteor.methods({
  'trials.record': (sittingId, ms) => Trials.insertAsync({ block: 0, word: 'red', ms, sittingId }),
});`),
    journey: journey(`
  const sitting = ddp.id();
  await step('open', () => ddp.subscribe('trials.mine', sitting));
  for (const ms of [512, 640]) {
    await think('500ms', '1s');
    await step('respond', () => ddp.call('trials.record', sitting, ms));
  }`),
  },
  {
    // There is an index, but it starts with a field that the autosave's filter lacks.
    name: 'index-wrong-prefix',
    kind: 'missing-index',
    names: ['drafts', 'authorKey'],
    load: '--users 30 --duration 14s',
    server: (isFixed) =>
      server(`
const Drafts = new Mongo.Collection('drafts');
const Prompts = new Mongo.Collection('prompts');
Meteor.startup(async () => {
  await seed(Prompts, 4, (page) => ({ page, text: 'Describe your day.' }));
  await seed(Drafts, 160000, (i) => ({ wave: i % 5, authorKey: 'a' + (i >> 2), page: i % 4, text: 'A quiet day at home.' }));
  await Drafts.createIndexAsync({ wave: 1, authorKey: 1 });
  ${isFixed ? 'await Drafts.createIndexAsync({ authorKey: 1, page: 1 });' : ''}
});
Meteor.publish('prompts', () => Prompts.find());
Meteor.methods({
  async autosave(authorKey, page, text) {
    await Drafts.upsertAsync({ authorKey, page }, { $set: { text, wave: 5 } });
  },
});`),
    journey: journey(`
  const key = ddp.id();
  await step('open', () => ddp.subscribe('prompts'));
  for (const page of [0, 0, 1, 1]) {
    await think('400ms', '1200ms');
    await step('autosave', () => ddp.call('autosave', key, page, 'Went for a walk ' + ddp.id()));
  }`),
  },
  {
    // A class starts together, and each pupil's quota is counted.
    name: 'index-quota-count',
    kind: 'missing-index',
    names: ['assignments', 'cohort'],
    load: '--burst 40 --duration 6s',
    server: (isFixed) =>
      server(`
const Assignments = new Mongo.Collection('assignments');
Meteor.startup(async () => {
  await seed(Assignments, 180000, (i) => ({ cohort: 'c' + (i % 3000), arm: i % 7 < 3 ? 'control' : 'nudge' }));
  ${isFixed ? 'await Assignments.createIndexAsync({ cohort: 1, arm: 1 });' : ''}
});
Meteor.methods({
  async assignArm(cohort) {
    const control = await Assignments.countDocuments({ cohort, arm: 'control' });
    const nudge = await Assignments.countDocuments({ cohort, arm: 'nudge' });
    return Assignments.insertAsync({ cohort, arm: control <= nudge ? 'control' : 'nudge' });
  },
  finish: (id) => Assignments.updateAsync(id, { $set: { finishedAt: new Date() } }),
});`),
    journey: journey(`
  await step('connect', () => ddp.connect());
  await think('500ms', '3s');
  const id = await step('assign', () => ddp.call('assignArm', 'c42'));
  await think('1s', '3s');
  await step('finish', () => ddp.call('finish', id));`),
  },
];

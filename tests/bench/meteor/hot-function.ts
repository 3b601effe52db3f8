// Plants in which one function burns the CPU.
import type { Plant } from './app.ts';
import { declared, journey, server } from './source.ts';

function hot(name: string, plant: Omit<Plant, 'kind' | 'names'>): Plant {
  return { ...plant, kind: 'hot-function', names: declared(plant.server(false), name) };
}

export const HOT_FUNCTIONS: Plant[] = [
  // A password hash makes the pseudonyms, where a keyed hash would do.
  hot('pseudonymFor', {
    name: 'hot-pseudonym',
    load: '--burst 55 --duration 6s',
    server: (isFixed) =>
      server(`
import { createHmac, pbkdf2Sync } from 'node:crypto';
const Subjects = new Mongo.Collection('subjects');
const PEPPER = Random.secret();
function pseudonymFor(studentNumber) {
  return ${isFixed ? "createHmac('sha512', PEPPER).update(studentNumber).digest('hex')" : "pbkdf2Sync(studentNumber, PEPPER, 210000, 32, 'sha512').toString('hex')"};
}
Meteor.methods({
  async register(studentNumber) {
    check(studentNumber, String);
    return Subjects.insertAsync({ pseudonym: pseudonymFor(studentNumber) });
  },
  setAge: (id, age) => Subjects.updateAsync(id, { $set: { age } }),
});`),
    journey: journey(`
  await step('connect', () => ddp.connect());
  await think('500ms', '3s');
  const id = await step('register', () => ddp.call('register', ddp.id()));
  await think('1s', '3s');
  await step('age', () => ddp.call('setAge', id, 21));`),
  }),
  // The norm group's confidence interval is bootstrapped anew for each person's feedback.
  hot('bootstrapInterval', {
    name: 'hot-bootstrap',
    load: '--users 24 --ramp 12s --duration 18s',
    server: (isFixed) =>
      server(`
const Results = new Mongo.Collection('results');
const NORMS = Array.from({ length: 2000 }, (_, i) => 20 + ((i * 37) % 61));
function bootstrapInterval(sample) {
  const means = [];
  for (let round = 0; round < 10000; round++) {
    let sum = 0;
    for (let i = 0; i < sample.length; i++) sum += sample[Math.floor(Math.random() * sample.length)];
    means.push(sum / sample.length);
  }
  means.sort((a, b) => a - b);
  return [means[250], means[9750]];
}
${isFixed ? 'const INTERVAL = bootstrapInterval(NORMS);' : ''}
Meteor.methods({
  submitScale: (score) => Results.insertAsync({ score }),
  async feedback(id) {
    const { score } = await Results.findOneAsync(id);
    return { score, norm: ${isFixed ? 'INTERVAL' : 'bootstrapInterval(NORMS)'} };
  },
});`),
    journey: journey(`
  const id = await step('submit', () => ddp.call('submitScale', 48));
  await think('500ms', '1500ms');
  await step('feedback', () => ddp.call('feedback', id));
  await think('500ms', '1500ms');`),
  }),
  // A pattern that starts with a wildcard reads the rest of an essay from each of its characters.
  hot('mentionsEmail', {
    name: 'hot-email-pattern',
    load: '--users 16 --duration 14s',
    server: (isFixed) =>
      server(`
const Essays = new Mongo.Collection('essays');
const Tasks = new Mongo.Collection('tasks');
Meteor.startup(() => seed(Tasks, 2, (i) => ({ title: 'Task ' + i })));
Meteor.publish('tasks', () => Tasks.find());
const mentionsEmail = (text) => {
  return /${isFixed ? '' : '.*'}\\w@\\w+\\.\\w+/.test(text);
};
Meteor.methods({
  async 'essays.hand-in'(text) {
    check(text, String);
    return Essays.insertAsync({ text, needsReview: mentionsEmail(text) });
  },
});`),
    journey: journey(`
  await step('open', () => ddp.subscribe('tasks'));
  for (const task of [1, 2]) {
    await think('700ms', '1500ms');
    const text = 'When I moved to the city I found it hard to make new friends. '.repeat(200) + task;
    await step('hand in', () => ddp.call('essays.hand-in', text));
  }`),
  }),
  // The list of occupations is sorted for every search, with a new collator for every comparison.
  hot('sortedOccupations', {
    name: 'hot-locale-sort',
    load: '--rate 4/s --duration 14s',
    server: (isFixed) =>
      server(`
const Profiles = new Mongo.Collection('profiles');
const OCCUPATIONS = Array.from({ length: 4000 }, () => Random.id(12).toLowerCase());
function sortedOccupations() {
  return [...OCCUPATIONS].sort((a, b) => a.localeCompare(b, 'de', { sensitivity: 'base' }));
}
${isFixed ? 'const SORTED = sortedOccupations();' : ''}
Meteor.methods({
  suggest: (prefix) => ${isFixed ? 'SORTED' : 'sortedOccupations()'}.filter((title) => title.startsWith(prefix)).slice(0, 10),
  saveOccupation: (title) => Profiles.insertAsync({ title }),
});`),
    journey: journey(`
  for (const prefix of ['b', 'ba']) {
    await step('search', () => ddp.call('suggest', prefix));
    await think('300ms', '900ms');
  }
  await step('save', () => ddp.call('saveOccupation', 'baker'));`),
  }),
];

// The plants that the rules must never be tuned on: four plants for each of the five causes, and four healthy apps.
import type { Plant } from './app.ts';
import { declared, journey, server } from './source.ts';

const unblock = (isFixed: boolean): string => (isFixed ? 'this.unblock();' : '');

function hot(name: string, plant: Omit<Plant, 'kind' | 'names'>): Plant {
  return { ...plant, kind: 'hot-function', names: declared(plant.server(false), name) };
}

export const PLANTS: Plant[] = [
  {
    // Only one branch of an $or has an index.
    name: 'index-either-partner',
    kind: 'missing-index',
    names: ['dyads', 'responder'],
    load: '--users 56 --ramp 10s --duration 17s',
    server: (isFixed) =>
      server(`
const Dyads = new Mongo.Collection('dyads');
Meteor.startup(async () => {
  await seed(Dyads, 220000, (i) => ({ proposer: 'a' + i, responder: 'b' + i, stake: 10 }));
  await Dyads.createIndexAsync({ proposer: 1 });
  ${isFixed ? 'await Dyads.createIndexAsync({ responder: 1 });' : ''}
});
Meteor.methods({
  myGames: (me) => Dyads.find({ $or: [{ proposer: me }, { responder: me }] }).fetchAsync(),
  accept: (id) => Dyads.updateAsync(id, { $set: { acceptedAt: new Date() } }),
});`),
    journey: journey(`
  const games = await step('games', () => ddp.call('myGames', 'b' + Math.floor(Math.random() * 220000)));
  await think('1s', '2500ms');
  await step('accept', () => ddp.call('accept', games[0]._id));`),
  },
  {
    // Starting a task again removes the person's practice samples from a large log.
    name: 'index-clear-practice',
    kind: 'missing-index',
    names: ['gazeSamples', 'runToken'],
    load: '--burst 60 --duration 7s',
    server: (isFixed) =>
      server(`
const Samples = new Mongo.Collection('gazeSamples');
Meteor.startup(async () => {
  await seed(Samples, 260000, (i) => ({ x: i % 1280, y: i % 720, runToken: 'r' + (i >> 7) }));
  ${isFixed ? 'await Samples.createIndexAsync({ runToken: 1 });' : ''}
});
Meteor.methods({
  sample: (runToken, x, y) => Samples.insertAsync({ x, y, runToken }),
  recalibrate: (runToken) => Samples.removeAsync({ runToken }),
});`),
    journey: journey(`
  const run = ddp.id();
  await ddp.connect();
  for (const x of [200, 900]) {
    await think('300ms', '2500ms');
    await step('look', () => ddp.call('sample', run, x, 300));
    await think('200ms', '600ms');
    await step('recalibrate', () => ddp.call('recalibrate', run));
  }`),
  },
  {
    // An aggregation's first stage matches a nested field that has no index.
    name: 'index-class-average',
    kind: 'missing-index',
    names: ['quizScores', 'school.code'],
    load: '--users 40 --duration 13s',
    server: (isFixed) =>
      server(`
const Scores = new Mongo.Collection('quizScores');
Meteor.startup(async () => {
  await seed(Scores, 240000, (i) => ({ school: { region: i % 9, code: 'k' + (i % 8000) }, correct: i % 21 }));
  ${isFixed ? "await Scores.createIndexAsync({ 'school.code': 1 });" : ''}
});
Meteor.methods({
  'quiz.store': (code, correct) => Scores.insertAsync({ school: { region: 1, code }, correct }),
  'quiz.compare': (code) =>
    Scores.rawCollection()
      .aggregate([{ $match: { 'school.code': code } }, { $group: { _id: null, mean: { $avg: '$correct' } } }])
      .toArray(),
});`),
    journey: journey(`
  const code = 'k' + Math.floor(Math.random() * 8000);
  await think('300ms', '1500ms');
  await step('store', () => ddp.call('quiz.store', code, 14));
  await step('compare', () => ddp.call('quiz.compare', code));
  await think('300ms', '900ms');`),
  },
  {
    // The search for the next unlabelled item reads all the labelled ones, and sorts the rest.
    name: 'index-next-unlabelled',
    kind: 'missing-index',
    names: ['snippets', 'stage'],
    load: '--rate 11/s --duration 9s',
    server: (isFixed) =>
      server(`
const Snippets = new Mongo.Collection('snippets');
const Labels = new Mongo.Collection('labels');
Meteor.startup(async () => {
  await seed(Snippets, 230000, (i) => ({ text: 'Snippet ' + i, priority: (i * 31) % 997, stage: i % 100 ? 'done' : 'open' }));
  ${isFixed ? 'await Snippets.createIndexAsync({ stage: 1, priority: -1 });' : ''}
});
Meteor.methods({
  nextSnippet: () => Snippets.findOneAsync({ stage: 'open' }, { sort: { priority: -1 } }),
  async label(id, label) {
    await Labels.insertAsync({ snippet: id, label });
    await Snippets.updateAsync(id, { $set: { stage: 'done' } });
  },
});`),
    journey: journey(`
  for (const label of ['neutral', 'hostile', 'neutral']) {
    const { _id } = await step('next', () => ddp.call('nextSnippet'));
    await think('500ms', '1s');
    await step('label', () => ddp.call('label', _id, label));
  }`),
  },
  {
    // The interface's texts go out in every language.
    name: 'large-all-languages',
    kind: 'large-subscription',
    names: ['i18n.strings'],
    load: '--burst 36 --duration 6s',
    server: (isFixed) =>
      server(`
const Strings = new Mongo.Collection('strings');
const Consents = new Mongo.Collection('consents');
Meteor.startup(async () => {
  await seed(Strings, 7200, (i) => ({ locale: 'l' + (i % 120), key: 'screen.' + Math.floor(i / 120), text: Random.id(70) }));
  await Strings.createIndexAsync({ locale: 1 });
});
Meteor.publish('i18n.strings', (locale) => Strings.find(${isFixed ? '{ locale }' : '{}'}));
Meteor.methods({ agree: (locale) => Consents.insertAsync({ locale }) });`),
    journey: journey(`
  const locale = random.pick(['l1', 'l2', 'l3']);
  await ddp.connect();
  await think('200ms', '2s');
  await step('landing', () => ddp.subscribe('i18n.strings', locale));
  await think('1s', '3s');
  await step('agree', () => ddp.call('agree', locale));`),
  },
  {
    // A list of a person's earlier sessions carries each one's raw mouse track.
    name: 'large-mouse-tracks',
    kind: 'large-subscription',
    names: ['pastSessions'],
    load: '--users 30 --duration 13s',
    server: (isFixed) =>
      server(`
const Sessions = new Mongo.Collection('trackedSessions');
const Intents = new Mongo.Collection('intents');
Meteor.startup(async () => {
  await seed(Sessions, 240, (i) => ({
    owner: i % 40,
    title: 'Session ' + i,
    track: Array.from({ length: 3000 }, (_, t) => ({ t: t * 16, x: (t * 7 + i) % 1280, y: (t * 13) % 720 })),
  }));
  await Sessions.createIndexAsync({ owner: 1 });
});
Meteor.publish('pastSessions', (owner) => Sessions.find({ owner }${isFixed ? ', { fields: { track: 0 } }' : ''}));
Meteor.methods({ bookNext: (owner) => Intents.insertAsync({ owner }) });`),
    journey: journey(`
  const owner = Math.floor(Math.random() * 40);
  await think('0ms', '1200ms');
  await step('history', () => ddp.subscribe('pastSessions', owner));
  await think('500ms', '1200ms');
  await step('book', () => ddp.call('bookNext', owner));`),
  },
  {
    // A hand-written publication sends every place, for a picker that shows one district.
    name: 'large-place-picker',
    kind: 'large-subscription',
    names: ['placeOptions'],
    load: '--users 32 --ramp 9s --duration 16s',
    server: (isFixed) =>
      server(`
const Homes = new Mongo.Collection('homes');
const PLACES = Array.from({ length: 12000 }, (_, i) => ({ district: i % 600, label: Random.id(14), postcode: 10000 + i }));
Meteor.publish('placeOptions', function (district) {
  for (const place of PLACES${isFixed ? '.filter((each) => each.district === district)' : ''}) this.added('places', 'z' + place.postcode, place);
  this.ready();
});
Meteor.methods({ setHome: (district) => Homes.insertAsync({ district }) });`),
    journey: journey(`
  const district = Math.floor(Math.random() * 600);
  await step('picker', () => ddp.subscribe('placeOptions', district));
  await think('1s', '2s');
  await step('home', () => ddp.call('setHome', district));`),
  },
  {
    // A publication of two cursors leaves its second one unfiltered.
    name: 'large-unfiltered-join',
    kind: 'large-subscription',
    names: ['vignette.withChoices'],
    load: '--rate 7/s --duration 10s',
    server: (isFixed) =>
      server(`
const Vignettes = new Mongo.Collection('vignettes');
const Alternatives = new Mongo.Collection('alternatives');
const Picks = new Mongo.Collection('picks');
Meteor.startup(async () => {
  await seed(Vignettes, 1500, (number) => ({ number, text: 'You are offered a flat.' }));
  await seed(Alternatives, 9000, (i) => ({ vignette: i % 1500, attributes: { rent: 400 + (i % 900), rooms: 1 + (i % 4), commute: i % 60 }, blurb: Random.id(120) }));
  await Vignettes.createIndexAsync({ number: 1 });
  await Alternatives.createIndexAsync({ vignette: 1 });
});
Meteor.publish('vignette.withChoices', (number) => [Vignettes.find({ number }), Alternatives.find(${isFixed ? '{ vignette: number }' : '{}'})]);
Meteor.methods({ pick: (number, choice) => Picks.insertAsync({ number, choice }) });`),
    journey: journey(`
  const number = Math.floor(Math.random() * 1500);
  await step('vignette', () => ddp.subscribe('vignette.withChoices', number));
  await think('1s', '2s');
  await step('pick', () => ddp.call('pick', number, 2));`),
  },
  {
    // A method waits for a partner to be found, while the person answers filler items.
    name: 'blocking-await-partner',
    kind: 'blocking-call',
    names: ['lobby.match'],
    load: '--burst 32 --duration 8s',
    server: (isFixed) =>
      server(`
const Tickets = new Mongo.Collection('tickets');
Meteor.methods({
  'lobby.enter': () => Tickets.insertAsync({ fillers: 0 }),
  async 'lobby.match'(id) {
    ${unblock(isFixed)}
    Meteor.setTimeout(() => Tickets.updateAsync(id, { $set: { partner: 'bot' } }), 1500 + Math.random() * 1200);
    for (;;) {
      await sleep(500);
      const { partner } = await Tickets.findOneAsync(id);
      if (partner) return partner;
    }
  },
  'lobby.filler': (id) => Tickets.updateAsync(id, { $inc: { fillers: 1 } }),
});`),
    journey: journey(`
  await ddp.connect();
  await think('200ms', '3s');
  const id = await step('enter', () => ddp.call('lobby.enter'));
  const match = ddp.call('lobby.match', id);
  for (let item = 0; item < 3; item++) {
    await think('300ms', '900ms');
    await step('filler', () => ddp.call('lobby.filler', id));
  }
  await match;`),
  },
  {
    // A recording goes to storage part by part, while the next sentence is fetched.
    name: 'blocking-audio-upload',
    kind: 'blocking-call',
    names: ['archiveRecording'],
    load: '--users 26 --ramp 8s --duration 16s',
    server: (isFixed) =>
      server(`
const Sentences = new Mongo.Collection('sentences');
const Recordings = new Mongo.Collection('recordings');
Meteor.startup(() => seed(Sentences, 6, (order) => ({ order, text: 'The north wind and the sun.' })));
Meteor.publish('sentence', (order) => Sentences.find({ order }));
const putPart = () => sleep(150 + Math.random() * 100);
Meteor.methods({
  async archiveRecording(order, parts) {
    ${unblock(isFixed)}
    for (const part of parts) await putPart(part);
    return Recordings.insertAsync({ order, parts: parts.length });
  },
});`),
    journey: journey(`
  await step('first', () => ddp.subscribe('sentence', 0));
  const uploads = [];
  for (const order of [1, 2]) {
    await think('1s', '2s');
    uploads.push(ddp.call('archiveRecording', order - 1, [1, 2, 3, 4].map(() => ddp.id(200))));
    await step('following', () => ddp.subscribe('sentence', order));
  }
  await Promise.all(uploads);`),
  },
  {
    // Every answer is copied to a spreadsheet service, and the copies queue up ahead of the next answers.
    name: 'blocking-sheet-mirror',
    kind: 'blocking-call',
    names: ['sheet.append'],
    load: '--rate 3/s --duration 14s',
    server: (isFixed) =>
      server(`
const Judgements = new Mongo.Collection('judgements');
Meteor.methods({
  judge: (pair, side) => Judgements.insertAsync({ pair, side }),
  async 'sheet.append'(id) {
    ${unblock(isFixed)}
    const row = await Judgements.findOneAsync(id);
    await sleep(800 + Math.random() * 300);
    return row.pair;
  },
});`),
    journey: journey(`
  const copies = [];
  for (const pair of [1, 2, 3, 4]) {
    const id = await step('judge', () => ddp.call('judge', pair, 'left'));
    copies.push(ddp.call('sheet.append', id));
    await think('150ms', '450ms');
  }
  await Promise.all(copies);`),
  },
  {
    // The server times the exposure of a stimulus, and key presses wait behind it.
    name: 'blocking-exposure-timer',
    kind: 'blocking-call',
    names: ['runExposure'],
    load: '--users 20 --duration 12s',
    server: (isFixed) =>
      server(`
const Screens = new Mongo.Collection('screens');
const Presses = new Mongo.Collection('presses');
Meteor.publish('screen', (id) => Screens.find(id));
Meteor.methods({
  openScreen: () => Screens.insertAsync({ isShown: false }),
  async runExposure(id) {
    ${unblock(isFixed)}
    await Screens.updateAsync(id, { $set: { isShown: true } });
    await sleep(2000);
    await Screens.updateAsync(id, { $set: { isShown: false } });
  },
  press: (id, key) => Presses.insertAsync({ screen: id, key }),
});`),
    journey: journey(`
  await think('0ms', '1s');
  const id = await step('open', () => ddp.call('openScreen'));
  await step('screen', () => ddp.subscribe('screen', id));
  const exposure = ddp.call('runExposure', id);
  await think('400ms', '900ms');
  await step('press', () => ddp.call('press', id, 'j'));
  await exposure;`),
  },
  {
    // Pages are cut with skip, which Meteor can only poll.
    name: 'observers-skip-pages',
    kind: 'observers',
    names: ['cards'],
    load: '--users 190 --ramp 9s --duration 17s',
    server: (isFixed) =>
      server(`
const Cards = new Mongo.Collection('cards');
Meteor.startup(async () => {
  await seed(Cards, 48000, (i) => ({ deck: Math.floor(i / 24), position: i % 24, word: Random.id(7), pile: 0 }));
  await Cards.createIndexAsync({ deck: 1, position: 1 });
});
Meteor.publish('deck.page', (deck, page) =>
  ${isFixed ? 'Cards.find({ deck, position: { $gte: page * 6, $lt: page * 6 + 6 } })' : 'Cards.find({ deck }, { sort: { position: 1 }, skip: page * 6, limit: 6 })'},
);
Meteor.methods({ sortCard: (deck, position, pile) => Cards.updateAsync({ deck, position }, { $set: { pile } }) });`),
    journey: journey(`
  const deck = Math.floor(Math.random() * 2000);
  await step('deal', () => Promise.all([1, 2].map((page) => ddp.subscribe('deck.page', deck, page))));
  for (const position of [6, 7]) {
    await think('4s', '6s');
    await step('sort', () => ddp.call('sortCard', deck, position, 2));
  }`),
  },
  {
    // A $slice in the projection makes the observers poll.
    name: 'observers-slice-projection',
    kind: 'observers',
    names: ['negotiations'],
    load: '--rate 14/s --duration 13s',
    server: (isFixed) =>
      server(`
const Negotiations = new Mongo.Collection('negotiations');
Meteor.startup(async () => {
  await seed(Negotiations, 36000, (i) => ({
    table: Math.floor(i / 12),
    side: i % 2 ? 'union' : 'firm',
    bids: [1, 2, 3, 4].map((turn) => ({ turn, wage: 10 + turn })),
  }));
  await Negotiations.createIndexAsync({ table: 1, side: 1 });
});
Meteor.publish('table.side', (table, side) =>
  Negotiations.find({ table, side }, { fields: { side: 1, bids: ${isFixed ? '1' : '{ $slice: -3 }'} } }),
);
Meteor.methods({ bid: (table, wage) => Negotiations.updateAsync({ table, side: 'union' }, { $push: { bids: { turn: 5, wage } } }) });`),
    journey: journey(`
  const table = Math.floor(Math.random() * 3000);
  await step('sit', () => Promise.all(['union', 'firm'].map((side) => ddp.subscribe('table.side', table, side))));
  for (const wage of [18, 16, 15]) {
    await think('3s', '4s');
    await step('bid', () => ddp.call('bid', table, wage));
  }`),
  },
  {
    // A clause for preview testers puts each person's key in the query for the one public protocol.
    name: 'observers-tester-clause',
    kind: 'observers',
    names: ['protocols'],
    load: '--burst 180 --duration 12s',
    server: (isFixed) =>
      server(`
const Protocols = new Mongo.Collection('protocols');
Meteor.startup(() =>
  seed(Protocols, 1, () => ({
    isLive: true,
    testers: ['lab'],
    answered: 0,
    items: Array.from({ length: 70 }, (_, i) => ({ key: 'q' + i, text: 'Statement ' + i, scale: { from: 1, to: 7 } })),
  })),
);
Meteor.publish('protocol', (me) =>
  Protocols.find(${isFixed ? "me === 'lab' ? { testers: me } : { isLive: true }" : '{ $or: [{ isLive: true }, { testers: me }] }'}, { fields: { items: 1 } }),
);
Meteor.methods({ countAnswer: () => Protocols.updateAsync('d10000000', { $inc: { answered: 1 } }) });`),
    journey: journey(`
  await ddp.connect();
  await think('200ms', '4s');
  await step('protocol', () => ddp.subscribe('protocol', ddp.id()));
  for (let answer = 0; answer < 3; answer++) {
    await think('2500ms', '5s');
    await step('answer', () => ddp.call('countAnswer'));
  }`),
  },
  {
    // Everybody asks for the same stimuli, each in an order of their own.
    name: 'observers-shuffled-list',
    kind: 'observers',
    names: ['melodies'],
    load: '--users 200 --ramp 8s --duration 18s',
    server: (isFixed) =>
      server(`
const Melodies = new Mongo.Collection('melodies');
Meteor.startup(async () => {
  await seed(Melodies, 8, (number) => ({ number, plays: 0, notes: Array.from({ length: 36 }, (_, i) => ({ pitch: 60 + (i % 12), beats: 1 })) }));
  await Melodies.createIndexAsync({ number: 1 });
});
Meteor.publish('playlist', (order) =>
  Melodies.find({ number: { $in: ${isFixed ? '[...order].sort()' : 'order'} } }, { fields: { plays: 0 } }),
);
Meteor.methods({ heard: (numbers) => Melodies.updateAsync({ number: { $in: numbers } }, { $inc: { plays: 1 } }, { multi: true }) });`),
    journey: journey(`
  const order = [...Array(8).keys()].map((n) => [Math.random(), n]).sort((a, b) => a[0] - b[0]).map((pair) => pair[1]);
  await step('playlist', () => ddp.subscribe('playlist', order));
  for (const from of [0, 3]) {
    await think('3500ms', '6s');
    await step('compare', () => ddp.call('heard', order.slice(from, from + 3)));
  }`),
  },
  // A typed word is compared with the whole lexicon, also when it is spelt right.
  hot('nearestWord', {
    name: 'hot-spelling-distance',
    load: '--users 22 --duration 13s',
    server: (isFixed) =>
      server(`
const Recalls = new Mongo.Collection('recalls');
const LEXICON = [...Array.from({ length: 60000 }, () => Random.id(10).toLowerCase()), 'strawberry', 'lighthouse'];
const KNOWN = new Set(LEXICON);
function nearestWord(typed) {
  ${isFixed ? 'if (KNOWN.has(typed)) return typed;' : ''}
  let best = '';
  let least = Infinity;
  for (const word of LEXICON) {
    let above = [];
    for (let j = 0; j <= word.length; j++) above.push(j);
    for (let i = 1; i <= typed.length; i++) {
      const row = [i];
      for (let j = 1; j <= word.length; j++) row.push(Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (typed[i - 1] === word[j - 1] ? 0 : 1)));
      above = row;
    }
    if (above[word.length] < least) [best, least] = [word, above[word.length]];
  }
  return best;
}
Meteor.methods({ recall: (typed) => Recalls.insertAsync({ typed, word: nearestWord(typed) }) });`),
    journey: journey(`
  for (const typed of ['strawberry', 'lighthouse']) {
    await think('400ms', '1200ms');
    await step('recall', () => ddp.call('recall', typed));
  }`),
  }),
  // The whole item bank is copied through JSON to hand out one form of it.
  hot('formFor', {
    name: 'hot-json-copy',
    load: '--burst 48 --duration 6s',
    server: (isFixed) =>
      server(`
const Takers = new Mongo.Collection('takers');
const BANK = Array.from({ length: 5000 }, (_, form) =>
  Array.from({ length: 10 }, (_, i) => ({ stem: 'Problem ' + form + '.' + i, options: ['A', 'B', 'C', 'D'], model: { a: 1.25, b: i / 7 } })),
);
function formFor(number) {
  return ${isFixed ? 'JSON.parse(JSON.stringify(BANK[number]))' : 'JSON.parse(JSON.stringify(BANK))[number]'};
}
Meteor.methods({
  startTest: (number) => formFor(number),
  endTest: (number, correct) => Takers.insertAsync({ number, correct }),
});`),
    journey: journey(`
  const number = Math.floor(Math.random() * 5000);
  await ddp.connect();
  await think('300ms', '3s');
  await step('start', () => ddp.call('startTest', number));
  await think('1s', '3s');
  await step('end', () => ddp.call('endTest', number, 7));`),
  }),
  // Used codes are looked up in an array, once for each code there is.
  hot('freeVoucher', {
    name: 'hot-nested-includes',
    load: '--users 28 --ramp 10s --duration 17s',
    server: (isFixed) =>
      server(`
const Rewards = new Mongo.Collection('rewards');
const CODES = Array.from({ length: 30000 }, (_, i) => 100000 + i * 7);
const used = ${isFixed ? 'new Set(CODES.slice(0, 24000))' : 'CODES.slice(0, 24000)'};
function freeVoucher() {
  for (const code of CODES) {
    if (used.${isFixed ? 'has' : 'includes'}(code)) continue;
    used.${isFixed ? 'add' : 'push'}(code);
    return code;
  }
}
Meteor.methods({
  complete: () => Rewards.insertAsync({ at: new Date() }),
  claim: (id) => Rewards.updateAsync(id, { $set: { voucher: freeVoucher() } }),
});`),
    journey: journey(`
  const id = await step('complete', () => ddp.call('complete'));
  await think('400ms', '1s');
  await step('claim', () => ddp.call('claim', id));
  await think('200ms', '600ms');`),
  }),
  // An adaptive test works out its posterior on a needlessly fine grid.
  hot('estimateAbility', {
    name: 'hot-fine-grid',
    load: '--rate 4/s --duration 11s',
    server: (isFixed) =>
      server(`
const Estimates = new Mongo.Collection('estimates');
const estimateAbility = (outcomes) => {
  let mass = 0;
  let moment = 0;
  for (let theta = -4; theta <= 4; theta += ${isFixed ? '0.05' : '0.00003'}) {
    let weight = Math.exp((-theta * theta) / 2);
    for (let item = 0; item < outcomes.length; item++) {
      const p = 1 / (1 + Math.exp(item / 10 - 2 - theta));
      weight *= outcomes[item] ? p : 1 - p;
    }
    mass += weight;
    moment += weight * theta;
  }
  return moment / mass;
};
Meteor.methods({
  'cat.begin': () => Estimates.insertAsync({ theta: 0 }),
  'cat.update': (id, outcomes) => Estimates.updateAsync(id, { $set: { theta: estimateAbility(outcomes) } }),
});`),
    journey: journey(`
  const id = await step('begin', () => ddp.call('cat.begin'));
  for (const length of [36, 44]) {
    await think('500ms', '1200ms');
    await step('block', () => ddp.call('cat.update', id, Array.from({ length }, () => random.pick([0, 1]))));
  }`),
  }),
  {
    name: 'healthy-shared-schedule',
    kind: null,
    load: '--users 90 --ramp 10s --duration 17s',
    server: () =>
      server(`
const Slots = new Mongo.Collection('slots');
const Bookings = new Mongo.Collection('bookings');
Meteor.startup(async () => {
  await seed(Slots, 24, (hour) => ({ hour, week: 1, taken: 0 }));
  await Slots.createIndexAsync({ week: 1, hour: 1 });
});
Meteor.publish('week', (week) => Slots.find({ week }, { fields: { hour: 1 } }));
Meteor.methods({
  async reserve(hour) {
    await Slots.updateAsync({ week: 1, hour }, { $inc: { taken: 1 } });
    return Bookings.insertAsync({ hour });
  },
});`),
    journey: journey(`
  await step('calendar', () => ddp.subscribe('week', 1));
  await think('4s', '8s');
  await step('reserve', () => ddp.call('reserve', random.pick([9, 11, 14, 16])));`),
  },
  {
    name: 'healthy-indexed-summary',
    kind: null,
    load: '--rate 5/s --duration 13s',
    server: () =>
      server(`
const Nights = new Mongo.Collection('nights');
Meteor.startup(async () => {
  await seed(Nights, 140000, (i) => ({ sleeper: i % 5000, day: Math.floor(i / 5000), hours: 5 + (i % 4) }));
  await Nights.createIndexAsync({ sleeper: 1, day: -1 });
});
Meteor.publish('lastWeek', (sleeper) => Nights.find({ sleeper }, { sort: { day: -1 }, limit: 7 }));
Meteor.methods({
  logNight: (sleeper, hours) => Nights.insertAsync({ sleeper, day: 28, hours }),
  meanHours: (sleeper) =>
    Nights.rawCollection().aggregate([{ $match: { sleeper } }, { $group: { _id: null, mean: { $avg: '$hours' } } }]).toArray(),
});`),
    journey: journey(`
  const sleeper = Math.floor(Math.random() * 5000);
  await step('week', () => ddp.subscribe('lastWeek', sleeper));
  await think('1s', '2s');
  await step('log', () => ddp.call('logNight', sleeper, 7));
  await step('summary', () => ddp.call('meanHours', sleeper));`),
  },
  {
    name: 'healthy-deferred-receipt',
    kind: null,
    load: '--burst 28 --duration 9s',
    server: () =>
      server(`
import { createHmac } from 'node:crypto';
const Pledges = new Mongo.Collection('pledges');
const KEY = Random.secret();
Meteor.publish('pledge', (id) => Pledges.find(id));
Meteor.methods({
  async pledge(amount) {
    check(amount, Number);
    const id = await Pledges.insertAsync({ amount });
    Meteor.defer(async () => {
      await sleep(900);
      await Pledges.updateAsync(id, { $set: { hasReceipt: true } });
    });
    return id;
  },
  exitCode: (id) => createHmac('sha256', KEY).update(id).digest('hex').slice(0, 8),
});`),
    journey: journey(`
  await ddp.connect();
  await think('500ms', '5s');
  const id = await step('pledge', () => ddp.call('pledge', 3));
  await step('status', () => ddp.subscribe('pledge', id));
  await think('2s', '4s');
  await step('exit', () => ddp.call('exitCode', id));`),
  },
  {
    name: 'healthy-batched-keystrokes',
    kind: null,
    load: '--users 24 --duration 14s',
    server: () =>
      server(`
const Phrases = new Mongo.Collection('phrases');
const Keystrokes = new Mongo.Collection('keystrokes');
Meteor.startup(() => seed(Phrases, 60, (i) => ({ set: i % 3, text: 'The quick brown fox ' + i })));
Meteor.publish('phrases', (set) => Phrases.find({ set }));
Meteor.methods({
  async flush(typist, gaps) {
    check(gaps, [Number]);
    await Keystrokes.rawCollection().insertMany(gaps.map((gap) => ({ _id: Random.id(), typist, gap })));
  },
});`),
    journey: journey(`
  const typist = ddp.id();
  await think('0ms', '2s');
  await step('phrases', () => ddp.subscribe('phrases', random.pick([0, 1, 2])));
  for (let phrase = 0; phrase < 3; phrase++) {
    await think('1s', '2500ms');
    await step('type', () => ddp.call('flush', typist, Array.from({ length: 10 }, () => random.pick([90, 140, 210]))));
  }`),
  },
];

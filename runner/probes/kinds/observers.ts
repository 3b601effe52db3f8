// Reads a Meteor app's observers, the live queries behind its publications, through the inspector. It only reads.
import type { ObserverGroup } from '../../core/probes.ts';
import { QUERIES_TO_COMPARE, QueryShape } from '../../redaction/queries.ts';

/** A group as the app reports it. The selectors have null for each value. */
export interface ObserverReading extends Omit<ObserverGroup, 'shape'> {
  selectors: unknown[];
}

const MAX_GROUPS = 6;
/** How many observers of a group have their first document compared. */
const COMPARED = 12;
/** How many observers of a group have their polls counted. */
const WATCHED = 8;
/** Fewer observers than this that do not poll cost next to nothing. */
const MANY = 10;

/**
 * Evaluates to `{ tick, read }`. `read` gives undefined in an app that is not Meteor, and `tick` counts polls, so it must be
 * called often. It is text, since it must run on Node 12 as it stands. The private fields that it reads are the same from Meteor 1.9 to 3.5.
 */
export const OBSERVERS = `(() => {
  const known = new WeakMap();
  const text = (value) => JSON.stringify(value, (key, one) => (one instanceof RegExp ? String(one) : one));
  const blank = (value) =>
    Array.isArray(value) ? value.slice(0, 12).map(blank)
    : value && value.constructor === Object
      ? Object.keys(value).reduce((copy, key) => Object.assign(copy, { [key]: blank(value[key]) }), {})
      : null;
  const hasTime = (value) =>
    value instanceof Date || (typeof value === 'number' && Math.abs(value - Date.now()) < 1e11) ||
    (!!value && typeof value === 'object' && Object.values(value).some(hasTime));
  const whyPolled = (driver, { selector, options }, mongo) =>
    options.disableOplog || options._disableOplog ? 'disabled'
    : !mongo._oplogHandle && !mongo._supportsChangeStreams ? 'no-oplog'
    : driver._ordered ? 'ordered'
    : options.skip ? 'skip'
    : options.limit && !mongo._oplogHandle ? 'limit'
    : options.limit && !options.sort ? 'unsorted-limit'
    : /"[$](where|near|nearSphere|geo[A-Z]\\w+|text|expr|jsonSchema)"/.test(text(blank(selector))) ? 'operator'
    : /[$]/.test(text(blank(options.fields || options.projection))) ? 'projection'
    : 'other';
  const describe = (driver, mongo) => {
    const description = driver._cursorDescription, { collectionName: collection, selector } = description;
    const kind = driver._usesChangeStreams ? 'changeStreams' : driver._usesOplog ? 'oplog'
      : driver._pollsScheduledButNotStarted === undefined ? 'other' : 'polling';
    const reason = kind === 'polling' ? whyPolled(driver, description, mongo) : undefined;
    const paths = Object.keys(selector);
    const key = JSON.stringify([collection, kind, reason, paths.map((path) => path.split('.')[0]).sort()]);
    const values = new Map(paths.map((path) => [path, text(selector[path])]));
    return { key, collection, kind, reason, selector, values };
  };

  // A poll replaces an observer's results.
  let watched = [];
  const tick = () => watched.forEach((one) => {
    if (one.driver._results !== one.results) one.polls++;
    one.results = one.driver._results;
  });
  const pollsOf = (key, observers, earlier) => {
    const some = earlier.filter((one) => one.key === key);
    return Math.round((observers * some.reduce((sum, one) => sum + one.polls, 0)) / (some.length || 1));
  };

  const read = () => {
    const earlier = watched;
    watched = [];
    const { meteor, mongo: api } = global.Package || {};
    if (!meteor || !api) return undefined;
    // Asking for the driver would connect an app that has not yet used its database.
    const hasCollection = Object.keys(meteor.Meteor.server.method_handlers).some((name) => name[0] === '/');
    if (!hasCollection && !(api.Mongo._collections || {}).size) return undefined;
    const { mongo } = api.MongoInternals.defaultRemoteCollectionDriver();
    const groups = new Map();
    for (const shared of Object.values(mongo._observeMultiplexers)) {
      const driver = shared._observeDriver;
      if (!driver || !driver._cursorDescription) continue;
      if (!known.has(driver)) known.set(driver, describe(driver, mongo));
      const one = known.get(driver);
      if (one.kind === 'other') continue;
      if (!groups.has(one.key))
        groups.set(one.key, { first: one, differs: new Set(), selectors: [], firstIds: [], observers: 0, subscribers: 0, documents: 0, drivers: [] });
      const group = groups.get(one.key);
      group.observers++;
      group.subscribers += Object.keys(shared._handles || {}).length;
      group.documents += shared._cache.docs.size();
      if (one.kind === 'polling') group.drivers.push(driver);
      if (group.firstIds.length < ${COMPARED}) shared._cache.docs.forEach((doc, id) => !group.firstIds.push(String(id)));
      if (group.selectors.length < ${QUERIES_TO_COMPARE}) group.selectors.push(blank(one.selector));
      group.first.values.forEach((value, path) => one.values.get(path) !== value && group.differs.add(path));
    }
    groups.forEach(({ drivers }, key) => {
      for (let at = 0; at < drivers.length; at += Math.ceil(drivers.length / ${WATCHED}))
        watched.push({ key, driver: drivers[at], results: drivers[at]._results, polls: 0 });
    });
    return [...groups.values()].map(({ first, differs, drivers, firstIds, ...counts }) => ({
      ...counts, polls: pollsOf(first.key, counts.observers, earlier), collection: first.collection, driver: first.kind, pollReason: first.reason,
      isRedundant: firstIds.length === ${COMPARED} && new Set(firstIds).size <= ${COMPARED / 4},
      differsIn: [...differs], differsInTime: [...differs].some((path) => hasTime(first.selector[path])),
    }));
  };
  return { tick, read };
})()`;

/** The groups that may matter, the largest first. */
export function observerGroups(readings: ObserverReading[]): ObserverGroup[] {
  const weight = ({ observers, polls, documents }: ObserverReading): number =>
    observers + polls * (1 + documents / observers / 100);
  return readings
    .filter(({ driver, observers }) => driver === 'polling' || observers >= MANY)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, MAX_GROUPS)
    .map(({ selectors, ...group }) => {
      const shape = new QueryShape(selectors);
      return { ...group, shape: shape.text, differsIn: group.differsIn.map((path) => shape.name(path)) };
    });
}

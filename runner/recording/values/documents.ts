// Values that the server published, and items that a user took from a list of the server's.
import { isObject, type Capture, type Json, type JsonObject } from '../capture/types.ts';
import { call, member, object, property, quote, singular, type Code, type Path } from '../source/code.ts';
import { pathsTo, same, trace, valueAt, varies } from './origins.ts';
import type { Desk, Origin, Sample, Slot } from './origins.ts';

type Collections = Map<string, JsonObject[]>;

/** A sample, with the document that held its value and the others of that collection. */
interface Found extends Sample {
  document: JsonObject;
  others: JsonObject[];
}

const latest = new WeakMap<Capture, { at: number; collections: Collections }>();

/** What a visit had been sent by then, in the order in which it came. */
function publishedTo({ visit, at }: Sample): Collections {
  const known = latest.get(visit);
  if (known?.at === at) return known.collections;
  const byId = new Map<string, Map<string, JsonObject>>();
  for (const change of visit.changes) {
    if (change.at > at) continue;
    const documents = byId.get(change.collection) ?? new Map<string, JsonObject>();
    byId.set(change.collection, documents);
    if (change.document) documents.set(change.id, change.document);
    else documents.delete(change.id);
  }
  const collections = new Map([...byId].map(([name, documents]) => [name, [...documents.values()]]));
  latest.set(visit, { at, collections });
  return collections;
}

export function collectionHolding(visit: Capture, id: Json | undefined): string | undefined {
  return visit.changes.find((change) => change.id === id)?.collection;
}

/** Fields that single the document out in every visit: by a constant, or by something that the replay holds. */
function selectorFor(found: Found[], field: string, origins: Origin[], desk: Desk): Code | undefined {
  const keys = Object.keys(found[0]?.document ?? {}).filter((key) => key !== field);
  const samplesOf = (key: string): Sample[] =>
    found.map(({ visit, at, document }) => ({ visit, at, value: document[key] ?? null }));
  const telling = keys.filter((key) =>
    found.every(({ document, others }) => {
      const value = document[key];
      return (
        ['string', 'number', 'boolean'].includes(typeof value) && others.every((one) => one[key] !== value)
      );
    }),
  );
  for (const key of telling.filter((one) => varies(samplesOf(one)))) {
    for (const origin of origins) {
      const path = trace(origin, samplesOf(key), same);
      if (path) return object([property(key, origin.code(path, false))]);
    }
  }
  if (found.every(({ others }) => others.length === 0)) return undefined;
  const [key] = telling
    .filter((one) => one !== '_id' && !varies(samplesOf(one)))
    .sort(
      (a, b) => JSON.stringify(found[0]?.document[a]).length - JSON.stringify(found[0]?.document[b]).length,
    );
  return key === undefined
    ? key
    : object([property(key, desk.literal(found[0]?.document[key] ?? null, key, false))]);
}

/** Undefined if only chance could choose the document, and that is not allowed. */
function locate(name: string, found: Found[], path: Path, tools: Tools): Code | undefined {
  const { desk, origins, slot, mayPick } = tools;
  const collection = desk.collection(name);
  const field = String(path[0] ?? '');
  const selector = selectorFor(found, field, origins, desk);
  const isAlone = found.every(({ others }) => others.length === 0);
  const all = (one: Found): JsonObject[] => publishedTo(one).get(name) ?? [];
  // A field that came later than its document has to be waited for.
  const cameLate = found.some(({ visit, document }) => {
    const added = visit.changes.find(({ collection, id }) => collection === name && id === document._id);
    return path.length > 0 && added?.document?.[field] === undefined;
  });
  if (isAlone && cameLate)
    return ['await ', collection, call('.waitFor', ['(one) => ', member('one', [field]), ' !== undefined'])];
  if (selector || isAlone) return ['await ', collection, call('.waitFor', ...(selector ? [selector] : []))];
  if (found.length > 2 && found.every((one) => all(one)[0] === one.document))
    return ['await ', collection, '.waitFor()'];
  if (found.length > 2 && found.every((one) => all(one).at(-1) === one.document))
    return [collection, '.find().at(-1)!'];
  if (!mayPick) return undefined;
  desk.doubt(slot, `is from one of the documents in ${quote(name)}; a replay picks one at random`);
  return call('random.pick', [collection, '.find()']);
}

interface Tools {
  slot: Slot;
  origins: Origin[];
  desk: Desk;
  /** The value is too particular to have been in some document by chance. */
  mayPick: boolean;
}

export function fromDocuments(tools: Tools): Code | undefined {
  const { samples } = tools.slot;
  const [first] = samples;
  if (!first) return undefined;
  const candidates = [...publishedTo(first)].flatMap(([name, documents]) =>
    documents.flatMap((one) =>
      pathsTo(one, (held) => same(held, first.value)).map((path) => ({ name, path })),
    ),
  );
  // Where it is an `_id`, that document is where it began.
  candidates.sort((a, b) => Number(b.path[0] === '_id') - Number(a.path[0] === '_id'));
  for (const { name, path } of new Map(candidates.map((one) => [JSON.stringify(one), one])).values()) {
    const found = samples.flatMap((sample): Found[] => {
      const all = publishedTo(sample).get(name) ?? [];
      const document = all.find((one) => same(valueAt(one, path), sample.value));
      return document ? [{ ...sample, document, others: all.filter((one) => one !== document) }] : [];
    });
    const mayPick = varies(samples) && (tools.mayPick || path[0] === '_id');
    const value = found.length === samples.length && locate(name, found, path, { ...tools, mayPick });
    if (!value) continue;
    const documents = new Map<Capture, Json>(found.map(({ visit, document }) => [visit, document]));
    return member(tools.desk.bind({ hint: singular(name), value, isPinned: true }, documents, true), path);
  }
  return undefined;
}

/** An item of a list that the server returned, but not the same item for everybody. */
export function fromLists({ slot, origins, desk }: Tools): Code | undefined {
  const { samples } = slot;
  for (const origin of origins.filter(({ isFromApp }) => isFromApp)) {
    const roots = samples.map(({ visit, at }) => origin.valueIn(visit, at));
    for (const path of pathsTo(roots[0], (held) => same(held, samples[0]?.value))) {
      const cut = path.findIndex((key) => typeof key === 'number');
      const [toList, inItem] = [path.slice(0, cut), path.slice(cut + 1)];
      const items = new Map<Capture, Json>();
      samples.forEach(({ visit, value }, index) => {
        const list = cut < 0 ? undefined : valueAt(roots[index], toList);
        const item = Array.isArray(list) ? list.find((one) => same(valueAt(one, inItem), value)) : undefined;
        if (item !== undefined) items.set(visit, item);
      });
      if (items.size < samples.length) continue;
      const value = call('random.pick<any>', origin.code(toList, false));
      return member(desk.bind({ hint: 'item', value }, items, true), inItem);
    }
  }
  return undefined;
}

/** The shortest published list that offers every value that was sent, such as a question's options. */
export function offeredOptions(samples: Sample[]): Json[] | undefined {
  const offers = (held: Json): boolean =>
    Array.isArray(held) && !held.some(isObject) && samples.every(({ value }) => held.includes(value));
  const documents = samples[0] ? [...publishedTo(samples[0]).values()].flat() : [];
  const lists = pathsTo(documents, offers).map((path) => valueAt(documents, path) as Json[]);
  return lists.sort((a, b) => a.length - b.length)[0];
}

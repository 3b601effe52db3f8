// Values that the server published, and items that a user took from a list of the server's.
import { isObject, type CapturedVisit, type Json, type JsonObject } from '../capture/types.ts';
import { call, member, object, property, quote, singular, type Code, type Path } from '../code/code.ts';
import { pathsTo, same, trace, valueAt, varies } from './origins.ts';
import type { Collections, CodeScope, Origin, SlotSample, Slot } from './origins.ts';

/** A sample, with the document that held its value and the others of that collection. */
interface DocumentSample extends SlotSample {
  document: JsonObject;
  others: JsonObject[];
  /** The document and the others, in their order. */
  all: JsonObject[];
}

/** The documents that a visit had been sent by the time of a sample, in the order in which they came. */
export function publishedTo({ visit, at }: SlotSample): Collections {
  const byId = new Map<string, Map<string, JsonObject>>();
  for (const change of visit.changes) {
    if (change.at > at) continue;
    const documents = byId.get(change.collection) ?? new Map<string, JsonObject>();
    byId.set(change.collection, documents);
    if (change.document) documents.set(change.id, change.document);
    else documents.delete(change.id);
  }
  return new Map([...byId].map(([name, documents]) => [name, [...documents.values()]]));
}

export function collectionHolding(visit: CapturedVisit, id: Json | undefined): string | undefined {
  return visit.changes.find((change) => change.id === id)?.collection;
}

/** Fields that single the document out in every visit: by a constant, or by something that the replay holds. */
function selectorFor(
  found: DocumentSample[],
  field: string,
  origins: Origin[],
  scope: CodeScope,
): Code | undefined {
  const keys = Object.keys(found[0]?.document ?? {}).filter((key) => key !== field);
  const samplesOf = (key: string): SlotSample[] =>
    found.map(({ visit, at, document }) => ({ visit, at, value: document[key] ?? null }));
  const unique = keys.filter((key) =>
    found.every(({ document, others }) => {
      const value = document[key];
      return (
        ['string', 'number', 'boolean'].includes(typeof value) && others.every((one) => one[key] !== value)
      );
    }),
  );
  for (const key of unique.filter((one) => varies(samplesOf(one)))) {
    for (const origin of origins) {
      const path = trace(origin, samplesOf(key), same);
      if (path) return object([property(key, origin.code(path, false))]);
    }
  }
  if (found.every(({ others }) => others.length === 0)) return undefined;
  const [key] = unique
    .filter((one) => one !== '_id' && !varies(samplesOf(one)))
    .sort(
      (a, b) => JSON.stringify(found[0]?.document[a]).length - JSON.stringify(found[0]?.document[b]).length,
    );
  return key === undefined
    ? key
    : object([property(key, scope.literal(found[0]?.document[key] ?? null, key, false))]);
}

/** The expression for the document. Undefined if only a random pick could find it, and `mayPick` is false. */
function locate(name: string, found: DocumentSample[], path: Path, search: Search): Code | undefined {
  const { scope, origins, slot, mayPick } = search;
  const collection = scope.collection(name);
  const field = String(path[0] ?? '');
  const selector = selectorFor(found, field, origins, scope);
  const isAlone = found.every(({ others }) => others.length === 0);
  // A field that came later than its document has to be waited for.
  const cameLate = found.some(({ visit, document }) => {
    const added = visit.changes.find(({ collection, id }) => collection === name && id === document._id);
    return path.length > 0 && added?.document?.[field] === undefined;
  });
  if (isAlone && cameLate)
    return ['await ', collection, call('.waitFor', ['(one) => ', member('one', [field]), ' !== undefined'])];
  if (selector || isAlone) return ['await ', collection, call('.waitFor', ...(selector ? [selector] : []))];
  if (found.length > 2 && found.every((one) => one.all[0] === one.document))
    return ['await ', collection, '.waitFor()'];
  if (found.length > 2 && found.every((one) => one.all.at(-1) === one.document))
    return [collection, '.find().at(-1)!'];
  if (!mayPick) return undefined;
  scope.warn(slot, `is from one of the documents in ${quote(name)}; a replay picks one at random`);
  const list = [collection, '.find()'];
  const places = new Map(found.map(({ visit, document, all }) => [visit, all.indexOf(document)]));
  return scope.takeFrom(list, slot, places) ?? call('random.pick', list);
}

interface Search {
  slot: Slot;
  origins: Origin[];
  scope: CodeScope;
  /** The value is too particular to have been in some document by chance. */
  mayPick: boolean;
}

/** The expression that reads the slot's value from a published document, if one held it in every visit. */
export function fromDocuments(search: Search): Code | undefined {
  const { samples } = search.slot;
  const [first] = samples;
  if (!first) return undefined;
  const published = samples.map((sample) => search.scope.publishedTo(sample));
  const candidates = [...(published[0] ?? [])].flatMap(([name, documents]) =>
    documents.flatMap((one) =>
      pathsTo(one, (held) => same(held, first.value)).map((path) => ({ name, path })),
    ),
  );
  // A value that is a document's `_id` began there, and other documents only refer to it.
  candidates.sort((a, b) => Number(b.path[0] === '_id') - Number(a.path[0] === '_id'));
  for (const { name, path } of new Map(candidates.map((one) => [JSON.stringify(one), one])).values()) {
    const found = samples.flatMap((sample, index): DocumentSample[] => {
      const all = published[index]?.get(name) ?? [];
      const document = all.find((one) => same(valueAt(one, path), sample.value));
      return document ? [{ ...sample, document, all, others: all.filter((one) => one !== document) }] : [];
    });
    const mayPick = varies(samples) && (search.mayPick || path[0] === '_id');
    const value = found.length === samples.length && locate(name, found, path, { ...search, mayPick });
    if (!value) continue;
    const documents = new Map<CapturedVisit, Json>(found.map(({ visit, document }) => [visit, document]));
    return member(search.scope.bind({ hint: singular(name), value, isPinned: true }, documents, true), path);
  }
  return undefined;
}

/** An item of a list that the server returned, but not the same item for everybody. */
export function fromLists({ slot, origins, scope }: Search): Code | undefined {
  const { samples } = slot;
  for (const origin of origins.filter(({ isFromApp }) => isFromApp)) {
    const roots = samples.map(({ visit, at }) => origin.valueIn(visit, at));
    for (const path of pathsTo(roots[0], (held) => same(held, samples[0]?.value))) {
      const cut = path.findIndex((key) => typeof key === 'number');
      const toList = path.slice(0, cut);
      const inItem = path.slice(cut + 1);
      const items = new Map<CapturedVisit, Json>();
      const places = new Map<CapturedVisit, number>();
      samples.forEach(({ visit, value }, index) => {
        const list = cut < 0 ? undefined : valueAt(roots[index], toList);
        if (!Array.isArray(list)) return;
        const place = list.findIndex((one) => same(valueAt(one, inItem), value));
        places.set(visit, place);
        if (place >= 0) items.set(visit, list[place] ?? null);
      });
      if (items.size < samples.length) continue;
      const list = origin.code(toList, false);
      const value = scope.takeFrom(list, slot, places) ?? call('random.pick<any>', list);
      return member(scope.bind({ hint: 'item', value }, items, true), inItem);
    }
  }
  return undefined;
}

/** The shortest published list that offers every value that was sent, such as a question's options. */
export function offeredOptions(samples: SlotSample[], scope: CodeScope): Json[] | undefined {
  const offers = (held: Json): boolean =>
    Array.isArray(held) && !held.some(isObject) && samples.every(({ value }) => held.includes(value));
  const documents = samples[0] ? [...scope.publishedTo(samples[0]).values()].flat() : [];
  const lists = pathsTo(documents, offers).map((path) => valueAt(documents, path) as Json[]);
  return lists.sort((a, b) => a.length - b.length)[0];
}

// Where a value can have come from: anything that the replay will hold by the time it needs it.
import { isObject, type CapturedVisit, type Json, type JsonObject } from '../capture/types.ts';
import { member, type Code, type Path, type Variable } from '../code/code.ts';

/** What one visit sent in one slot, and when. */
export interface SlotSample<Value = Json> {
  visit: CapturedVisit;
  value: Value;
  at: number;
}

export interface Origin {
  /** Undefined where that visit did not have it by then. */
  valueIn(visit: CapturedVisit, at: number): Json | undefined;
  /** The expression for the value at `path`. Calling this may add a declaration or a data column to the file. */
  code(path: Path, isSecret: boolean): Code;
  /** The app chose it, so that even a constant may differ in another database. */
  isFromApp?: boolean;
  /** Chance chose it, so that even a constant may differ in the next visit. */
  isDrawn?: boolean;
  /** Whether the values that it held at `path` may only happen to be those that the visits sent. */
  isCoincidence?(path: Path, held: SlotSample[]): boolean;
  /** Its values are URL-encoded, where they need to be. */
  isEncoded?: boolean;
}

/** One place in a call's parameters, over all visits that made the call. */
export interface Slot<Value = Json> {
  samples: SlotSample<Value>[];
  /** Its place as warnings give it, such as `params[2].text`. */
  where: string;
  /** The key that it stands under. */
  name: string;
  isSecret: boolean;
  /** It tells visits apart by nothing but the time in it. */
  isNamedByTime?: boolean;
  /** It is all that differs between the visits' names for something, as in `data_17.csv`. */
  isPartOfName?: boolean;
  /** It is sent as a cookie, and so stays encoded. */
  isCookie?: boolean;
}

/** Published documents, by their collection's name. */
export type Collections = Map<string, JsonObject[]>;

/** What the code for a value may read, and add to the generated file. */
export interface CodeScope {
  /** The documents that the sample's visit had been sent by then. */
  publishedTo(sample: SlotSample): Collections;
  /** Declares a variable just before the call. Later calls can then use its values again. */
  bind(variable: Variable, values?: Map<CapturedVisit, Json>, isFromApp?: boolean): Variable;
  /** A value that is the same for all, with any secret in it left to the environment. */
  literal(value: Json, name: string, isSecret: boolean): Code;
  /** A list that stands above the journey. */
  list(values: Json[], name: string, isSecret: boolean): Code;
  /**
   * The item of a list at the place from which a recorded visit took its own, so that a replay repeats an item only
   * where that visit did. Undefined if the visits took one item each, for which a random pick will do.
   */
  takeFrom(list: Code, slot: Slot, places: Map<CapturedVisit, number>): Code | undefined;
  /** The published documents of that name, which the replay must then keep. */
  collection(name: string): Code;
  /** Adds a warning, which is also a comment above the call. */
  warn(slot: Pick<Slot, 'where'>, what: string): void;
}

export function same(a: Json | undefined, b: Json | undefined): boolean {
  return (
    a === b || (typeof a === 'object' && typeof b === 'object' && JSON.stringify(a) === JSON.stringify(b))
  );
}

export function varies(samples: SlotSample[]): boolean {
  return samples.some(({ value }) => !same(value, samples[0]?.value));
}

export function valuesOf(samples: SlotSample[]): Map<CapturedVisit, Json> {
  return new Map(samples.map(({ visit, value }) => [visit, value]));
}

/** An encoded date, bytes or the like: the replay holds them decoded, so no path leads inside. */
export function isEjson(value: Json | undefined): boolean {
  return isObject(value) && ['$date', '$binary', '$InfNaN', '$regexp', '$escape'].some((key) => key in value);
}

export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(
    (value, key) =>
      typeof value === 'object' && value !== null && Object.hasOwn(value, key)
        ? (value as Record<string, Json>)[key]
        : undefined,
    root,
  );
}

/** The paths to all that passes a test, the root included. */
export function pathsTo(root: Json | undefined, test: (value: Json) => boolean): Path[] {
  const found: Path[] = [];
  const path: Path = [];
  const walk = (value: Json): void => {
    if (test(value)) found.push([...path]);
    if (typeof value !== 'object' || value === null || isEjson(value)) return;
    for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      path.push(key);
      walk(inner);
      path.pop();
    }
  };
  if (root !== undefined) walk(root);
  return found;
}

export function originOf(code: Code, values: Map<CapturedVisit, Json>, isFromApp = false): Origin {
  return { valueIn: (visit) => values.get(visit), code: (path) => member(code, path), isFromApp };
}

/** The first path at which an origin held, in every visit, something that `fits` what that visit sent. */
export function trace<Value>(
  origin: Origin,
  samples: SlotSample<Value>[],
  fits: (held: Json, sent: Value) => boolean,
): Path | undefined {
  const [first] = samples;
  const root = first && origin.valueIn(first.visit, first.at);
  // A long study has thousands of origins and of slots, and most origins are one scalar that does not fit.
  if (!first || root === undefined || (typeof root !== 'object' && !fits(root, first.value)))
    return undefined;
  const roots = samples.map(({ visit, at }) => origin.valueIn(visit, at));
  if (roots.includes(undefined)) return undefined;
  const heldAt = (path: Path): SlotSample[] =>
    samples.map((sample, index) => ({ ...sample, value: valueAt(roots[index], path) ?? null }));
  const fitsAll = (path: Path): boolean =>
    samples.every(({ value }, index) => {
      const held = valueAt(roots[index], path);
      return held !== undefined && fits(held, value);
    });
  return pathsTo(roots[0], (held) => fits(held, first.value)).find(
    (path) => fitsAll(path) && !origin.isCoincidence?.(path, heldAt(path)),
  );
}

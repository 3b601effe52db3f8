// What the app assigned to a visitor, such as a treatment, and that decided what its page sent. A replay that left this
// to chance would answer another condition's questions, and many apps drop such answers without a word.
import { getOrCreate } from '../../core/maps.ts';
import type { Visits } from '../capture/align.ts';
import type { CapturedVisit } from '../capture/types.ts';
import { call, quote, type Code } from '../code/code.ts';
import type { Origin, SlotSample } from './origins.ts';

/** As in `"condition":"gain"`, `COND = 2;` or `data-variant="b"`. Its first group is all but the value. */
const ASSIGNMENT =
  /((?:cond|treatment|variant|(?<![a-z])arm|group|role)\w{0,12}\\?["']?\s?[:=]\s?\\?["']?)\w{1,20}(?:\W|$)/gi;
/** A shorter name is in a text too often by chance. */
const MIN_NAME_LENGTH = 4;

/** What the app had given each visit. */
type Texts = Map<CapturedVisit, string[]>;

/** A text that the app gave to `holders`, and to no other visit. */
interface Marker {
  text: string;
  holders: Visits;
}

function equal(a: Visits, b: Visits): boolean {
  return a.size === b.size && [...a].every((visit) => b.has(visit));
}

function markerOf(text: string, texts: Texts): Marker {
  const holders = [...texts].filter(([, own]) => own.some((one) => one.includes(text)));
  return { text, holders: new Set(holders.map(([visit]) => visit)) };
}

export class Assignments {
  /** The texts of the replies so far, which a replay has too. */
  readonly replies: Origin[] = [];
  private readonly found = new Map<string, [text: string, key: string][]>();

  /**
   * The test by which a replay knows that the app treated it as it did `visits`, of those in `samples`. `name` is that
   * of the field which only they sent. A question may be left blank, so the test may hold for more: for `holders`.
   */
  testFor(
    visits: Visits,
    samples: SlotSample<unknown>[],
    name = '',
  ): { test: Code; holders: Visits } | undefined {
    for (const reply of this.replies.toReversed()) {
      const replies = samples.map(({ visit, at }) => reply.valueIn(visit, at));
      if (!replies.every((text) => typeof text === 'string')) continue;
      const texts: Texts = new Map(samples.map(({ visit }, index) => [visit, [replies[index] as string]]));
      const test = ({ text }: Marker): Code => [reply.code([], false), call('.includes', quote(text))];
      const marker = this.markerFor(visits, texts, [name, ...name.split(/[^a-z]+/)]);
      if (marker) return { test: [equal(marker.holders, visits) ? '' : '!', test(marker)], holders: visits };
      const asked = name.length >= MIN_NAME_LENGTH ? markerOf(name, texts) : undefined;
      if (asked && asked.holders.size < texts.size && [...visits].every((visit) => asked.holders.has(visit)))
        return { test: test(asked), holders: asked.holders };
    }
    return undefined;
  }

  /** Whether anything that the app sent before each sample's time tells `visits` from the rest. */
  decided(visits: Visits, samples: Omit<SlotSample, 'value'>[], name = ''): boolean {
    const before = ({ visit, at }: Omit<SlotSample, 'value'>): string[] =>
      visit.received.filter((one) => one.at < at).map(({ text }) => text);
    return (
      this.markerFor(visits, new Map(samples.map((one) => [one.visit, before(one)])), [name]) !== undefined
    );
  }

  /** One of `names` that only `visits` were given, or an assignment that only they, or only the rest, were given. */
  private markerFor(visits: Visits, texts: Texts, names: string[]): Marker | undefined {
    const named = names
      .filter(({ length }) => length >= MIN_NAME_LENGTH)
      .map((name) => markerOf(name, texts));
    const assigned = this.assignmentsIn(texts).map((text) => markerOf(text, texts));
    const rest = new Set([...texts.keys()].filter((visit) => !visits.has(visit)));
    return (
      [...named, ...assigned].find(({ holders }) => equal(holders, visits)) ??
      assigned.find(({ holders }) => equal(holders, rest))
    );
  }

  /** Those whose values differ, but repeat. One that each visit has for itself would tell any visit from the rest. */
  private assignmentsIn(texts: Texts): string[] {
    const byKey = new Map<string, Set<string>>();
    for (const text of [...texts.values()].flat()) {
      const found = getOrCreate(this.found, text, () =>
        [...text.matchAll(ASSIGNMENT)].map(([whole, key = '']): [string, string] => [whole, key]),
      );
      for (const [whole, key] of found) getOrCreate(byKey, key, () => new Set()).add(whole);
    }
    return [...byKey.values()]
      .filter(({ size }) => size > 1 && size <= texts.size / 2)
      .flatMap((all) => [...all]);
  }
}

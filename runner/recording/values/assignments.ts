// What the app assigned to a visitor, such as a treatment, and that decided what its page sent. A replay that left this
// to chance would answer another condition's questions, and many apps drop such answers without a word.
import { getOrCreate } from '../../core/maps.ts';
import { secrecyOf } from '../../redaction/secrets.ts';
import { areSame, isSubset, type Visits } from '../capture/align.ts';
import type { CapturedVisit } from '../capture/types.ts';
import { call, quote, type Code } from '../code/code.ts';
import type { Origin, SlotSample } from './origins.ts';

/** A key with a word or a small number, as in `"condition":"gain"`, `CELL = 2;` or `data-variant="b1"`. */
const SETTING = /(?<!\w)(\w{1,30})\\?["']?\s?[:=]\s?\\?["']?(?:[a-z_]{1,20}\d{0,2}|\d{1,3})(?:\W|$)/gi;
const ASSIGNMENT_KEY = /cond|treatment|variant|(?<![a-z])arm|group|role/i;
/** Of more settings that differ between visits, one would often agree with a branch by chance. */
const MAX_OTHER_KEYS = 4;
/** A shorter name is in a text too often by chance. */
const MIN_NAME_LENGTH = 4;

/** What the app had given each visit. */
type Texts = Map<CapturedVisit, string[]>;

interface Setting {
  key: string;
  text: string;
}

/** A text that the app gave to `holders`, and to no other visit. */
interface Marker {
  text: string;
  holders: Visits;
}

/** An expression, and the recorded visits for which it would have held. */
interface Test {
  test: Code;
  holders: Visits;
}

function markerOf(text: string, texts: Texts): Marker {
  const holders = [...texts].filter(([, own]) => own.some((one) => one.includes(text)));
  return { text, holders: new Set(holders.map(([visit]) => visit)) };
}

/** One of `names` that only `visits` were given, or a setting that only they, or only the rest, were given. */
function markerFor(visits: Visits, texts: Texts, names: string[], settings: Setting[]): Marker | undefined {
  const named = names.filter(({ length }) => length >= MIN_NAME_LENGTH).map((name) => markerOf(name, texts));
  const set = settings.map(({ text }) => markerOf(text, texts));
  const rest = new Set([...texts.keys()].filter((visit) => !visits.has(visit)));
  return (
    [...named, ...set].find(({ holders }) => areSame(holders, visits)) ??
    set.find(({ holders }) => areSame(holders, rest))
  );
}

function namesAssignment({ key }: Setting): boolean {
  return ASSIGNMENT_KEY.test(key);
}

export class Assignments {
  /** The replies so far that were not the same for all, latest first. A replay has them too. */
  private readonly replies: { origin: Origin; settings: Setting[] }[] = [];
  private readonly found = new Map<string, Setting[]>();
  /** How many keys of those replies tell some visits from others. */
  private keys = 0;

  constructor(private readonly visits: CapturedVisit[]) {}

  /** `origin` holds the text of a reply. */
  addReply(origin: Origin): void {
    const texts: Texts = new Map();
    for (const visit of this.visits) {
      const text = origin.valueIn(visit, Number.MAX_VALUE);
      if (typeof text === 'string') texts.set(visit, [text]);
    }
    if (new Set([...texts.values()].flat()).size < 2) return;
    const settings = this.settingsIn(texts);
    this.keys += new Set(settings.map(({ key }) => key)).size;
    this.replies.unshift({ origin, settings });
  }

  /**
   * The test by which a replay knows that the app treated it as it did `visits`, of those in `samples`. `name` is that
   * of the field which only they sent. A question may be left blank, so the test may hold for more than `visits`.
   */
  testFor(visits: Visits, samples: SlotSample<unknown>[], name = ''): Test | undefined {
    const takesAnyKey = name !== '' && this.keys <= MAX_OTHER_KEYS && visits.size > 1;
    for (const { origin, settings: all } of this.replies) {
      const settings = takesAnyKey ? all : all.filter(namesAssignment);
      if (name === '' && settings.length === 0) continue;
      const replies = samples.map(({ visit, at }) => origin.valueIn(visit, at));
      if (!replies.every((text) => typeof text === 'string')) continue;
      const texts: Texts = new Map(samples.map(({ visit }, index) => [visit, [replies[index] as string]]));
      const test = ({ text }: Marker): Code => [origin.code([], false), call('.includes', quote(text))];
      const marker = markerFor(visits, texts, [name, ...name.split(/[^a-z]+/)], settings);
      if (marker)
        return { test: [areSame(marker.holders, visits) ? '' : '!', test(marker)], holders: visits };
      const asked = name.length >= MIN_NAME_LENGTH ? markerOf(name, texts) : undefined;
      if (asked && asked.holders.size < texts.size && isSubset(visits, asked.holders))
        return { test: test(asked), holders: asked.holders };
    }
    return undefined;
  }

  /**
   * Whether anything that the app sent before each sample's time tells `visits` from the rest. A recording is refused
   * for that, so only a key that names an assignment counts.
   */
  decided(visits: Visits, samples: Omit<SlotSample, 'value'>[], name = ''): boolean {
    const before = ({ visit, at }: Omit<SlotSample, 'value'>): string[] =>
      visit.received.filter((one) => one.at < at).map(({ text }) => text);
    const texts: Texts = new Map(samples.map((one) => [one.visit, before(one)]));
    return markerFor(visits, texts, [name], this.settingsIn(texts, namesAssignment)) !== undefined;
  }

  /** Those that differ between visits, but repeat. One that each visit has for itself would tell any visit from the rest. */
  private settingsIn(texts: Texts, isWanted: (setting: Setting) => boolean = () => true): Setting[] {
    const byKey = new Map<string, Map<string, Set<CapturedVisit>>>();
    for (const [visit, own] of texts) {
      for (const { key, text } of own.flatMap((one) => this.read(one)).filter(isWanted)) {
        const holders = getOrCreate(byKey, key, () => new Map());
        getOrCreate(holders, text, () => new Set<CapturedVisit>()).add(visit);
      }
    }
    return [...byKey].flatMap(([key, holders]) => {
      const differing = [...holders].filter(([, { size }]) => size < texts.size);
      return differing.length <= texts.size / 2 ? differing.map(([text]) => ({ key, text })) : [];
    });
  }

  /** A test is written into the file, so a secret's setting cannot serve as one. */
  private read(text: string): Setting[] {
    return getOrCreate(this.found, text, () => {
      const keys = new Map([...text.matchAll(SETTING)].map(([whole, key = '']) => [whole, key]));
      return [...keys].flatMap(([whole, key]) => (secrecyOf(key) ? [] : { key, text: whole }));
    });
  }
}

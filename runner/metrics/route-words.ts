// Tells the per-person codes in routes from their fixed words, by what varies between visits. No I/O.
// A fixed word comes back in other visits. Codes stand in for each other: each visit has its own at the same place.
// Where the visits are too few to show either, a word's spelling decides.
import type { Sighting } from '../core/events.ts';
import { getOrCreate } from '../core/maps.ts';
import { sumOf } from '../core/numbers.ts';
import { RANDOM, randomnessOf } from './randomness.ts';

export type WordKind = 'code' | 'fixed';

/** A part of a path that may be a code. The second group is set for a file's name. */
export const ROUTE_WORD = /\/([\w-]{4,64})(?![\w-])(?=(\.\w)?)/g;

/** A word that looks random may be the code of a group or a returning user, until this many visits have had it. */
const MANY_VISITS = 8;
/** A place holds codes once this many words have stood in for each other there: of one length, or of any. */
const SAME_LENGTH = 5;
const ANY_LENGTH = 25;
/** Under 2% of random words of eight letters score this low. */
const SURELY_NAME = -6;
/** The score of an id whose shape has shown it to be one. */
const ID_SCORE = 3 * RANDOM;
/** Words past this many are taken as fixed, and left to the cap on names. */
const MAX_WORDS = 5000;

interface Word {
  text: string;
  score: number;
  isFile: boolean;
  visits: number[];
  /** The slots of its length that it was seen in. */
  slots: Slot[];
  kind?: WordKind;
}

/** The words that stand in for each other at one place. */
class Slot {
  readonly members: Word[] = [];
  private isCoded = false;
  private hasRandomCodes = false;

  constructor(private readonly limit: number) {}

  get holdsCodes(): boolean {
    return this.isCoded;
  }

  /** Whether a word is spelt so unlike the codes here that it may be a name beside them, such as "settings". */
  isException(score: number): boolean {
    return score <= SURELY_NAME && this.hasRandomCodes;
  }

  get rivals(): Word[] {
    return this.members.filter(({ kind }) => kind !== 'fixed');
  }

  /** Several words in one visit, such as its pages, do not stand in for each other, unless they look random. */
  offer(word: Word, visit: number): void {
    if (this.members.includes(word)) return;
    const isAlone = !this.rivals.some(({ visits }) => visits.includes(visit));
    if (!isAlone && (word.isFile || word.score < RANDOM)) return;
    this.members.push(word);
    const { rivals, members } = this;
    // "group1" to "group5" differ only at their ends, as codes do not.
    const isNumbered = (one: Word): boolean => this.limit === SAME_LENGTH && one.score < RANDOM;
    const distinct = new Set(rivals.map((one) => (isNumbered(one) ? one.text.slice(0, 3) : one))).size;
    // Each word that came back speaks for a list of names, from which visits draw.
    const repeated = members.length - rivals.length;
    if (this.isCoded || distinct < this.limit * (1 + repeated)) return;
    this.isCoded = true;
    this.hasRandomCodes = areRandom(rivals);
    for (const rival of rivals) rival.kind ??= 'code';
  }
}

export class RouteWords {
  private readonly words = new Map<string, Word>();
  private readonly slots = new Map<string, Slot>();

  /** What is settled about a word. One that was never seen is fixed. */
  kindOf(text: string): WordKind | undefined {
    const word = this.words.get(text);
    return word ? word.kind : 'fixed';
  }

  /** Whether `see` would learn nothing from it, and if so what the word is. */
  known({ word: text, place, length, isFile, visit }: Sighting): WordKind | 'undecided' | undefined {
    const word = text === undefined ? undefined : this.words.get(text);
    if (word?.kind) return word.kind;
    const [sameLength, anyLength] = [`${length} ${place}`, place].map((key) => this.slots.get(key));
    if (word)
      return word.visits.includes(visit) && word.slots.includes(sameLength as Slot) ? 'undecided' : undefined;
    const score = text === undefined ? ID_SCORE : randomnessOf(text);
    if (anyLength?.holdsCodes || (sameLength?.holdsCodes && !sameLength.isException(score))) return 'code';
    const isPlainFile = isFile && score < RANDOM;
    return isPlainFile || this.words.size >= MAX_WORDS ? 'fixed' : undefined;
  }

  see({ word: text, place, length, isFile = false, visit }: Sighting): void {
    const key = text ?? `:id ${visit} ${place}`;
    const word = getOrCreate(this.words, key, (): Word => {
      const seen = { text: key, isFile, visits: [], slots: [] };
      return text === undefined
        ? { ...seen, score: ID_SCORE, kind: 'code' }
        : { ...seen, score: randomnessOf(text) };
    });
    if (word.kind && text !== undefined) return;
    if (!word.visits.includes(visit)) word.visits.push(visit);
    if (word.visits.length >= (word.score < RANDOM || isFile ? 2 : MANY_VISITS)) {
      word.kind = 'fixed';
      return;
    }
    const sameLength = getOrCreate(this.slots, `${length} ${place}`, () => new Slot(SAME_LENGTH));
    if (!word.slots.includes(sameLength)) word.slots.push(sameLength);
    for (const slot of [sameLength, getOrCreate(this.slots, place, () => new Slot(ANY_LENGTH))]) {
      if (slot.holdsCodes && !slot.isException(word.score)) word.kind = 'code';
      slot.offer(word, visit);
    }
  }

  /** Whether more visits are likely to show that an undecided word is a code. */
  isSuspect(text: string): boolean {
    const word = this.words.get(text);
    return word !== undefined && ((word.score >= RANDOM && !word.isFile) || rivalsOf(word).length > 1);
  }

  /** The best answer from what has been seen so far. */
  guess(text: string): WordKind {
    const word = this.words.get(text);
    if (!word) return 'fixed';
    return word.kind ?? (isLikelyCode(word) ? 'code' : 'fixed');
  }

  /** Makes the guess final. */
  settle(text: string): void {
    const word = this.words.get(text);
    if (word) word.kind = this.guess(text);
  }
}

/** The more words of one length stand in for each other, the less their spelling has to show. */
function areRandom(words: Word[]): boolean {
  const begins = new Set(words.map((word) => (word.score < RANDOM ? word.text.slice(0, 3) : word)));
  return begins.size > 1 && sumOf(words, ({ score }) => score) >= RANDOM - 3 * words.length;
}

/** The word with those of its length that stand in for it, where it has most. */
function rivalsOf(word: Word): Word[] {
  const lists = word.slots.map(({ rivals }) => rivals).filter((rivals) => rivals.includes(word));
  return lists.sort((a, b) => b.length - a.length)[0] ?? [word];
}

function isLikelyCode(word: Word): boolean {
  const rivals = rivalsOf(word);
  // Two random-looking words that visits share are as likely to be conditions as the codes of groups.
  if (word.visits.length > 1 || word.isFile) return rivals.length > 2 && areRandom(rivals);
  if (rivals.length > 1) return word.slots.some(({ holdsCodes }) => holdsCodes) || areRandom(rivals);
  // A code is carried from one route to the next, which lets a milder spelling count.
  return word.score >= (word.slots.length > 1 ? 0 : RANDOM);
}

// A worker's side of folding per-person codes in names. It folds the codes that it is sure of, and reports the words
// that it is not sure of to the coordinator, which decides for all workers (coordinator/route-folding.ts).
import type { Sighting } from '../core/events.ts';
import { ROUTE_WORD, type RouteWords } from '../metrics/route-words.ts';
import { including, NONE } from './small-lists.ts';

const ID = ':id';
const MAX_CODES = 20;

/** What all visits of a worker share. */
export interface RouteKnowledge {
  words: RouteWords;
  /** The words that the journeys and the config spell out, and which are therefore no visit's own. */
  spelt: ReadonlySet<string>;
  report: (sighting: Sighting) => void;
}

export function wordsIn(texts: string[]): Set<string> {
  return new Set(texts.flatMap((text) => text.match(/[\w-]+/g) ?? []));
}

/** The codes in one visit's routes. */
export class VisitCodes {
  private codes: readonly string[] = NONE;
  private undecided: readonly string[] = NONE;

  constructor(
    private readonly knowledge: RouteKnowledge,
    private readonly visit: number,
  ) {}

  /** The visit's codes, and its words that are likely to be codes. */
  get likely(): string[] {
    return [...this.codes, ...this.undecided.filter((word) => this.knowledge.words.guess(word) === 'code')];
  }

  /** `name` with `:id` for each sure code. `raw` is the name before the visit's values were taken out of it. */
  fold(name: string, raw: string): string {
    if (name !== raw) this.noteIds(name, raw);
    return name.replace(ROUTE_WORD, (all, word: string, extension: string | undefined, at: number) =>
      this.isCode(word, name.slice(0, at), extension !== undefined) ? `/${ID}` : all,
    );
  }

  /** A folded name as the coordinator is likely to leave it, for what cannot wait for the coordinator. */
  guess(name: string): string {
    if (this.undecided.length === 0) return name;
    const { words } = this.knowledge;
    return name.replace(ROUTE_WORD, (all, word: string) => (words.guess(word) === 'code' ? `/${ID}` : all));
  }

  /** Whether a folded name has a word that may yet turn out to be a code. */
  isProvisional(name: string): boolean {
    const { words } = this.knowledge;
    return this.undecided.some(
      (word) => name.includes(`/${word}`) && !words.kindOf(word) && words.isSuspect(word),
    );
  }

  private isCode(word: string, before: string, isFile: boolean): boolean {
    if (this.knowledge.spelt.has(word)) return false;
    if (this.codes.includes(word)) return true;
    const kind = this.sight({
      word,
      length: word.length,
      isFile,
      visit: this.visit,
      place: this.placeOf(before),
    });
    if (kind === 'code') this.remember(word);
    else if (kind !== 'fixed' && !this.undecided.includes(word))
      this.undecided = including(this.undecided.slice(1 - MAX_CODES), word);
    return kind === 'code';
  }

  /** An id that its shape gave away shows where codes stand, and how long they are. Its text is not reported. */
  private noteIds(name: string, raw: string): void {
    const parts = name.split('/');
    raw.split('/').forEach((word, index) => {
      if (parts[index] !== ID || !/^[\w-]{4,}$/.test(word) || this.codes.includes(word)) return;
      this.remember(word);
      this.sight({
        length: word.length,
        visit: this.visit,
        place: this.placeOf(parts.slice(0, index).join('/')),
      });
    });
  }

  private sight(sighting: Sighting): string | undefined {
    const { words, report } = this.knowledge;
    const known = words.known(sighting);
    if (known) return known;
    words.see(sighting);
    report(sighting);
    return sighting.word && words.kindOf(sighting.word);
  }

  /** The path up to a word, without its method and the visit's codes. */
  private placeOf(before: string): string {
    const path = this.guess(before.slice(before.lastIndexOf(' ') + 1));
    return this.codes.reduce((text, code) => text.replaceAll(`/${code}`, `/${ID}`), path);
  }

  private remember(code: string): void {
    this.codes = including(this.codes.slice(1 - MAX_CODES), code);
  }
}

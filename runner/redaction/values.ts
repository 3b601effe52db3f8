// The values that one visit has typed, sent or got, so that none of them stays in the text that a run stores.
import { replacer, scrubber, type Scrub } from './scrub.ts';
import { secretsIn } from './secrets.ts';
import { parseJson, PLAIN_WORDS, withoutQuotedValues } from './shapes.ts';

const HIDDEN = '<value>';
const MAX_TYPED = 200;
/** Shorter values are too common in ordinary text to be told from it. */
const MIN_LENGTH = 4;
const MAX_VALUE_LENGTH = 500;
const WORD = /[\p{L}\d](?:[\p{L}\d_-]|\.(?=[\w.+-]{0,64}@)|@[\w.-]*\.\w+)*/gu;
const LETTERS = new RegExp(`\\p{L}{${MIN_LENGTH},}`, 'gu');
const PROPER_NAME = /^\p{Lu}[\p{L}'’.-]*(,? [\p{L}'’.-]+){0,3},? \p{Lu}[\p{L}'’.-]*$/u;
/** The words of busload's and Playwright's own messages, which an app's data may happen to hold too. */
const OWN_WORDS =
  /^(true|false|null|undefined|error|failed|method|result|ready|updated|timeout|waiting|visible|hidden|button|click|page|text|name|heading|connect|subscription|connection|value|answered)$/i;

/** What the redaction of all visits of a worker has in common. */
export interface SharedKnowledge {
  secrets: string[];
  /** The journeys' source code. A word that it spells out is not a value of any one visit. */
  source: string;
  /** From the URL's query, the config's `setup`, and the variables that the journeys read. */
  values: string[];
  /** The app's values in a parsed message of some protocol. Without it, every field of a message counts as a value. */
  payloadOf?: (message: object) => unknown[] | undefined;
}

/** An address, a long number, or letters and digits mixed as no name mixes them. */
function looksPersonal(word: string): boolean {
  if (/^\d+(ms|px|s|[kmg]b)$/i.test(word)) return false;
  return (
    word.includes('@') ||
    /\d{6}/.test(word) ||
    (word.length >= 8 && /\d.*\p{L}.*\d|\p{Lu}{4}.*\d/u.test(word))
  );
}

/** Rare enough to be hidden wherever it stands, if the app or the visit's data has it. */
function isDistinctive(word: string): boolean {
  return looksPersonal(word) || (word.length >= 6 && /\d\p{L}|\d{3}|\p{Lu}{5}/u.test(word));
}

/** The texts and numbers in a value, without its keys, and without a protocol's own fields if it is a message. */
function leavesOf(root: unknown, payloadOf: SharedKnowledge['payloadOf']): string[] {
  const payload = typeof root === 'object' && root !== null ? payloadOf?.(root) : undefined;
  const pending = payload ?? [root];
  const leaves: string[] = [];
  while (pending.length > 0) {
    const value = pending.pop();
    if (typeof value === 'string' || typeof value === 'number') leaves.push(String(value));
    else if (typeof value === 'object' && value !== null)
      for (const inner of Object.values(value)) pending.push(inner);
  }
  return leaves;
}

function valuesIn(text: string, payloadOf?: SharedKnowledge['payloadOf']): string[] {
  // Socket.IO puts a packet's type, namespace and id before its JSON.
  const json = text.replace(/^\d+(\/[^,]*,\d*)?(?=[[{])/, '');
  const parsed = text.startsWith('?')
    ? [...new URLSearchParams(text).values()]
    : (parseJson(json) ?? text.trim());
  return leavesOf(parsed, payloadOf).filter(
    ({ length }) => length >= MIN_LENGTH && length <= MAX_VALUE_LENGTH,
  );
}

/** The words of a text such as "Ada Lovelace", in lower case. An app may split a name, or change its case. */
function wordsOfName(text: string): string[] {
  return PROPER_NAME.test(text) ? (text.toLowerCase().match(LETTERS) ?? []) : [];
}

function typedReplacer(typed: string[]): Scrub {
  return replacer(
    typed.map((value) => [value, '<typed>']),
    true,
  );
}

export class VisitValues {
  private typed: string[] | undefined;
  private isTypingKeys = false;
  private passwords: string[] | undefined;
  /** What the visit sent to the app or got from it, newest last. These are parsed only if the visit has text to store, which few do. */
  private texts: string[] = [];
  private size = 0;
  private parsed: Map<string, string[]> | undefined;
  private ownScrub: Scrub | undefined;
  private typedScrub: Scrub | undefined;
  private ownWords: Set<string> | undefined;

  /** Of what comes from the app, the latest `maxSize` characters are held. */
  constructor(
    private readonly known: SharedKnowledge,
    private readonly row: Record<string, string>,
    private readonly maxSize: number,
    private readonly codes?: { readonly likely: string[] },
  ) {}

  /** Single keys that follow each other make one value. */
  addTyped(text: string): void {
    this.typed ??= [];
    const { typed } = this;
    const isKey = [...text].length === 1;
    const whole = isKey && this.isTypingKeys ? `${typed.pop()}${text}` : text;
    this.isTypingKeys = isKey;
    if (whole !== '' && typed.push(whole) > MAX_TYPED) typed.shift();
    this.typedScrub = undefined;
    this.ownWords = undefined;
  }

  rememberPassword(text: string): void {
    (this.passwords ??= []).push(text);
  }

  /** Adds a text that the visit sent to the app or got from it: JSON, a query, or anything else. */
  add(text: string): void {
    this.texts.push(text);
    this.size += text.length;
    while (this.size > this.maxSize && this.texts.length > 1) {
      const oldest = this.texts.shift() ?? '';
      this.size -= oldest.length;
      this.parsed?.delete(oldest);
    }
  }

  /** For a step's name or a route. It hides less than `scrubText`, since a name must be the same in every visit. */
  readonly scrubName: Scrub = (name) => {
    const known = this.scrubWords(this.scrubTyped(this.scrubOwn(name), name));
    if (!/\d|\p{Lu}{5}|@/u.test(known)) return known;
    // The name of a file is the build's, and the page that names it is among the values.
    return known.replace(WORD, (word, at: number) =>
      known[at + word.length] !== '.' && this.isValue(word, isDistinctive) ? ':id' : word,
    );
  };

  /** Scrubs an error's code. Codes stand in the app's messages too, so they must not be taken for values. */
  readonly scrubCode: Scrub = (code) =>
    /^[\w.:-]{1,60}$/.test(code) && !/\d.*[a-z].*\d/i.test(code)
      ? this.scrubWords(this.scrubTyped(this.scrubOwn(code)))
      : this.scrubAllBut(code, PLAIN_WORDS.test(code) ? code : undefined);

  /** Scrubs the text of an error, or a line of source. */
  readonly scrubText: Scrub = (text) => this.scrubAllBut(text, undefined);

  /** Hides only secrets, for a run with --keep-values. */
  readonly scrubSecrets: Scrub = (text) =>
    scrubber([...this.known.secrets, ...secretsIn(this.row), ...(this.passwords ?? [])])(text);

  /** The codes in the visit's routes read as they do there. */
  private scrubCodes(text: string): string {
    const labelled = this.codes?.likely.map((code): [string, string] => [code, ':id']) ?? [];
    return replacer(labelled, true)(text);
  }

  /** `kept` is not hidden for being one of the app's texts. The values in it still are. */
  private scrubAllBut(given: string, kept: string | undefined): string {
    const text = this.scrubWords(this.scrubTyped(withoutQuotedValues(this.scrubOwn(this.scrubCodes(given)))));
    const present = [...this.known.values, ...this.texts.flatMap((one) => this.valuesOf(one))].filter(
      (value) =>
        value !== kept &&
        text.includes(value) &&
        !OWN_WORDS.test(value) &&
        !/^\d{1,5}$/.test(value) &&
        !this.known.source.includes(value),
    );
    const replace = replacer(
      [...new Set(present)].map((value) => [value, HIDDEN]),
      true,
    );
    return replace(text).replace(WORD, (word) =>
      this.isValue(
        word,
        (one) => isDistinctive(one) || (one.length >= 12 && !/^[a-z]+([A-Z][a-z]+)*$/.test(one)),
      )
        ? HIDDEN
        : word,
    );
  }

  private scrubOwn(text: string): string {
    this.ownScrub ??= scrubber(this.known.secrets, this.row);
    return this.ownScrub(text);
  }

  /** In a `name`, a word that was typed stays if the source has it too. */
  private scrubTyped(text: string, name?: string): string {
    const { typed, known } = this;
    if (!typed) return text;
    if (name === undefined) {
      this.typedScrub ??= typedReplacer(typed);
      return this.typedScrub(text);
    }
    const own = typed.filter((value) => isDistinctive(value) || !known.source.includes(value));
    return typedReplacer(own)(text);
  }

  /** Hides, in any case, a word that was typed alone, and each word of a name that was typed or is in the row. */
  private scrubWords(text: string): string {
    const { typed = [], row, known } = this;
    this.ownWords ??= new Set([
      ...typed.map((value) => value.toLowerCase()),
      ...[...typed, ...Object.values(row)].flatMap(wordsOfName),
    ]);
    const words = this.ownWords;
    if (words.size === 0) return text;
    return text.replace(LETTERS, (word, at: number) =>
      words.has(word.toLowerCase()) &&
      text[at - 1] !== '<' &&
      !OWN_WORDS.test(word) &&
      !new RegExp(`\\b${word}\\b`, 'i').test(known.source)
        ? HIDDEN
        : word,
    );
  }

  private isValue(word: string, isRare: (word: string) => boolean): boolean {
    if (!isRare(word) || OWN_WORDS.test(word) || this.known.source.includes(word)) return false;
    const holds = (text: string): boolean => text.includes(word);
    return (
      looksPersonal(word) ||
      [this.known.values, this.texts, this.typed ?? [], Object.values(this.row)].some((texts) =>
        texts.some(holds),
      )
    );
  }

  private valuesOf(text: string): string[] {
    this.parsed ??= new Map();
    const values = this.parsed.get(text) ?? valuesIn(text, this.known.payloadOf);
    this.parsed.set(text, values);
    return values;
  }
}

/** The values that every visit may repeat. */
export function commonValues(urls: string[], shared: unknown, source: string): string[] {
  const variables = Object.entries(process.env).filter(([name]) =>
    new RegExp(`\\b${name.replace(/\W/g, '.')}\\b`).test(source),
  );
  return valuesIn(
    JSON.stringify([
      urls.map((url) => [...new URL(url).searchParams.values()]),
      shared,
      variables.map(([, value]) => value),
    ]),
  );
}

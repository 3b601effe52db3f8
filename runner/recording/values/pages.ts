// Values that stand in the address that a visit was redirected to, or in a response's text.
import { decoded } from '../capture/addresses.ts';
import { call, quote, type Code } from '../code/code.ts';
import { BETWEEN, FROM_HTML, NTH_BETWEEN } from '../code/helpers.ts';
import { varies, type Origin, type SlotSample } from './origins.ts';
import type { Secrets } from './secrets.ts';

/** How many characters before a value are used to find it: as few as will do, but rather not under `usual`. */
const CONTEXT = { least: 2, usual: 12, most: 120 };
/** How many of the places at which a value stands in a text are tried. */
const MAX_PLACES = 20;
/** A longer value is looked for only as it is, since its pattern would be too large. */
const MAX_SPELT_LENGTH = 5000;

type Texts = SlotSample<string>[];

/** What one request gave: where it was redirected to, and its text. */
export interface PageOrigin {
  url: Origin;
  text: Origin;
}

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** As the generated file's `fromHtml` does. */
function fromHtml(text: string): string {
  return text.replace(/&(?:#(x[\da-f]{1,4}|\d{1,5})|(\w+));/gi, (all, number?: string, name?: string) =>
    number ? String.fromCharCode(Number(`0${number}`)) : (ENTITIES[name ?? ''] ?? all),
  );
}

function fromJson(text: string): string | undefined {
  try {
    return JSON.parse(`"${text}"`) as string;
  } catch {
    return undefined;
  }
}

interface Spelling {
  read: (text: string) => string | undefined;
  write(code: Code): Code;
  /** What stands before a value that is spelt in this way. */
  follows?: RegExp;
}

/** The ways in which a page may spell a value, each with the code that reads it. */
const SPELLINGS: Spelling[] = [
  { read: (text) => text, write: (code) => code },
  { read: fromHtml, write: (code) => call(FROM_HTML, code), follows: /\w=["']$/ },
  { read: decoded, write: (code) => call('decodeURIComponent', code), follows: /[?&;]\w+=$/ },
  { read: fromJson, write: (code) => call('JSON.parse', ['`"${', code, '}"`']), follows: /":\s?"$/ },
];

/** Whether others like it may have characters that get escaped, as Base64 has, though the recorded ones had none. */
export function mayNeedEscapes(text: string): boolean {
  return /[A-Z]/.test(text) && /[a-z]/.test(text);
}

function textsOf(origin: Origin, samples: Texts): string[] | undefined {
  const texts = samples.map(({ visit, at }) => origin.valueIn(visit, at));
  return texts.every((text) => typeof text === 'string') ? texts : undefined;
}

function fromUrl(samples: Texts, origin: Origin): Code | undefined {
  const urls = textsOf(origin, samples)?.map((text) => new URL(text)) ?? [];
  const [first] = urls;
  if (!first) return undefined;
  const holds = (read: (url: URL) => string | null): boolean =>
    urls.every((url, index) => read(url) === samples[index]?.value);
  const url = call('new URL', origin.code([], false));
  for (const at of first.pathname.split('/').keys()) {
    const segment = ({ pathname }: URL): string => pathname.split('/')[at] ?? '';
    const code = [url, `.pathname.split('/')[${at}]!`];
    if (holds(segment)) return code;
    if (holds((one) => decoded(segment(one)))) return call('decodeURIComponent', code);
  }
  const name = [...first.searchParams.keys()].find((key) =>
    holds(({ searchParams }) => searchParams.get(key)),
  );
  return name === undefined ? undefined : [url, call('.searchParams.get', quote(name)), '!'];
}

/** As the generated file's `nthBetween` does. */
function nthBetween(nth: number, text: string, before: string, after: string): string | undefined {
  return text.split(before, nth + 1)[nth]?.split(after, 1)[0];
}

/** The texts that end at `from` and begin with a word, best first. */
function contextsAt(text: string, from: number): string[] {
  const lengths = Array.from({ length: Math.min(from, CONTEXT.most) }, (_, index) => index + 1).filter(
    (length) =>
      length >= CONTEXT.least &&
      (length === from || /^\W\w|^\s\S/.test(text.substring(from - length - 1, from - length + 1))),
  );
  const long = lengths.filter((length) => length >= CONTEXT.usual);
  const short = lengths.filter((length) => length < CONTEXT.usual).reverse();
  return [...long, ...short].map((length) => text.slice(from - length, from));
}

/** A pattern for the value, however a page spells it. */
function spellingsOf(value: string): string {
  const letters = [...value.toWellFormed()].map((letter) => {
    if (/[a-z\d]/i.test(letter)) return letter;
    const bytes = Buffer.from(letter).toString('hex').toUpperCase().replace(/../g, '%$&');
    const plain = `\\u{${letter.codePointAt(0)?.toString(16)}}`;
    return String.raw`(?:&#?\w+;|${bytes}|${bytes.toLowerCase()}|\\u\w{4}|\\?${plain})`;
  });
  return letters.join('');
}

/** Where the value stands in the text, with the characters on its two sides. */
function placesOf(value: string, text: string): { from: number; after: string; sides: string }[] {
  const place = (from: number, length: number): ReturnType<typeof placesOf>[number] => {
    const after = text.charAt(from + length);
    return { from, after, sides: text.substring(from - CONTEXT.least, from) + after };
  };
  if (value.length > MAX_SPELT_LENGTH)
    return text.includes(value) ? [place(text.indexOf(value), value.length)] : [];
  const pattern = new RegExp(String.raw`(?<![A-Za-z\d])${spellingsOf(value)}(?![A-Za-z\d])`, 'gu');
  return [...text.matchAll(pattern)].map(({ index, 0: found }) => place(index, found.length));
}

/** The places in the first visit's text that the other visits' texts have too. */
function commonPlaces(samples: Texts, texts: string[]): ReturnType<typeof placesOf> {
  let places = placesOf(samples[0]?.value ?? '', texts[0] ?? '');
  for (let index = 1; index < samples.length && places.length > 0; index++) {
    const own = new Set(placesOf(samples[index]?.value ?? '', texts[index] ?? '').map(({ sides }) => sides));
    places = places.filter(({ sides }) => own.has(sides));
  }
  return places.slice(0, MAX_PLACES);
}

/** A value such as a form's token is found again by the text around it. */
function fromText(samples: Texts, origin: Origin, secrets: Secrets): Code | undefined {
  const texts = textsOf(origin, samples);
  const [text] = texts ?? [];
  if (!texts || text === undefined) return undefined;
  if (texts.every((one, index) => one.trim() === samples[index]?.value))
    return [origin.code([], false), '.trim()'];
  if (varies(samples) && texts.every((one) => one === text)) return undefined;
  const mayBeEscaped = samples.some(({ value }) => mayNeedEscapes(value));
  const places = commonPlaces(samples, texts).flatMap(({ from, after }) =>
    // A text that ends with the value has no line's end after it.
    contextsAt(text, from).map((before) => ({ from, before, after: after || '\n' })),
  );
  // The items of a list all follow the same text, so they can only be counted. That breaks sooner, and comes last.
  for (const isCounted of [false, true]) {
    for (const { from, before, after } of places) {
      const nth = isCounted ? text.slice(0, from).split(before).length - 1 : 1;
      const fitting = SPELLINGS.filter(({ read }) =>
        texts.every(
          (own, index) => read(nthBetween(nth, own, before, after) ?? '') === samples[index]?.value,
        ),
      );
      const likeliest = mayBeEscaped ? fitting.find(({ follows }) => follows?.test(before)) : undefined;
      const spelling = likeliest ?? fitting[0];
      if (!spelling || secrets.longestIn(before) || secrets.hide(before) !== before) continue;
      const search = [origin.code([], false), quote(before), quote(after)];
      return spelling.write(nth > 1 ? call(NTH_BETWEEN, String(nth), ...search) : call(BETWEEN, ...search));
    }
  }
  return undefined;
}

/** The latest page that had the value is asked first, since a token may be good for one page only. */
export function fromPages(samples: Texts, pages: PageOrigin[], secrets: Secrets): Code | undefined {
  if (samples.some(({ value }) => value === '')) return undefined;
  for (const { url, text } of pages.toReversed()) {
    const code = fromUrl(samples, url) ?? fromText(samples, text, secrets) ?? fromText(samples, url, secrets);
    if (code) return code;
  }
  return undefined;
}

// Replaces known values in text, in each of the ways that they may have been encoded.

/** Shorter values are too common in ordinary text to be told from it. */
const MIN_LENGTH = 4;

export type Scrub = (text: string) => string;

/** The value as it is, and as a URL, a query, JSON or source code would have it. */
function spellings(value: string): string[] {
  const encoded = URL.parse(`http://host/${value}`)?.pathname.slice(1) ?? value;
  const component = new URLSearchParams({ value }).toString().slice('value='.length);
  const quoted = JSON.stringify(value).slice(1, -1);
  const all = [
    value,
    value.replace(/\s+/g, ' '),
    encodeURIComponent(value.toWellFormed()),
    component,
    component.replaceAll('+', '%20'),
    quoted,
    value.replace(/['\\]/g, '\\$&'),
    encoded,
  ];
  return all.filter((spelling) => spelling.length >= MIN_LENGTH);
}

/** A value, and the parts of it that may be quoted alone: its lines, and the strings in it if it is JSON. */
function partsOf(value: string): string[] {
  const inJson = /^[[{]/.test(value)
    ? [...value.matchAll(/"((?:[^"\\]|\\.)*)"(\s*:)?/g)].flatMap(([, text = '', isKey]) =>
        isKey ? [] : text,
      )
    : [];
  return [...new Set([value, ...value.split('\n').map((line) => line.trim()), ...inJson])];
}

/** Replaces each value, however it is spelt, with its label. With `isWhole`, not where it is part of a longer word. */
export function replacer(labelled: [value: string, label: string][], isWhole = false): Scrub {
  const labels = new Map(
    labelled.flatMap(([value, label]) =>
      partsOf(value)
        .flatMap(spellings)
        .map((text) => [text, label] as const),
    ),
  );
  const longestFirst = [...labels.keys()].sort((a, b) => b.length - a.length);
  return (text) => {
    const present = longestFirst.filter((value) => text.includes(value));
    if (present.length === 0) return text;
    const pattern = present.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
    const anywhere = new RegExp(isWhole ? `(?<![A-Za-z])(?:${pattern})(?![A-Za-z])` : pattern, 'g');
    return text.replace(anywhere, (value) => labels.get(value) ?? '');
  };
}

/** Takes secrets, a visit's data and URLs' credentials and queries out of text that will be stored. */
export function scrubber(secrets: string[], row: Record<string, string> = {}): Scrub {
  const replace = replacer([
    ...Object.entries(row).map(([column, value]): [string, string] => [value, `<${column}>`]),
    ...secrets.map((secret): [string, string] => [secret, '<secret>']),
  ]);
  return (text) =>
    replace(text)
      // A password may itself hold an `@`.
      .replace(/(:\/\/)[^/\s@]+@([^/\s@?#]*@)*/g, '$1')
      // A URL with no query matches too, or each `://` in it would start another search to its end.
      .replace(/(:\/\/[^\s?#"']*)(?:[?#][^\s"']*)?/g, '$1')
      .replace(/\?[\w%.[\]-]+=[^\s"'`]*/g, '');
}

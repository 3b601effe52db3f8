/** Shorter values are too common in ordinary text to be told from it. */
const MIN_LENGTH = 4;

export type Scrub = (text: string) => string;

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

/** Takes secrets, a visit's data and URLs' credentials and queries out of text that will be stored. */
export function scrubber(secrets: string[], row: Record<string, string> = {}): Scrub {
  const hidden = new Map([
    ...Object.entries(row).flatMap(([column, value]) =>
      partsOf(value)
        .flatMap(spellings)
        .map((text) => [text, `<${column}>`] as const),
    ),
    ...secrets.flatMap((secret) => spellings(secret).map((text) => [text, '<secret>'] as const)),
  ]);
  const longestFirst = [...hidden.keys()].sort((a, b) => b.length - a.length);
  return (text) => {
    const present = longestFirst.filter((value) => text.includes(value));
    const pattern = present.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
    return (pattern ? text.replace(new RegExp(pattern, 'g'), (value) => hidden.get(value) ?? '') : text)
      .replace(/(:\/\/)[^/\s@]+@/g, '$1')
      .replace(/(:\/\/[^\s?#"']*)[?#][^\s"']*/g, '$1');
  };
}

const SECRET_NAME =
  /passw|secret|token|credential|authoriz|api.?key|private.?key|cookie|session.?id|_key$|^key$/i;
/** Short values under such names are mostly switches: `true`, `none`. */
const MIN_SECRET_LENGTH = 6;

/** The strings in a value that stand under a name such as `password` or `API_TOKEN`, and passwords in its URLs. */
export function secretsIn(value: unknown, isSecret = false): string[] {
  if (typeof value === 'string') {
    const password = /^\w[\w+.-]*:\/\/[^/@:]*:([^/@]+)@/.exec(value)?.[1];
    // "Bearer abc" must also be found as "abc".
    const found = isSecret ? [value, value.replace(/^(Bearer|Basic) /i, '')] : [password ?? ''];
    return found.filter((secret) => secret.length >= MIN_SECRET_LENGTH);
  }
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => secretsIn(inner, isSecret || SECRET_NAME.test(key)));
}

// Reads the text of users' functions, as Playwright does to learn which fixtures they want.

const STRING = /'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?:\\[^]|[^`\\])*`/.source;
const STRING_OR_COMMENT = new RegExp(`(${STRING})|(?<!\\\\)//.*|/\\*[^]*?\\*/`, 'g');
const TOKEN = new RegExp(`${STRING}|\\.\\.\\.|[\\p{ID_Continue}$]+|\\S`, 'gu');

/** By a function's text, since each user has its own instance of every function. */
const known = new Map<string, string[]>();

export function withoutComments(code: string): string {
  return code.replace(STRING_OR_COMMENT, '$1');
}

/** A function's text without its comments. */
export function codeOf(body: object): string {
  return withoutComments(Function.prototype.toString.call(body));
}

function parse(code: string): string[] {
  const tokens = code.match(TOKEN) ?? [];
  const opening = tokens.findIndex((token) => token === '(' || token === '=');
  const first = tokens[opening] === '(' ? tokens[opening + 1] : tokens[opening - 1];
  if (first === ')') return [];
  if (first !== '{')
    throw new TypeError(`The first parameter must list fixtures, as in ({ page }), and not be "${first}"`);
  const names: string[] = [];
  let depth = 0;
  let isKey = true;
  for (const token of tokens.slice(opening + 2)) {
    if (depth === 0 && token === '}') break;
    if (isKey && token === '...') throw new TypeError('Fixtures must be listed by name, without "..."');
    if (isKey) names.push(token.replace(/^['"]|['"]$/g, ''));
    depth += Number('{[('.includes(token)) - Number('}])'.includes(token));
    isKey = depth === 0 && token === ',';
  }
  return names;
}

/** The names in the pattern that is a function's first parameter. */
export function needsOf(body: object): string[] {
  const text = Function.prototype.toString.call(body);
  const names = known.get(text) ?? parse(codeOf(body));
  known.set(text, names);
  return names;
}

// A recorded file as a run's folder keeps it: its calls and their order, without the values that the browsers sent.

const STRING = /'(?:[^'\\]|\\.)*'/.source;
const TOKEN = new RegExp(`//.*|${STRING}|\`|\\b\\d{5,}\\b`, 'g');
/** What stands before a text that is a name, a length of time or an option. */
const BEFORE_NAME = new RegExp(
  String.raw`(\b(from|transport:)|\b(\w+Journey|step|think|ddp\.(call|subscribe)|io\d*\.(call|emit|receive)|apply|collection|id|request|says)(<\w+>)?\(|required\([\w.]+,|\b(median|p95):|think\('[^']*',)\s*$`,
);
const BEFORE_ROUTE = /\b(page|get|post|connect|events)\(\s*$/;

/** Where the template that begins at `from` ends. Its expressions may hold strings and further templates. */
function endOfTemplate(source: string, from: number): number {
  const inText = /\\.|`|\$\{/gs;
  const inCode = new RegExp(`${STRING}|[\`{}]`, 'g');
  const open = ['`'];
  let at = from + 1;
  while (open.length > 0) {
    const isText = open.at(-1) === '`';
    const pattern = isText ? inText : inCode;
    pattern.lastIndex = at;
    const token = pattern.exec(source)?.[0];
    if (token === undefined) return source.length;
    if (token === (isText ? '`' : '}')) open.pop();
    else if (['`', '{', '${'].includes(token)) open.push(token);
    at = pattern.lastIndex;
  }
  return at;
}

function mask(token: string, before: string): string {
  if (token.startsWith('//')) return '//';
  if (/^\d/.test(token)) return '0';
  if (BEFORE_NAME.test(before)) return token;
  const root = BEFORE_ROUTE.test(before) ? (/^.(\/[a-z]*(?=[/?'`]))/.exec(token)?.[1] ?? '') : '';
  return `${token[0]}${root}…${token.replace(/[^\n]/g, '')}${token[0]}`;
}

/** The result has the same lines as the file, so that a failure's line can be found in it. */
export function maskValues(source: string): string {
  const tokens = new RegExp(TOKEN);
  let masked = '';
  let done = 0;
  for (let match = tokens.exec(source); match; match = tokens.exec(source)) {
    const { index } = match;
    if (match[0] === '`') tokens.lastIndex = endOfTemplate(source, index);
    const before = source.slice(Math.max(0, index - 60), index);
    masked += source.slice(done, index) + mask(source.slice(index, tokens.lastIndex), before);
    done = tokens.lastIndex;
  }
  return masked + source.slice(done);
}

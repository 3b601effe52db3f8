// A recorded file as a run's folder keeps it: its calls and their order, without the values that the browsers sent.

const TOKEN = /\/\/.*|(['`])(?:(?!\1)[^\\]|\\.)*\1|\b\d{5,}\b/g;
/** What stands before a text that is a name, a length of time or an option. */
const BEFORE_NAME = new RegExp(
  String.raw`(\b(from|transport:)|\b(\w+Journey|step|think|ddp\.(call|subscribe)|io\d*\.(call|emit|receive)|apply|collection|id|request|says)(<\w+>)?\(|required\([\w.]+,|\b(median|p95):|think\('[^']*',)\s*$`,
);
const BEFORE_ROUTE = /\b(page|get|post|connect|events)\(\s*$/;

/** The result has the same lines as the file, so that a failure's line can be found in it. */
export function maskValues(source: string): string {
  return source.replace(TOKEN, (token, quote: string | undefined, at: number) => {
    if (token.startsWith('//')) return '//';
    if (!quote) return '0';
    const before = source.slice(Math.max(0, at - 60), at);
    if (BEFORE_NAME.test(before)) return token;
    const root = BEFORE_ROUTE.test(before) ? (/^.(\/[a-z]*(?=[/?'`]))/.exec(token)?.[1] ?? '') : '';
    return `${quote}${root}…${token.replace(/[^\n]/g, '')}${quote}`;
  });
}

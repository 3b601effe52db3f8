// The files that init writes.
import { wholeQuery, type Entry } from './entry.ts';
import type { Endpoint, Spoken } from './speech.ts';

export const KINDS = ['survey', 'page', 'protocol'] as const;
export type Kind = (typeof KINDS)[number];

/** The metric of each protocol's calls. */
const METRICS: Partial<Record<Spoken, string>> = {
  ddp: 'ddp.method',
  socketio: 'socketio.event',
  websocket: 'websocket.call',
  graphql: 'graphql.operation',
};
/** Stands for the visitor's id until a query is written as source. No URL has it. */
const ID = '\0';

/** A string in source, whatever it holds. */
function literal(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'")}'`;
}

/** A query in source, which reads the constant `id`. */
function template(query: string): string {
  return `\`${query.replace(/[\\`$]/g, '\\$&').replaceAll(ID, '${id}')}\``;
}

export const SET_CREDENTIALS = 'Set APP_USERNAME and APP_PASSWORD in the environment';

const READ_CREDENTIALS = `
// The password stays out of this file, and so out of git.
const { APP_USERNAME: username, APP_PASSWORD: password = '' } = process.env;
if (username === undefined) throw new Error(${literal(SET_CREDENTIALS)});
`;

export function configText(
  url: string,
  name: string,
  journey: string,
  endpoints: Endpoint[],
  hasCredentials = false,
): string {
  const metric = endpoints.map(({ protocol }) => METRICS[protocol]).find(Boolean) ?? 'http';
  return `import { defineConfig } from 'busload';
${hasCredentials ? READ_CREDENTIALS : ''}
export default defineConfig({
  url: ${literal(url)},${hasCredentials ? '\n  use: { httpCredentials: { username, password } },' : ''}
  scenarios: { ${name}: { journey: ${literal(`./${journey}`)} } },
  // Five people come within 20 seconds. Flags win: npx busload run --burst 80 --duration 5m
  load: { burst: 5, duration: '20s' },
  // The run fails if a visit or a call does, or if more than 1 step in 20 keeps its user waiting this many ms.
  // The app's calls can have a limit too: ${literal(metric)}: 'p(95)<1000'
  thresholds: { step: 'p(95)<5000' },
});
`;
}

/** How a journey comes by the address that it opens. */
interface Opening {
  tools: string[];
  lines: string[];
  /** Source. Undefined for the app's URL as it is. */
  address?: string;
  closing?: string[];
}

const OWN_ID = [
  '// Each visit is a new person, in this run and in the next.',
  'const id = `busload${Date.now()}x${visit.id}`;',
];

function plainOpening(query: string | undefined): Opening {
  return query ? { tools: ['visit'], lines: OWN_ID, address: template(query) } : { tools: [], lines: [] };
}

function browserOpening(entry: Entry): Opening {
  const { tools, lines, address } = plainOpening(entry.queryWith?.(ID));
  if (!entry.panel) return { tools, lines, address };
  const options = address ? `{ url: ${address} }` : '';
  if (entry.panel === 'turk')
    return {
      tools: [...tools, 'person'],
      lines: [
        ...lines,
        '// A new worker from Mechanical Turk. Nothing goes to Amazon.',
        `const hit = await person.acceptHit(${options});`,
      ],
      address: 'hit.url',
      closing: [
        '// If the app hands the assignment in, make sure that it does:',
        '// await hit.submitted();',
      ],
    };
  return {
    tools: [...tools, 'person'],
    lines: [
      ...lines,
      '// A new participant from Prolific. Nothing goes to Prolific.',
      `const study = await person.acceptStudy(${options});`,
    ],
    address: 'study.url',
    closing: [
      '// If the study sends people back to Prolific, make sure that it does:',
      '// await study.completed();',
    ],
  };
}

function bodyText(tools: string[], lines: string[]): string {
  return `async ({ ${[...new Set(tools)].join(', ')} }) => {\n${lines.map((line) => `  ${line}\n`).join('')}}`;
}

function surveyJourney(entry: Entry): string {
  const { tools, lines, address, closing = [] } = browserOpening(entry);
  const body = [
    ...lines,
    'await person.completeSurvey({',
    ...(address ? [`  url: ${address},`] : []),
    '  // Answers that must not be left to chance, by words of their question:',
    "  // answers: { 'paying attention': 'Strongly agree' },",
    '  // Words that only the last page shows, if it does not say thanks:',
    "  // until: 'You are done',",
    '});',
    ...closing,
  ];
  return `import { journey } from 'busload';

// Opens the app, answers every question, and times each turn of the page. It fails if it does not reach the end.
export default journey('survey', ${bodyText(['person', ...tools], body)});
`;
}

function pageJourney(entry: Entry): string {
  const { tools, lines, address = "''" } = browserOpening(entry);
  const body = [
    ...lines,
    "await step('open', async () => {",
    `  const response = await page.goto(${address});`,
    '  expect(response?.status()).toBeLessThan(400);',
    '  // End each step with what the visitor waits for: a step is timed up to that.',
    "  await expect(page.locator('body')).toHaveText(/\\S/, { useInnerText: true });",
    '});',
    "await think('1s', '3s');",
  ];
  return `import { expect, journey } from 'busload';

// Add what your visitors do. To record it: npx playwright codegen <the app's URL>
export default journey('page', ${bodyText(['page', 'step', 'think', ...tools], body)});
`;
}

/** The tool for an endpoint, and the lines that connect to it and show how to go on. */
function connectionOf(
  { protocol, url, namespace = '/' }: Endpoint,
  app: URL,
): [tool: string, ...lines: string[]] {
  const origin = url.host === app.host ? '' : url.origin.replace(/^ws/, 'http');
  const address = literal(origin + url.pathname);
  // A query may name the one visitor that init was.
  const opening = (line: string): string[] =>
    url.search ? ['// The page adds a query to this address. Add yours:', `// ${line}`] : [line];
  switch (protocol) {
    case 'ddp':
      return [
        'ddp',
        "await step('connect', () => ddp.connect());",
        "// await step('save', () => ddp.call('answers.save', {}));",
      ];
    case 'socketio': {
      const path = url.pathname === '/socket.io/' ? '' : `, { path: ${literal(url.pathname)} }`;
      return [
        'socketio',
        `const socket = await step('join', () => socketio.connect(${literal(origin + namespace)}${path}));`,
        "// await step('save', () => socket.call('save', {}));",
      ];
    }
    case 'websocket':
      return [
        'websocket',
        ...opening(`const live = await step('connect socket', () => websocket.connect(${address}));`),
        "// await step('save', () => live.call({ type: 'save' }));",
      ];
    case 'graphql':
      return url.protocol.startsWith('ws')
        ? [
            'graphql',
            `const api = await step('connect GraphQL', () => graphql.connect(${address}));`,
            "// await step('ask', () => api.call('query Ask { __typename }'));",
          ]
        : ['graphql', `await step('ask', () => graphql.call(${address}, 'query Ask { __typename }'));`];
    case 'events':
      return [
        'http',
        ...opening(`const feed = await step('listen', () => http.events(${address}));`),
        "// await feed.receive('message');",
      ];
  }
}

function protocolJourney(entry: Entry, endpoints: Endpoint[]): string {
  const { tools, lines, address = "''" } = plainOpening(wholeQuery(entry, ID));
  const connections = endpoints.map((endpoint) => connectionOf(endpoint, new URL(entry.url)));
  const body = [
    ...lines,
    `await step('open', () => http.page(${address}));`,
    ...connections.flatMap(([, ...own]) => own),
    "await think('1s', '3s');",
  ];
  return `import { protocolJourney } from 'busload';

// A visitor with no browser, who gets the page and connects. Add the calls that your visitors make.
export default protocolJourney('protocol', ${bodyText(['http', ...connections.map(([tool]) => tool), 'step', 'think', ...tools], body)});
`;
}

export const JOURNEYS: Record<Kind, (entry: Entry, endpoints: Endpoint[]) => string> = {
  survey: surveyJourney,
  page: pageJourney,
  protocol: protocolJourney,
};

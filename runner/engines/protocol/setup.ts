// What all visits of a scenario to one app share, worked out once.
import { validateHeaderName, validateHeaderValue } from 'node:http';
import type { ProtocolOptions } from '../../journey/protocol.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import type { Hosts, Plan, Scenario } from '../../model/plan.ts';

/** Meteor gives its legacy bundle to an agent that it does not know, and that costs the server another amount. */
const BROWSER_HEADERS = {
  'user-agent':
    'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
  'accept-encoding': 'gzip, deflate, br',
};

/** Those of Playwright's context options that mean something without a browser. */
interface Use {
  userAgent?: string;
  locale?: string;
  extraHTTPHeaders?: Record<string, string>;
  httpCredentials?: { username: string; password: string; origin?: string };
  ignoreHTTPSErrors?: boolean;
}

export interface Setup {
  options: ProtocolOptions;
  app: URL;
  /** The DDP server's root, with a slash at its end, and its raw WebSocket. */
  server: URL;
  rawSocket: URL;
  headers: Record<string, string>;
  basicAuth: { origin: string; header: string } | undefined;
  checksCertificate: boolean;
  hosts: Hosts;
  timeoutMs: number;
}

/** With names in lower case, so that a later one replaces an earlier one however it is spelt. */
export function checkedHeaders(
  ...sets: (Record<string, string | undefined> | undefined)[]
): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [name, value] of sets.flatMap((set) => Object.entries(set ?? {}))) {
    if (value === undefined) continue;
    validateHeaderName(name);
    validateHeaderValue(name, value);
    headers[name.toLowerCase()] = value;
  }
  return headers;
}

function serverOf(app: URL, address: string | undefined): URL {
  // Like Meteor's client, it looks at the root, whatever page the app's URL names.
  const server = URL.parse((address ?? '/').replace(/^ws(s?):/i, 'http$1:'), app.href);
  if (!server || !/^https?:$/.test(server.protocol)) throw new Error('its "url" is not a web address');
  server.pathname = server.pathname.replace(/(\/websocket|\/sockjs)?\/?$/, '/');
  return server;
}

function basicAuthOf(app: URL, { httpCredentials }: Use): Setup['basicAuth'] {
  const { username, password, origin } = httpCredentials ?? {
    username: decodeURIComponent(app.username),
    password: decodeURIComponent(app.password),
  };
  if (!username && !password) return undefined;
  return {
    origin: origin ?? app.origin,
    header: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`,
  };
}

export function setupOf(plan: Plan, scenario: Scenario, options: ProtocolOptions, url: string): Setup {
  const use = scenario.use as Use;
  const app = new URL(url);
  try {
    const server = serverOf(app, options.url);
    const own = { 'user-agent': use.userAgent, 'accept-language': use.locale };
    return {
      options,
      app,
      server,
      rawSocket: new URL('websocket', server),
      headers: checkedHeaders(BROWSER_HEADERS, own, use.extraHTTPHeaders, options.headers),
      basicAuth: basicAuthOf(app, use),
      checksCertificate: use.ignoreHTTPSErrors !== true,
      hosts: plan.hosts,
      timeoutMs: plan.waitTimeoutMs,
    };
  } catch (error) {
    throw new UsageError(
      `scenario "${scenario.name}": ${messageOf(error)}`,
      'correct the options of its ddpJourney(), or its "use"',
    );
  }
}

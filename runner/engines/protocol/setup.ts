// What all visits of a scenario to one app share, worked out once.
import { validateHeaderName, validateHeaderValue } from 'node:http';
import type { CookieJar } from 'tough-cookie';
import { withoutUrlCredentials } from '../../core/url-credentials.ts';
import { playwrightTest } from '../../playwright-internals/test-runner.ts';
import type { ProtocolOptions } from '../../api/protocol.ts';
import { secrecyOf } from '../../redaction/secrets.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Hosts, Plan, Scenario } from '../../core/plan.ts';
import type { ClientFactory, ClientSettings } from '../../protocols/common/client.ts';
import { basicAuthOf, type BasicAuth } from '../basic-auth.ts';
import { CLIENTS } from './clients.ts';
import { readStorageState, type StorageState } from './storage-state.ts';

/** Meteor gives its legacy bundle to an agent that it does not know, which would change the server's cost. */
const BROWSER_HEADERS = {
  'user-agent':
    'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
  'accept-encoding': 'gzip, deflate, br',
};

const BROWSERS_ONLY = ['proxy', 'clientCertificates', 'offline'];

/** Those of Playwright's context options that mean something without a browser. */
interface UseOptions {
  userAgent?: string;
  locale?: string;
  extraHTTPHeaders?: Record<string, string>;
  httpCredentials?: { username: string; password: string; origin?: string };
  ignoreHTTPSErrors?: boolean;
  storageState?: StorageState;
}

export interface ScenarioSetup extends ClientSettings {
  /** In the order of `CLIENTS`. */
  clientFactories: ClientFactory[];
  /** What `storageState` gives each visit to begin with. */
  cookies: CookieJar | undefined;
  headers: Record<string, string>;
  basicAuth: BasicAuth;
  checksCertificate: boolean;
  hosts: Hosts;
  network: Scenario['network'];
}

/** Validates and merges sets of headers. Names are put in lower case, so a later one replaces an earlier one however it is spelt. */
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

/** Leaves out the headers whose names say that they hold a secret, such as `Authorization` and `X-Api-Key`. */
export function withoutCredentials(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !secrecyOf(name)));
}

/** Refuses the settings that need a browser: ignoring them would send another load than was asked for. */
function checkApplicable({ name, use }: Scenario): void {
  const [setting] = BROWSERS_ONLY.filter((key) => use[key]).map((key) => `use.${key}`);
  if (setting === undefined) return;
  throw new UsageError(
    `scenario "${name}": "${setting}" needs a browser, and these are protocol users`,
    'leave it out, or give it only to the browser scenarios',
  );
}

function userAgentOf(device: string | null): string | undefined {
  if (device === null) return undefined;
  const { devices } = playwrightTest();
  if (!Object.hasOwn(devices, device)) throw new Error(`Playwright has no device "${device}"`);
  return devices[device]?.userAgent;
}

export function setupOf(
  plan: Plan,
  scenario: Scenario,
  options: ProtocolOptions,
  url: string,
): ScenarioSetup {
  const use = scenario.use as UseOptions;
  const app = new URL(withoutUrlCredentials(url));
  checkApplicable(scenario);
  try {
    const own = {
      'user-agent': use.userAgent ?? userAgentOf(scenario.device),
      'accept-language': use.locale,
    };
    const settings = { app, options, timeoutMs: plan.waitTimeoutMs, websocket: plan.websocket };
    const stored = use.storageState ? readStorageState(use.storageState, app) : undefined;
    const localStorage = stored?.localStorage ?? [];
    const clientFactories = CLIENTS.map((type) => type.prepare(settings, localStorage));
    const isUsed = stored?.hasCookies || clientFactories.some(({ usesLocalStorage }) => usesLocalStorage);
    if (localStorage.length > 0 && !isUsed)
      throw new Error('its storageState has only local storage, which a protocol user has no page to read');
    return {
      ...settings,
      clientFactories,
      cookies: stored?.cookies,
      headers: checkedHeaders(BROWSER_HEADERS, own, use.extraHTTPHeaders, options.headers),
      basicAuth: basicAuthOf(new URL(url), use.httpCredentials),
      checksCertificate: use.ignoreHTTPSErrors !== true,
      hosts: plan.hosts,
      network: scenario.network,
    };
  } catch (error) {
    throw new UsageError(
      `scenario "${scenario.name}": ${messageOf(error)}`,
      'correct the options of its journey, or its "use"',
    );
  }
}

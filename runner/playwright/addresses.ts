// A test that names its host goes there, whatever the run's URL. That host may be production, and its numbers would be
// taken for the app's.
import type { PlaywrightCall } from '../api/playwright-settings.ts';
import type { TestHost } from '../api/test-host.ts';
import { UsageError } from '../core/errors.ts';
import { describeReplaced, isReplaced, matchesHost, siteOf } from '../core/hosts.ts';
import { codeOf } from './function-source.ts';
import type { SourceText } from './step-names.ts';

const ABSOLUTE_GOTO = /\.goto\(\s*(['"`])(https?:\/\/[^'"`]*)\1/g;

function urlOf(address: unknown, base?: string): URL | undefined {
  const url = typeof address === 'string' ? URL.parse(address, base) : null;
  return url?.protocol.startsWith('http') ? url : undefined;
}

function isSameSite(one: URL, other: URL | undefined): boolean {
  return other !== undefined && siteOf(one) === siteOf(other);
}

/** Refuses a test that spells out the app's address, as a recorded one does, when the run is aimed at another. */
export function checkAddresses(bodies: object[], ownBaseURL: unknown, appURL: string | undefined): void {
  const app = urlOf(appURL);
  const named = bodies
    .flatMap((body) => [...codeOf(body).matchAll(ABSOLUTE_GOTO)])
    .flatMap(([, , address = '']) => (/\/\/[^/]*\$\{/.test(address) ? [] : (urlOf(address) ?? [])));
  // Beside a baseURL, any other host is a second site, such as one for signing in.
  const meant = ownBaseURL ? named.find((url) => isSameSite(url, urlOf(ownBaseURL))) : named[0];
  if (!meant || named.some((url) => isSameSite(url, app))) return;
  throw new UsageError(
    `it opens ${meant.origin}, but the run's URL is ${app?.origin}`,
    `give page.goto() only the path, so that the run decides where the load goes; or give --url ${meant.origin}`,
  );
}

/** Checks the addresses that one visit opens and requests. */
export class AddressGuard {
  /** Set for each test. */
  hasBaseURL = true;
  private hasOpenedApp = false;

  constructor(
    private readonly host: TestHost,
    private readonly sourceText: SourceText,
  ) {}

  /** Throws before anything is sent to the suite's own host. */
  check({ params }: PlaywrightCall): void {
    const { runOptions, plan, meter } = this.host;
    const app = urlOf(runOptions.baseURL);
    const url = urlOf(params.url, runOptions.baseURL);
    if (!url || !app) return;
    if (isSameSite(url, app)) {
      this.hasOpenedApp = true;
      return;
    }
    // A suite that has no baseURL, and nowhere names the run's host, is meant for the first host that it goes to.
    const isFirst = !this.hasBaseURL && !this.hasOpenedApp && !this.sourceText.has(app.host);
    if (isReplaced(plan.hosts, url) || (isFirst && !matchesHost(plan.hosts.own ?? [], url.hostname)))
      throw new Error(describeReplaced(url));
    this.host.warn(
      `A test opens ${meter.name('errors', url.origin)}, which is not the run's URL. That load and those times are not the app's.`,
    );
  }
}

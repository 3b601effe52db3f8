// The cookies that a visit was given, and those that its scripts made.
import type { ExchangeLeg, RecordedExchange } from '../../core/notes.ts';

/** By convention those of analytics, which the app's server does not read. */
const ANALYTICS_COOKIE = /^_(?!_(Host|Secure)-)/;

function cookiesIn(pairs: string[]): Record<string, string> {
  const matches = pairs.map((pair) => /^\s*([^=;]+)=([^;]*)/.exec(pair)).filter((match) => match !== null);
  return Object.fromEntries(matches.map(([, name = '', value = '']) => [name, value]));
}

export function cookiesSent({ cookie = '' }: Pick<ExchangeLeg, 'cookie'> = {}): Record<string, string> {
  return cookiesIn(cookie.split(';'));
}

export function cookiesSet(leg: ExchangeLeg | undefined): Record<string, string> {
  return cookiesIn(leg?.headers?.['set-cookie']?.split('\n') ?? []);
}

/** Gives the names of those among a request's cookies that a script made for this visitor. */
export type ScriptCookies = (request: Pick<ExchangeLeg, 'cookie'> | undefined) => string[];

export function findScriptCookies(
  exchanges: RecordedExchange[],
  isPersonal: (text: string) => boolean,
): ScriptCookies {
  const legs = exchanges.flatMap((exchange) => exchange.legs ?? []);
  const fromServer = new Set(legs.flatMap((leg) => Object.values(cookiesSet(leg))));
  return (request) =>
    Object.entries(cookiesSent(request)).flatMap(([name, value]) =>
      !fromServer.has(value) && !ANALYTICS_COOKIE.test(name) && isPersonal(value) ? name : [],
    );
}

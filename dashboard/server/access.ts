// Who may see the dashboard, and the URL that lets them.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { type AddressInfo, isIPv4, isIPv6 } from 'node:net';
import { TOKEN_PARAMETER } from '../protocol.ts';

export interface Access {
  url: string;
  hasToken(request: IncomingMessage): boolean;
  /** Why the request may not be served, or undefined if it may. */
  refusal(request: IncomingMessage): string | undefined;
}

function isLoopback(host: string): boolean {
  return ['localhost', '::1', '[::1]'].includes(host) || (isIPv4(host) && host.startsWith('127.'));
}

function parseUrl(text: string, base?: string): URL | undefined {
  return URL.canParse(text, base) ? new URL(text, base) : undefined;
}

function hasToken(request: IncomingMessage, token: string): boolean {
  const query = parseUrl(request.url ?? '', 'http://localhost')?.searchParams;
  const given = Buffer.from(query?.get(TOKEN_PARAMETER) ?? '');
  return given.length === token.length && timingSafeEqual(given, Buffer.from(token));
}

/** `host` is what the user asked for, and `bound` what it turned out to be. On loopback only control needs the token. */
export function createAccess(host: string, bound: AddressInfo, hasControl: boolean): Access {
  const token = randomBytes(16).toString('hex');
  const isPublic = !isLoopback(bound.address);
  // "Every address" is not one that a browser can open.
  const name = ['0.0.0.0', '::'].includes(bound.address) ? 'localhost' : host;
  const url = new URL(`http://${isIPv6(name) ? `[${name}]` : name}:${bound.port}/`);
  if (isPublic || hasControl) url.searchParams.set(TOKEN_PARAMETER, token);

  return {
    url: url.href,
    hasToken: (request) => hasToken(request, token),
    refusal(request) {
      const { origin, host: header = '' } = request.headers;
      const asked = parseUrl(`http://${header}`);
      if (!asked) return 'The request names no host.';
      if (origin !== undefined && parseUrl(origin)?.host !== asked.host) {
        return 'The dashboard does not answer other origins.';
      }
      if (isPublic) {
        return hasToken(request, token) ? undefined : 'Open the URL that busload printed, with its token.';
      }
      // A site can point its own name at 127.0.0.1. The port may differ, as it does through an SSH tunnel.
      return isLoopback(asked.hostname) || asked.hostname === url.hostname
        ? undefined
        : 'The dashboard does not answer to this host name. Open the URL that busload printed.';
    },
  };
}

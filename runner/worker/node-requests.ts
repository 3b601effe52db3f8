// Requests that leave from Node and that no engine makes: a journey's own `fetch`, and the redirects that Playwright's
// `request` follows.
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { scopes } from '../api/scope.ts';

/** Such requests are not measured, but a journey that makes them has reached its app. */
export function watchNodeRequests(): void {
  subscribe('undici:request:create', (message) => {
    const { origin, path } = (message as { request: { origin: string | URL; path: string } }).request;
    scopes.getStore()?.visit.meter?.reach(new URL(origin).origin + path);
  });
  subscribe('http.client.request.start', (message) => {
    const { request } = message as { request: ClientRequest };
    scopes
      .getStore()
      ?.visit.meter?.reach(`${request.protocol}//${String(request.getHeader('host'))}${request.path}`);
  });
}

// Serves a run's metrics to Prometheus.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { isIP, type AddressInfo } from 'node:net';
import type { Fold } from '../metrics/fold.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { exposition } from './exposition.ts';

/** An answer is cached for this long, however many scrapers ask. */
const FRESH_MS = 1000;
const MAX_READERS = 64;
const IDLE_MS = 30_000;

/** Guards against DNS rebinding: a web page can point a name of its own at loopback, and read what answers there. */
function isLocalName(header: string | undefined): boolean {
  const name = URL.parse(`http://${header}`)?.hostname.replace(/^\[|\]$/g, '') ?? '';
  return isIP(name) !== 0 || name === 'localhost' || name === 'host.docker.internal';
}

/** Nothing waits for a reader: each is handed a finished buffer, and `close` cuts off those that are not done. */
export async function startPrometheus(
  fold: Fold,
  { host, port }: { host: string; port: number },
): Promise<{ url: string; close(): Promise<void> }> {
  let latest = { at: -Infinity, body: Buffer.alloc(0) };
  const server = createServer((request, response) => {
    const refuse = (status: number, why: string): void =>
      void response.writeHead(status, { 'content-type': 'text/plain' }).end(`${why}\n`);
    const isLoopback = /^(127\.|::1$)/.test((server.address() as AddressInfo | null)?.address ?? '');
    if (isLoopback && !isLocalName(request.headers.host)) {
      refuse(403, 'Ask for localhost or an IP address.');
      return;
    }
    if (request.url?.split('?')[0] !== '/metrics') {
      refuse(404, 'The metrics are at /metrics.');
      return;
    }
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      refuse(405, 'Use GET.');
      return;
    }
    if (performance.now() - latest.at >= FRESH_MS)
      latest = { body: Buffer.from(exposition(fold)), at: performance.now() };
    response
      .writeHead(200, {
        'content-type': 'text/plain; version=0.0.4; charset=utf-8',
        'content-length': latest.body.length,
        'x-content-type-options': 'nosniff',
      })
      .end(latest.body);
  });
  server.maxConnections = MAX_READERS;
  server.timeout = IDLE_MS;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError(
      `--prometheus cannot listen on ${host}:${port}: ${messageOf(error)}`,
      'choose another port',
    );
  });
  // Failing to accept a reader, as when the run has used up the open files, is not the run's failure.
  server.on('error', () => undefined);
  return {
    url: `http://${isIP(host) === 6 ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/metrics`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

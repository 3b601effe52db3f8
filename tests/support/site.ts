import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Site {
  url: string;
  port: number;
  server: Server;
  /** Host and path of each request. */
  requests: string[];
  stop(): void;
}

/** Serves pages by path, on loopback. `?delay=MS` holds any answer back. */
export async function startSite(pages: Record<string, string | RequestListener>): Promise<Site> {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://site');
    const page = pages[pathname] ?? pages['*'];
    requests.push(request.headers.host!.split(':')[0] + pathname);
    setTimeout(
      () => {
        if (typeof page === 'function') return page(request, response);
        const type = pathname.endsWith('.js') ? 'text/javascript' : 'text/html; charset=utf-8';
        response.writeHead(page === undefined ? 404 : 200, { 'Content-Type': type }).end(page);
      },
      Number(searchParams.get('delay')),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${port}`,
    port,
    server,
    requests,
    stop: () => server.close().closeAllConnections(),
  };
}

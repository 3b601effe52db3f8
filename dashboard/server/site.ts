// What the live dashboard and the history have in common: one page, its data, and who may have them.
import { createServer, type Server } from 'node:http';
import type { Socket } from 'node:net';
import express, { type ErrorRequestHandler, type Request, Router } from 'express';
import { messageOf, UsageError } from '../../runner/core/errors.ts';
import type { RunDetails } from '../../runner/core/view.ts';
import { readScreenshot } from '../../runner/storage/examples.ts';
import type { Start } from '../protocol.ts';
import { type Access, createAccess } from './access.ts';
import { type Address, listen } from './listen.ts';
import { renderPage } from './page.ts';

export interface Dashboard {
  url: string;
  close: () => Promise<void>;
}

interface Site extends Dashboard {
  server: Server;
  access: Access;
}

interface Content {
  hasControl: boolean;
  start(hasToken: boolean): Start;
  routes(access: Access): Router[];
}

/** An HTTP error whose message is shown to the user. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function parameter(request: Request, name: string): string {
  const value = request.query[name];
  return typeof value === 'string' ? value : '';
}

/** The routes of one run. No file's path is ever taken from a request. */
export function detailRoutes(find: (request: Request) => Promise<RunDetails & { folder?: string }>): Router {
  const visitOf = (run: RunDetails, request: Request): NonNullable<ReturnType<RunDetails['visit']>> => {
    const visit = run.visit(Number(parameter(request, 'id')));
    if (!visit) throw new HttpError(404, 'This visit is no longer among those kept.');
    return visit;
  };
  return Router()
    .get('/data/cells', async (request, response) => {
      const from = parameter(request, 'from');
      const to = parameter(request, 'to');
      if (from + to !== '' && !(/^\d+$/.test(from) && /^\d+$/.test(to)))
        throw new HttpError(400, 'A range is in whole seconds.');
      response.json((await find(request)).cells(to ? { from: Number(from), to: Number(to) } : undefined));
    })
    .get('/data/visit', async (request, response) => response.json(visitOf(await find(request), request)))
    .get('/data/profiles', async (request, response) => response.json((await find(request)).profiles()))
    .get('/data/screenshot', async (request, response) => {
      const run = await find(request);
      const { screenshot } = visitOf(run, request);
      const image = run.folder && screenshot && readScreenshot(run.folder, screenshot);
      if (!image) throw new HttpError(404, 'There is no such screenshot.');
      response.type('jpeg').send(image);
    });
}

/** A fault in serving a page must not reach the run, nor its terminal. */
const explain: ErrorRequestHandler = (error: { status?: number }, _request, response, next) => {
  if (response.headersSent) {
    next(error);
    return;
  }
  const text = error instanceof UsageError ? `${error.message}; ${error.hint}` : messageOf(error);
  response
    .status(error.status ?? (error instanceof UsageError ? 422 : 500))
    .type('text')
    .send(`${text}\n`);
};

export async function openSite(address: Address, content: Content): Promise<Site> {
  const server = createServer();
  const access = createAccess(address.host, await listen(server, address), content.hasControl);
  const app = express()
    .disable('x-powered-by')
    .disable('etag')
    .use((request, response, next) => {
      response.set({
        'Cache-Control': 'no-store',
        'Cross-Origin-Resource-Policy': 'same-origin',
        'Referrer-Policy': 'no-referrer',
        'X-Content-Type-Options': 'nosniff',
      });
      const refusal = access.refusal(request);
      next(refusal && new HttpError(403, refusal));
    })
    .get('/', (request, response) => {
      const { html, policy } = renderPage(content.start(access.hasToken(request)));
      response.set('Content-Security-Policy', `${policy}; frame-ancestors 'none'`).send(html);
    })
    .use(content.routes(access))
    .use(explain);
  server.on('request', app);

  // The server's own closeAllConnections() misses those that became WebSockets.
  const connections = new Set<Socket>();
  server.on('connection', (connection) => {
    connections.add(connection);
    connection.on('close', () => connections.delete(connection));
  });
  async function close(): Promise<void> {
    const stopped = new Promise((resolve) => server.close(resolve));
    for (const connection of connections) connection.destroy();
    await stopped;
  }
  return { server, access, url: access.url, close };
}

import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import express, { type Express } from 'express';
import { Server } from 'socket.io';
import type { Control } from '../../runner/model/control.ts';
import type { RunFeed } from '../../runner/model/view.ts';
import type { ServerEvents } from '../protocol.ts';
import { type Access, createAccess } from './access.ts';
import { Audience } from './audience.ts';
import { type Address, listen } from './listen.ts';
import { renderPage } from './page.ts';

/** The longest that open pages may hold up the end of a run. */
const FAREWELL_MS = 250;
/** Pages send nothing but confirmations. */
const MAX_MESSAGE_BYTES = 1024;

export interface Dashboard {
  url: string;
  /** Gives open pages the final view, then drops every connection. */
  close(): Promise<void>;
}

function createApp(access: Access): Express {
  let page: ReturnType<typeof renderPage> | undefined;
  return express()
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
      if (refusal) response.status(403).type('text').send(`${refusal}\n`);
      else next();
    })
    .get('/', (_request, response) => {
      page ??= renderPage();
      response.set('Content-Security-Policy', `${page.policy}; frame-ancestors 'none'`).send(page.html);
    });
}

export async function startDashboard(
  feed: RunFeed,
  address: Address,
  _options: { control?: Control } = {},
): Promise<Dashboard> {
  const server = createServer();
  const access = createAccess(address.host, await listen(server, address));
  server.on('request', createApp(access));

  // The server's own closeAllConnections() misses those that became WebSockets.
  const connections = new Set<Socket>();
  server.on('connection', (connection) => {
    connections.add(connection);
    connection.on('close', () => connections.delete(connection));
  });

  const audience = new Audience(feed);
  const io = new Server<Record<string, never>, ServerEvents>(server, {
    serveClient: false,
    transports: ['websocket'],
    maxHttpBufferSize: MAX_MESSAGE_BYTES,
    allowRequest(request, answer) {
      const refusal = access.refusal(request);
      answer(refusal, refusal === undefined);
    },
  });
  io.on('connection', (socket) => audience.add(socket));

  async function shutDown(): Promise<void> {
    const stopped = new Promise((resolve) => server.close(resolve));
    try {
      await audience.dismiss(FAREWELL_MS);
    } finally {
      io.engine.close();
      for (const connection of connections) connection.destroy();
      await stopped;
    }
  }

  let closing: Promise<void> | undefined;
  return { url: access.url, close: () => (closing ??= shutDown()) };
}

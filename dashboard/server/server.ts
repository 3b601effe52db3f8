// The dashboard of a run in progress.
import express, { Router } from 'express';
import { Server } from 'socket.io';
import { type Objection, refusal } from '../../runner/core/control.ts';
import type { RunFeed } from '../../runner/core/view.ts';
import { HEARTBEAT_MS, OBJECTION_STATUSES, type ServerEvents } from '../protocol.ts';
import type { Access } from './access.ts';
import { PageUpdater } from './page-updater.ts';
import type { Address } from './listen.ts';
import { type Dashboard, detailRoutes, openSite, HttpError } from './site.ts';

/** Pages send nothing but confirmations on their socket, and nothing but short actions beside it. */
const MAX_MESSAGE_BYTES = 4096;

/** Carries out an action from a page. */
type PageControl = (action: unknown) => Objection | undefined | Promise<Objection | undefined>;

function controlRoute(access: Access, control: PageControl | undefined, pages: PageUpdater): Router {
  return Router().post(
    '/control',
    (request, _response, next) =>
      next(
        access.hasToken(request)
          ? undefined
          : new HttpError(403, 'To steer the run, open the URL that busload printed, with its token.'),
      ),
    express.json({ limit: MAX_MESSAGE_BYTES }),
    async (request, response) => {
      const objection = control ? await control(request.body) : refusal('This run cannot be steered.');
      if (objection) throw new HttpError(OBJECTION_STATUSES[objection.kind], objection.text);
      response.status(204).end();
      pages.updateAtOnce();
    },
  );
}

/** Closing gives open pages the result, and then drops every connection. */
export async function startDashboard(
  feed: RunFeed,
  address: Address,
  { control }: { control?: PageControl } = {},
): Promise<Dashboard> {
  const pages = new PageUpdater(feed);
  const site = await openSite(address, {
    hasControl: control !== undefined,
    start: (hasToken) => {
      if (!control) return { mode: 'live', control: 'none' };
      return { mode: 'live', control: hasToken ? 'open' : 'locked' };
    },
    routes: (access) => [detailRoutes(() => Promise.resolve(feed)), controlRoute(access, control, pages)],
  });
  const io = new Server<Record<string, never>, ServerEvents>(site.server, {
    serveClient: false,
    transports: ['websocket'],
    maxHttpBufferSize: MAX_MESSAGE_BYTES,
    allowRequest(request, answer) {
      const whyNot = site.access.refusal(request);
      answer(whyNot, whyNot === undefined);
    },
  });
  io.on('connection', (socket) => pages.add(socket));
  const heartbeat = setInterval(() => io.volatile.emit('alive'), HEARTBEAT_MS);

  async function shutDown(): Promise<void> {
    clearInterval(heartbeat);
    try {
      await pages.sendResult();
    } finally {
      io.engine.close();
      await site.close();
    }
  }

  let closing: Promise<void> | undefined;
  return { url: site.url, close: () => (closing ??= shutDown()) };
}

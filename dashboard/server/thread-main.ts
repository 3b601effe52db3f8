// The entry point of the dashboard's thread. It folds its own copy of the run's events, and serves pages from that.
import { parentPort } from 'node:worker_threads';
import type { Objection } from '../../runner/core/control.ts';
import { UsageError } from '../../runner/core/errors.ts';
import { Fold } from '../../runner/metrics/fold.ts';
import { Feed } from '../../runner/outputs/feed.ts';
import type { Address } from './listen.ts';
import { startDashboard } from './server.ts';
import type { Dashboard } from './site.ts';
import type { FromThread, ToThread } from './thread-messages.ts';

const port = parentPort!;
const pendingControls = new Map<number, (objection: Objection | undefined) => void>();
let lastControlId = 0;
let feed: Feed | undefined;
let dashboard: Dashboard | undefined;

function send(message: FromThread): void {
  port.postMessage(message);
}

function control(action: unknown): Promise<Objection | undefined> {
  const id = ++lastControlId;
  send({ type: 'control', id, action });
  return new Promise((resolve) => pendingControls.set(id, resolve));
}

async function open(runFeed: Feed, address: Address): Promise<void> {
  try {
    dashboard = await startDashboard(runFeed, address, { control });
    send({ type: 'opened', url: dashboard.url });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    send({ type: 'refused', message: error.message, hint: error.hint });
  }
}

async function close(): Promise<void> {
  await dashboard?.close();
  send({ type: 'closed' });
}

port.on('message', (message: ToThread) => {
  switch (message.type) {
    case 'open':
      feed = new Feed(new Fold(message.run));
      void open(feed, message.address);
      break;
    case 'change':
      feed?.apply(message.change);
      break;
    case 'controlled':
      pendingControls.get(message.id)?.(message.objection);
      pendingControls.delete(message.id);
      break;
    case 'close':
      void close();
  }
});

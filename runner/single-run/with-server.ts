import { resolveServer } from '../config/job.ts';
import { parseUrl } from '../config/url.ts';
import type { RunningServer, Settings } from '../config/settings.ts';
import { startServer } from '../coordinator/app.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import { withUndo } from '../coordinator/undo.ts';
import type { RunConsole } from './run.ts';

/**
 * Keeps the config's `server` running while `work` lasts, so that several runs meet one warm app. Each of those runs
 * must be given `runningServer` among its settings, or it would try to start the server again.
 */
export function withServer<Value>(
  { server, url, runningServer }: Pick<Settings, 'server' | 'url' | 'runningServer'>,
  { signal, print }: RunConsole,
  work: (runningServer: RunningServer | undefined) => Promise<Value>,
): Promise<Value> {
  if (!server || runningServer) return work(runningServer);
  return withUndo(print, async (defer) => {
    const pid = await startServer(resolveServer(server), parseUrl(url).href, defer, signal);
    if (signal.aborted) throw new Cancelled();
    return work({ pid, env: server.env });
  });
}

import { resolveServer } from '../config/job.ts';
import { parseUrl } from '../config/url.ts';
import type { Settings } from '../config/schedule.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { startServer } from './app.ts';
import { Cancelled, type Surroundings } from './run.ts';
import { withUndo } from './undo.ts';

/** Keeps the config's `server` running while `work` lasts, so that several runs meet one warm app. */
export function withServer<Value>(
  { server, ...settings }: Settings,
  { signal, print }: Pick<Surroundings, 'signal' | 'print'>,
  work: (settings: Settings) => Promise<Value>,
): Promise<Value> {
  if (!server) return work(settings);
  return withUndo(print, async (defer) => {
    const serverPid = await startServer(resolveServer(server), parseUrl(settings.url).href, defer, signal);
    if (signal.aborted) throw new Cancelled('the run was stopped before it began');
    return work({ ...settings, serverPid, secrets: secretsIn(server.env) });
  });
}

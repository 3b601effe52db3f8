import type { Config } from '../config/types.ts';
import type { Summary } from '../core/summary.ts';

export interface RunOptions {
  /**
   * Aborting stops the run, which then resolves as `interrupted`, or rejects if no load had been sent. Without a signal,
   * Ctrl-C stops the run in the same way, and then ends the process.
   */
  signal?: AbortSignal;
}

/**
 * Runs a load test and returns its summary, whatever its status. Paths are relative to the working folder.
 * It rejects with a `UsageError` for what the command line would exit 2 on.
 */
export async function run<Shared>(config: Config<Shared>, { signal }: RunOptions = {}): Promise<Summary> {
  // Loaded here, since every journey imports this module and none of them needs the rest.
  const [{ checkConfig }, { settingsOf }, { launch }] = await Promise.all([
    import('../config/schema.ts'),
    import('../config/settings.ts'),
    import('./launch.ts'),
  ]);
  const own = new AbortController();
  const names = signal ? [] : ['SIGINT', 'SIGTERM'];
  const stop = (name: string): void => own.abort(name);
  const settings = settingsOf(checkConfig(config, 'config'), process.cwd());
  for (const name of names) process.once(name, stop);
  return launch(settings, {
    signal: signal ?? own.signal,
    print: (line) => console.error(line),
    onStart: (_, dashboardUrl) => dashboardUrl && console.error(`Dashboard: ${dashboardUrl}`),
  }).finally(() => {
    for (const name of names) process.off(name, stop);
    // Now that the server and the workers are gone, the signal does what it would have done.
    if (own.signal.aborted && process.listenerCount(own.signal.reason as string) === 0)
      process.kill(process.pid, own.signal.reason as string);
  });
}

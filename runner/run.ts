import type { Config } from './config/types.ts';
import type { Summary } from './model/summary.ts';

export interface RunOptions {
  /** Aborting stops the run, which then resolves as `interrupted`; before any load, it rejects. */
  signal?: AbortSignal;
}

/**
 * Runs a load test and returns its summary, whatever its status. Paths are relative to the working folder.
 * It rejects with a `UsageError` for what the command line would exit 2 on.
 */
export async function run<Shared>(config: Config<Shared>, { signal }: RunOptions = {}): Promise<Summary> {
  // Loaded here, since every journey imports this module and none of them needs the rest.
  const [{ checkConfig }, { settingsOf }, { launch }] = await Promise.all([
    import('./config/schema.ts'),
    import('./config/settings.ts'),
    import('./launch.ts'),
  ]);
  return launch(settingsOf(checkConfig(config, 'config'), process.cwd()), {
    signal: signal ?? new AbortController().signal,
    print: (line) => console.error(line),
    onStart: (_, dashboardUrl) => dashboardUrl && console.error(`Dashboard: ${dashboardUrl}`),
  });
}

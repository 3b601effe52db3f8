import { checkFiles, suiteOptions } from '../config/journeys.ts';
import type { Settings } from '../config/schedule.ts';
import { ask } from './worker-pool.ts';
import type { WorkerLink } from './local-worker.ts';
import { UsageError } from '../core/errors.ts';
import { Cancelled, type Surroundings } from './run.ts';

/** Has a worker load the journey files, since the plan depends on what they hold. */
export async function inspect(
  settings: Settings,
  worker: WorkerLink,
  { print, signal }: Pick<Surroundings, 'print' | 'signal'>,
): Promise<Settings> {
  checkFiles(settings);
  const files = settings.entries.map(({ journey }) => journey);
  const cancel = (): void => worker.kill();
  if (signal.aborted) cancel();
  signal.addEventListener('abort', cancel);
  const {
    found: all,
    files: loaded,
    warnings,
  } = await ask(worker, { type: 'inspect', files, suite: suiteOptions(settings) }, 'found')
    .catch((error: unknown) => {
      throw signal.aborted ? new Cancelled('the run was stopped before it began') : error;
    })
    .finally(() => signal.removeEventListener('abort', cancel));
  // Said now, since one of them may be why no test is left, or why the app cannot be reached.
  for (const warning of warnings) print(`! ${warning}`);
  const found = all.map((tests) => tests.filter(({ name }) => name === (settings.test ?? name)));
  if (found.every(({ length }) => length === 0))
    throw new UsageError(
      'no test is left to run',
      'check --grep and --grep-invert, and whether the tests are skipped',
    );
  const urls = [...new Set(found.flat().flatMap(({ baseURL }) => baseURL ?? []))];
  if (settings.url === undefined && urls.length > 1)
    throw new UsageError(
      `the tests have ${urls.length} different baseURLs, and a run has one app`,
      'give --url, or choose tests with --grep',
    );
  return {
    ...settings,
    warnings: [...new Set([...(settings.warnings ?? []), ...warnings])],
    ship: [...files, ...loaded, ...(settings.ship ?? [])],
    url: settings.url ?? urls[0],
    entries: settings.entries
      .map((entry, index) => ({ ...entry, found: found[index] }))
      .filter(({ found }) => found?.length),
  };
}

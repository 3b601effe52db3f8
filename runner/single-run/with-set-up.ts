// Applies what a playwright.config runs around its tests: `webServer`, the global scripts, and other projects.
import { mkdtempSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { requireBrowser } from '../chromium/find.ts';
import { replacedOrigins, suiteOptions } from '../config/journeys.ts';
import type { Settings } from '../config/settings.ts';
import { parseUrl } from '../config/url.ts';
import { guardFolder } from '../coordinator/cleanup-guard.ts';
import { firstWorkerFor, keepAhead } from '../coordinator/first-worker.ts';
import { unlessStopped } from '../coordinator/cancel.ts';
import { SetUpProcess } from '../coordinator/set-up-process.ts';
import { withUndo, type Defer } from '../coordinator/undo.ts';
import { ask } from '../coordinator/worker-pool.ts';
import { setEnvironment } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { OUTPUT_DIR_VARIABLE, type FoundSetUps, type ProjectSetUp } from '../core/suite.ts';
import { findConfig } from '../playwright/find-config.ts';
import type { RunConsole } from './run.ts';
import { withServer } from './with-server.ts';

const NONE: FoundSetUps = { setUps: [], baseURLs: [] };

async function findSetUps(
  settings: Settings,
  { print, signal }: RunConsole,
  defer: Defer,
): Promise<FoundSetUps> {
  const files = settings.entries.map(({ journey }) => journey);
  // A file that is missing gets its message later.
  if (!files.every((file) => statSync(file, { throwIfNoEntry: false })?.isFile())) return NONE;
  if (settings.playwrightConfig === undefined && !files.some(findConfig)) return NONE;
  const worker = firstWorkerFor(print);
  const discard = keepAhead(worker);
  defer(discard);
  const { setUps, baseURLs } = await unlessStopped(
    signal,
    ask(worker, { type: 'find-set-ups', files, suite: suiteOptions(settings) }, 'set-ups'),
  );
  // It has read the config too early.
  if (setUps.length > 0) discard();
  if (setUps.length <= 1) return { setUps, baseURLs };
  throw new UsageError(
    `the specs have ${setUps.length} Playwright configs that each set something up`,
    'run the specs of one config at a time, or give --playwright-config',
  );
}

function startSetUp(setUp: ProjectSetUp, settings: Settings, defer: Defer): SetUpProcess {
  const browserPath = requireBrowser(settings.browser);
  const folder = mkdtempSync(join(tmpdir(), 'busload-'));
  defer(guardFolder(folder));
  defer(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  const url = settings.url === undefined ? undefined : parseUrl(settings.url).href;
  // In a run that is aimed elsewhere, a set-up project with a host of its own would prepare the wrong system.
  const isElsewhere = setUp.baseURLs.length === 0 || replacedOrigins(setUp.baseURLs, settings).length > 0;
  const replaced = isElsewhere ? replacedOrigins([...setUp.baseURLs, ...setUp.helperURLs], settings) : [];
  const startedByBusload = settings.server && url !== undefined ? [url] : [];
  return new SetUpProcess({
    ...setUp,
    folder,
    url,
    replaced,
    skippedServers: [...replaced, ...startedByBusload],
    browserPath,
  });
}

/**
 * Keeps the suite's set-up in place while `work` lasts. Runs that are made with the settings which `work` is given do
 * not set it up again. Unless one of them calls `suiteSetUp.tearDown`, a teardown that fails is printed.
 */
export function withSetUp<Value>(
  given: Settings,
  console: RunConsole,
  work: (settings: Settings) => Promise<Value>,
): Promise<Value> {
  if (given.suiteSetUp) return work(given);
  const { print, signal, force } = console;
  return withUndo(print, async (defer) => {
    const { setUps, baseURLs: suiteURLs } = await findSetUps(given, console, defer);
    const [setUp] = setUps;
    if (!setUp) return work({ ...given, suiteURLs, suiteSetUp: { env: {} } });
    const settings = { ...given, suiteURLs, url: given.url ?? (given.server && setUp.baseURLs[0]) };
    return withServer(settings, console, (runningServer) =>
      withUndo(print, async (deferInServer) => {
        print(`Running the set-up of ${relative(process.cwd(), setUp.config)}.`);
        const running = startSetUp(setUp, settings, deferInServer);
        let isReported = false;
        deferInServer(async () => {
          const failure = await running.tearDown(force);
          if (failure && !isReported) print(`! ${failure}`);
        });
        const { env, produced } = await unlessStopped(signal, running.ready);
        const tearDown = (): Promise<string | undefined> => {
          isReported = true;
          return running.tearDown(force);
        };
        const forMachines = produced
          .filter((name) => name !== OUTPUT_DIR_VARIABLE)
          .map((name) => [name, env[name] as string] as const);
        const warnings =
          given.against === undefined
            ? []
            : ["Playwright's set-up ran once, for the run's URL, and not for the old build."];
        deferInServer(setEnvironment(env));
        return work({
          ...settings,
          runningServer,
          warnings: [...(given.warnings ?? []), ...warnings],
          suiteSetUp: { env: Object.fromEntries(forMachines), tearDown },
        });
      }),
    );
  });
}

/** Keeps the suite's set-up and the config's `server` in place for several runs, none of which tears them down. */
export function withApp<Value>(
  given: Settings,
  console: RunConsole,
  work: (settings: Settings) => Promise<Value>,
): Promise<Value> {
  return withSetUp(given, console, (settings) =>
    withServer(settings, console, (runningServer) =>
      work({ ...settings, runningServer, suiteSetUp: { env: settings.suiteSetUp?.env ?? {} } }),
    ),
  );
}

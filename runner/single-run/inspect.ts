// Has a worker load the journey files, since the plan depends on what they hold.
import {
  checkFiles,
  replacedOrigins,
  suiteOptions,
  type Inspection,
  type JourneySettings,
} from '../config/journeys.ts';
import { firstWorkerFor } from '../coordinator/first-worker.ts';
import type { WorkerLink } from '../coordinator/local-worker.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import { ask } from '../coordinator/worker-pool.ts';

interface InspectOptions {
  print: (line: string) => void;
  signal: AbortSignal;
  /** The warnings are returned but not printed. */
  isQuiet?: boolean;
}

/** The worker stays alive, with the journeys loaded. */
export async function inspectWith(
  worker: WorkerLink,
  settings: JourneySettings,
  { print, signal, isQuiet }: InspectOptions,
): Promise<Inspection> {
  checkFiles(settings);
  const files = settings.entries.map(({ journey }) => journey);
  const replaced = replacedOrigins(settings.suiteURLs ?? [], settings);
  const cancel = (): void => worker.kill();
  if (signal.aborted) cancel();
  signal.addEventListener('abort', cancel);
  const inspection = await ask(
    worker,
    { type: 'inspect', files, suite: suiteOptions(settings), replaced },
    'found',
  )
    .catch((error: unknown) => {
      throw signal.aborted ? new Cancelled() : error;
    })
    .finally(() => signal.removeEventListener('abort', cancel));
  // Printed now, since a warning may explain why no test is left, or why the app cannot be reached.
  if (!isQuiet) for (const warning of inspection.warnings) print(`! ${warning}`);
  return inspection;
}

/** Uses a worker of its own, which has ended when this settles. */
export async function inspectJourneys(
  settings: JourneySettings,
  options: InspectOptions,
): Promise<Inspection> {
  const worker = firstWorkerFor(options.print);
  const ended = new Promise((resolve) => worker.onClose(resolve));
  try {
    return await inspectWith(worker, settings, options);
  } finally {
    worker.kill();
    await ended;
  }
}

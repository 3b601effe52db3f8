import { once } from 'node:events';
import { rmdirSync } from 'node:fs';
import { sleep, valueWithin } from '../core/clock.ts';
import { describeError, locationOf } from '../core/failure.ts';
import { UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import { collectGarbage } from '../core/garbage.ts';
import type { FromWorker, ToWorker, Transport } from '../core/messages.ts';
import { blockSockets } from '../core/block-sockets.ts';
import type { EngineReports } from '../engines/engine.ts';
import { exit } from './exit.ts';
import { prepare, type Prepared } from './prepare.ts';
import { Worker } from './worker.ts';
import { JourneyFiles } from './journey-files.ts';

/** How long timers that the last visits left running get to throw. */
const LINGER_MS = 1500;
const CLOSE_MS = 5000;

type MessageOfType<Type> = Extract<ToWorker, { type: Type }>;

/** Keeps the code at the top of a spec from the suite's own host. */
function withoutReaching<Value>(replaced: string[], load: () => Promise<Value>): Promise<Value> {
  const unblock = blockSockets({ block: [], allow: null, replaced });
  return load().finally(unblock);
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // Another worker is still there.
  }
}

/** Takes a worker process through one run. `release` lets the process end by itself once it has nothing left to do. */
export async function serve(transport: Transport<ToWorker, FromWorker>, release: () => void): Promise<void> {
  const stopped = new AbortController();
  const earlyEvents: RunEvent[] = [];
  let worker: Worker | undefined;
  let prepared: Prepared | undefined;
  let tempDir: string | undefined;
  let loadError: UsageError | undefined;
  const stop = (): void => {
    stopped.abort();
    worker?.stop();
  };
  const nextMessage = <Type extends ToWorker['type']>(type: Type): Promise<MessageOfType<Type> | undefined> =>
    new Promise((resolve) => {
      transport.onMessage((message) => message.type === type && resolve(message as MessageOfType<Type>));
      stopped.signal.addEventListener('abort', () => resolve(undefined));
    });

  const journeyFiles = new JourneyFiles();
  const refuse = (error: unknown): void =>
    transport.send(
      error instanceof UsageError
        ? { type: 'refused', message: error.message, hint: error.hint }
        : { type: 'fault', stack: error instanceof Error ? String(error.stack) : String(error) },
    );
  const findSetUps = ({ files, suite }: MessageOfType<'find-set-ups'>): Promise<void> =>
    journeyFiles.loader
      .setUpsFor(files, suite)
      .then((found) => transport.send({ type: 'set-ups', ...found }), refuse);
  const inspect = ({ files, suite, replaced }: MessageOfType<'inspect'>): Promise<void> =>
    withoutReaching(replaced, () => journeyFiles.inspect(files, suite)).then(
      (found) =>
        transport.send({
          type: 'found',
          found,
          files: journeyFiles.loader.files(),
          warnings: journeyFiles.loader.warnings(),
        }),
      refuse,
    );

  transport.onClose(() => {
    stop();
    // The coordinator can no longer remove the run's temporary folder, so the last worker to leave does.
    process.once('exit', () => tempDir && removeIfEmpty(tempDir));
    // With nobody to report to, leave even if a visit does not end. Playwright takes its browsers along.
    void sleep(CLOSE_MS).then(() => exit(1));
  });
  transport.onMessage((message) => {
    if (message.type === 'assignment') worker?.assign(message.request, message.assignment);
    else if (message.type === 'close-load') worker?.closeLoad(message.load);
    else if (message.type === 'steer') worker?.steer(message);
    else if (message.type === 'disrupt') worker?.disrupt(message.order);
    else if (message.type === 'multiplayer') worker?.handleOrder(message.order);
    else if (message.type === 'find-set-ups') void findSetUps(message);
    else if (message.type === 'inspect') void inspect(message);
    else if (message.type === 'stop') stop();
  });
  for (const event of ['uncaughtException', 'unhandledRejection']) {
    process.on(event, (thrown: unknown) => {
      if (worker) {
        worker.uncaught(thrown);
        return;
      }
      loadError ??= new UsageError(
        `${locationOf(thrown) ?? 'a journey file'}: ${describeError(thrown)}`,
        'nothing awaited this while the file loaded',
      );
    });
  }

  try {
    const starting = nextMessage('start');
    const workerSetup = await nextMessage('prepare');
    if (!workerSetup) return;
    tempDir = workerSetup.tempDir;
    const reports: EngineReports = {
      browser: (pid, running) => transport.send({ type: 'browser', pid, running }),
      lost: (message) =>
        worker?.emit({ type: 'lost', second: Math.max(0, Math.floor(worker.elapsedMs() / 1000)), message }),
      warn: (message) =>
        worker ? worker.emit({ type: 'warning', message }) : earlyEvents.push({ type: 'warning', message }),
    };
    prepared = await withoutReaching(workerSetup.plan.hosts.replaced ?? [], () =>
      prepare(workerSetup, journeyFiles, reports),
    );
    if (loadError) throw loadError;
    const { declaredCounts, versions } = prepared;
    // What starting has left behind would be collected during the first steps, in pauses of some 15 ms.
    collectGarbage();
    transport.send({ type: 'ready', declaredCounts, versions });
    const start = await starting;
    if (!start || stopped.signal.aborted) return;
    worker = new Worker(workerSetup, prepared, start, (message) => transport.send(message));
    for (const event of earlyEvents) worker.emit(event);
    if (loadError) worker.uncaught(loadError);
    await worker.run(start.handover);
    transport.send({ type: 'finished' });
  } catch (error) {
    refuse(error);
  } finally {
    await valueWithin(CLOSE_MS, Promise.all([...new Set(prepared?.engines)].map((engine) => engine.close())));
    if (worker && !stopped.signal.aborted) {
      release();
      await new Promise((resolve) => {
        setTimeout(resolve, LINGER_MS).unref();
        void once(process, 'beforeExit').then(resolve);
      });
    }
    worker?.flush();
    transport.send({ type: 'done' });
  }
}

// A run's life: a list of things to set up, each undone in reverse whatever happens.
import { join } from 'node:path';
import { reasonToAbort } from '../gate/abort.ts';
import { checkThresholdTargets } from '../gate/parse.ts';
import { shortfallsOf } from '../gate/shortfalls.ts';
import { sleep } from '../core/clock.ts';
import { describeError, locationOf } from '../core/failure.ts';
import { scrubber } from '../redaction/scrub.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { Fold } from '../metrics/fold.ts';
import { UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import type { Job } from '../core/job.ts';
import type { Control } from '../core/control.ts';
import type { Note } from '../core/notes.ts';
import { shortageOf } from '../core/shortage.ts';
import type { Summary } from '../core/summary.ts';
import type { Archive } from '../core/view.ts';
import { Feed } from '../outputs/view.ts';

import { checkOutFolder } from '../storage/folder.ts';
import { RunLog } from '../storage/write-log.ts';
import { gitCommit, runRecord } from '../storage/record.ts';
import { startServer } from './app.ts';
import { LoadPhase } from './load.ts';
import { withUndo, type Defer } from './undo.ts';
import type { WorkerSource } from './worker-source.ts';
import { Samplers, withLocalProbes } from './samplers.ts';
import { EventSink } from './event-sink.ts';
import { Window } from './window.ts';

export interface Surroundings {
  /** Aborting stops the run; its reason names the cause. */
  signal: AbortSignal;
  /** Aborting ends the workers without waiting for their last results. */
  force?: AbortSignal;
  /** Errors from the config's code that nothing awaited. They fail the run. */
  strays?: unknown[];
  print: (line: string) => void;
  /** Called before the load, and before the run has a folder. It may still refuse the run. */
  watch(feed: Feed, control: Control): Promise<void>;
  /** Called when the run has a folder. */
  onFolder?(folder: string): void;
  onEvents?(events: RunEvent[]): void;
  /** Gets every note of every visit, raw. */
  onNote?: (visit: number, note: Note) => void;
  hire(defer: Defer): WorkerSource | Promise<WorkerSource>;
  renderReport: (archive: Archive) => string;
}

/** The run was stopped before there was any load, so it has no results. */
export class Cancelled extends Error {
  override name = 'AbortError';
}

const TEARDOWN_MS = 300_000;

function hookFailure(hook: string, error: unknown): string {
  return `${hook} failed: ${describeError(error)}${locationOf(error) ? ` (${locationOf(error)})` : ''}`;
}

/** Resolves to what went wrong, if anything. */
async function runTeardown(
  teardown: () => unknown,
  force: AbortSignal | undefined,
): Promise<string | undefined> {
  const done = new AbortController();
  const givenUp = sleep(TEARDOWN_MS, AbortSignal.any([done.signal, ...(force ? [force] : [])])).then(
    () => 'teardown did not finish',
  );
  const finished = (async () => void (await teardown()))().catch((error) => hookFailure('teardown', error));
  return Promise.race([finished, givenUp]).finally(() => done.abort());
}

async function conduct(
  job: Job,
  around: Surroundings,
  defer: Defer,
): Promise<{ summary: Summary; folder: string }> {
  const { signal } = around;
  const cancelled = new Promise<never>((_, reject) => {
    const cancel = (): void => reject(new Cancelled('the run was stopped before it began'));
    if (signal.aborted) cancel();
    signal.addEventListener('abort', cancel);
    defer(() => signal.removeEventListener('abort', cancel));
  });
  cancelled.catch(() => undefined);
  const unlessStopped = <Value>(work: Value | Promise<Value>): Promise<Value> =>
    Promise.race([cancelled, work]);

  const { url } = job.plan;
  if (job.out) checkOutFolder(job.out);
  const workforce = await around.hire(defer);
  const { crew, leadMs } = workforce;
  const force = (): void => void crew.stop(0);
  around.force?.addEventListener('abort', force);
  defer(() => around.force?.removeEventListener('abort', force));
  const starting = new AbortController();
  const serving = job.server && startServer(job.server, url, defer, starting.signal);
  const [ready, commit, serverPid] = await unlessStopped(
    Promise.all([workforce.prepare(serving), gitCommit(), serving]),
  ).finally(() => starting.abort());

  const warnings = [...job.warnings, ...workforce.warnings];
  const plan = withLocalProbes(workforce.plan, warnings);
  const scenarioNames = plan.scenarios.map(({ name }) => name);
  checkThresholdTargets(plan.thresholds, scenarioNames, Object.keys(plan.probes));
  const sampler = new Samplers(plan, { workerPids: crew.pids, serverPid: serverPid ?? job.serverPid });
  defer(() => sampler.close());
  await unlessStopped(sampler.start());
  const record = runRecord(plan, Date.now(), ready.versions, commit);
  const feed = new Feed(new Fold(record));
  let control: Control = () => 'The run has not begun.';
  await around.watch(feed, (action) => control(action));

  // Two builds are only alike if both are set up.
  const builds = [plan, ...(plan.against ? [plan.against] : [])].map(
    ({ url }): { url: string; shared: unknown } => ({ url, shared: undefined }),
  );
  const begun: typeof builds = [];
  let teardown: Promise<string | undefined> | undefined;
  const tearDownAll = async (): Promise<string | undefined> => {
    let failure: string | undefined;
    for (const build of begun.toReversed())
      failure = (await runTeardown(() => job.teardown?.({ ...build }), around.force)) ?? failure;
    return failure;
  };
  const tearDown = (): Promise<string | undefined> => (teardown ??= tearDownAll());
  // Also after a setup that failed halfway.
  defer(async () => {
    const failure = teardown ? undefined : await tearDown();
    if (failure) around.print(failure);
  });
  try {
    for (const build of builds) {
      begun.push(build);
      build.shared = await unlessStopped(job.setup?.({ url: build.url }));
      JSON.stringify(build.shared);
    }
  } catch (error) {
    throw error instanceof Cancelled
      ? error
      : new UsageError(hookFailure('setup', error), 'no load was sent');
  }
  await sampler.begin();
  if (!crew.isWhole)
    throw new UsageError('a worker ended before the run began', 'is the machine out of memory?');

  const log = new RunLog(job.out);
  defer(() => log.close());
  let [epochMs, originMs] = [0, 0];
  log.begin(() => {
    [epochMs, originMs] = [Date.now() + leadMs, performance.now() + leadMs];
    return Object.assign(record, { startedAt: new Date(epochMs).toISOString() });
  });
  const ledger = new EventSink(log, feed, () => void crew.stop());
  sampler.storeIn(join(log.folder, 'artifacts'));
  feed.begin(log.folder, record.startedAt);
  around.onFolder?.(log.folder);
  const window = plan.isWindowed ? new Window(feed.fold.firstSecond) : undefined;
  const emit = (given: RunEvent[]): void => {
    const events = window?.mark(given) ?? given;
    around.onEvents?.(events);
    ledger.add(events);
  };
  emit(warnings.map((message) => ({ type: 'warning', message })));
  const { tables, replay } = job;
  const { declaredCounts } = ready;
  const publish = (): void => feed.publish();
  const load = new LoadPhase({
    plan,
    tables,
    replay,
    crew,
    sampler,
    originMs,
    plannedMs: record.plannedMs,
    declaredCounts,
    emit,
    publish,
    take: (message) =>
      message.type === 'note'
        ? around.onNote?.(message.visit, message.note)
        : ledger.addArtifact(message.name, message.base64),
    reasonToAbort: () => reasonToAbort(feed.fold),
  });
  control = load.control;
  const shared = { app: builds[0]?.shared, old: builds[1]?.shared };
  const secrets = [...job.secrets, ...secretsIn(shared)];
  crew.tellAll({ type: 'start', epochMs, shared, secrets });
  cancelled.catch(() => crew.stop());
  const store = (): Summary => ledger.store(around.renderReport);
  const elapsedMs = await load.run().catch((error: unknown) => {
    ledger.halt(error);
    const endMs = Math.max(0, Math.round(performance.now() - originMs));
    if (shortageOf(error)) return endMs;
    // A fault of our own must not cost the results so far.
    emit([{ type: 'end', elapsedMs: endMs, interruptedBy: null }]);
    store();
    around.print(`The results so far are in ${log.folder}`);
    throw error;
  });
  if (window) emit([window.close()]);

  const interruptedBy = signal.aborted
    ? typeof signal.reason === 'string'
      ? signal.reason
      : 'the caller'
    : (load.stoppedBy ?? null);
  if (interruptedBy === null && !ledger.isHalted && !feed.fold.aborted) {
    const shortfalls = shortfallsOf(feed.fold).map((message) => ({ type: 'shortfall', message }) as const);
    emit([
      ...shortfalls,
      ...(await workforce.checkApp()).map((message) => ({ type: 'app-down', message }) as const),
    ]);
  }
  const judge = ledger.isHalted ? undefined : job.judge;
  // The results do not wait for a teardown, which may hang.
  emit([{ type: 'end', elapsedMs, interruptedBy, ...(judge && { awaitsComparison: true }) }]);
  if (judge && log.isWhole) emit(await judge(log.folder));
  let summary = store();
  const failures = [
    await tearDown(),
    ...(around.strays ?? []).map((error) => hookFailure("The config's code", error)),
  ].filter((one) => one !== undefined);
  if (failures.length > 0) {
    emit(failures.map((failure) => ({ type: 'hook-failed', message: `${scrubber(secrets)(failure)}.` })));
    summary = store();
  }
  feed.publish();
  return { summary, folder: log.folder };
}

export function runJob(job: Job, around: Surroundings): Promise<{ summary: Summary; folder: string }> {
  return withUndo(around.print, (defer) => conduct(job, around, defer));
}

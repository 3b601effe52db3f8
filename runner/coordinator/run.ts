// Runs a job: starts the workers, the app and the probes, sends the load, and stores the results. Whatever was set up
// is undone in reverse, however the run ends.
import { join } from 'node:path';
import { Looks } from '../analysis/comparison/looks.ts';
import { reasonToAbort } from '../gate/abort.ts';
import { checkThresholdTargets } from '../gate/parse.ts';
import { shortfallsOf } from '../gate/shortfalls.ts';
import { scrubber } from '../redaction/scrub.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { Fold } from '../metrics/fold.ts';
import { UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import type { Job } from '../core/job.ts';
import { type Control, refusal } from '../core/control.ts';
import type { Note } from '../core/notes.ts';
import { shortageOf } from '../core/shortage.ts';
import type { Summary } from '../core/summary.ts';
import { targetsOf } from '../core/targets.ts';
import type { Archive } from '../core/view.ts';
import { Feed } from '../outputs/feed.ts';

import { checkOutFolder } from '../storage/folder.ts';
import { RunLog } from '../storage/write-log.ts';
import { gitCommit, runRecord } from '../storage/record.ts';
import { startServer } from './app.ts';
import { Cancelled, unlessStopped } from './cancel.ts';
import { Audits } from './audits.ts';
import { Controls } from './controls.ts';
import { Disruptions } from './disruptions.ts';
import { LoadPhase } from './load-phase.ts';
import { Multiplayer } from './multiplayer.ts';
import { withUndo, type Defer } from './undo.ts';
import type { WorkerSource } from './worker-source.ts';
import { describeHookFailure, RunHooks } from './hooks.ts';
import { withLocalProbes } from './local-probes.ts';
import { RouteFolding } from './route-folding.ts';
import { Samplers } from './samplers.ts';
import { EventSink } from './event-sink.ts';
import { WarmupWindow } from './warmup-window.ts';

/** What the caller provides to a run. */
export interface RunContext {
  /** Aborting stops the run; its reason names the cause. */
  signal: AbortSignal;
  /** Aborting ends the workers without waiting for their last results. */
  force?: AbortSignal;
  /** Errors from the config's code that nothing awaited. They fail the run. */
  unawaitedErrors?: unknown[];
  print: (line: string) => void;
  /** Called before the load, and before the run has a folder. It may still refuse the run. */
  startOutputs(feed: Feed, control: Control): Promise<void>;
  /** Called when the run has a folder. */
  onFolder?(folder: string): void;
  onEvents?(events: RunEvent[]): void;
  /** Gets every note of every visit, with nothing redacted. */
  onNote?: (visit: number, note: Note) => void;
  startWorkers(defer: Defer): WorkerSource | Promise<WorkerSource>;
  renderReport: (archive: Archive) => string;
}

function abortCauseOf({ aborted, reason }: AbortSignal): string | undefined {
  if (!aborted) return undefined;
  return typeof reason === 'string' ? reason : 'the caller';
}

async function execute(
  job: Job,
  context: RunContext,
  defer: Defer,
): Promise<{ summary: Summary; folder: string }> {
  const { signal } = context;
  const { url } = job.plan;
  if (job.out) checkOutFolder(job.out);
  const workerSource = await context.startWorkers(defer);
  const { pool, leadMs } = workerSource;
  const force = (): void => void pool.stop(0);
  context.force?.addEventListener('abort', force);
  defer(() => context.force?.removeEventListener('abort', force));
  const starting = new AbortController();
  const serving = job.server && startServer(job.server, url, defer, starting.signal);
  const [ready, commit, serverPid] = await unlessStopped(
    signal,
    Promise.all([workerSource.prepare(serving), gitCommit(), serving]),
  ).finally(() => starting.abort());

  const warnings = [...job.warnings, ...workerSource.warnings];
  const plan = withLocalProbes(workerSource.plan, warnings);
  const scenarioNames = plan.scenarios.map(({ name }) => name);
  checkThresholdTargets(plan.thresholds, scenarioNames, Object.keys(plan.probes));
  const samplers = new Samplers(targetsOf(plan), {
    workerPids: pool.pids,
    serverPid: serverPid ?? job.serverPid,
    isGenerator: plan.machines === undefined,
  });
  defer(() => samplers.close());
  await unlessStopped(signal, samplers.start());
  const record = runRecord(plan, Date.now(), ready.versions, commit);
  const feed = new Feed(new Fold(record));
  let control: Control = () => refusal('The run has not begun.');
  await context.startOutputs(feed, (action) => control(action));

  const hooks = new RunHooks(job, context.force);
  // For a run that ends early. One that reaches its end reports a failed teardown in its results.
  defer(async () => {
    const failure = hooks.hasBegunTeardown ? undefined : await hooks.tearDown();
    if (failure) context.print(failure);
  });
  try {
    for (const target of targetsOf(plan)) await unlessStopped(signal, hooks.setUp(target));
  } catch (error) {
    if (error instanceof Cancelled) throw error;
    throw new UsageError(describeHookFailure('setup', error), 'no load was sent');
  }
  const { shared } = hooks;
  const secrets = [...job.secrets, ...secretsIn(shared)];
  const scrub = scrubber(secrets);
  const { print } = context;
  const auditor = job.audit && new Audits(job.audit, { plan, shared, print, scrub });
  const beforeLoad = (await unlessStopped(signal, auditor?.begin(signal))) ?? [];
  await samplers.begin();
  if (!pool.isWhole)
    throw new UsageError('a worker ended before the run began', 'is the machine out of memory?');

  const log = new RunLog(job.out);
  defer(() => log.close());
  let epochMs = 0;
  let originMs = 0;
  log.begin(() => {
    epochMs = Date.now() + leadMs;
    originMs = performance.now() + leadMs;
    return Object.assign(record, { startedAt: new Date(epochMs).toISOString() });
  });
  const sink = new EventSink(log, feed, () => void pool.stop());
  const looks = job.sequentialRules && new Looks(feed.fold, job.sequentialRules);
  samplers.storeIn(join(log.folder, 'artifacts'));
  feed.begin(log.folder, record.startedAt);
  context.onFolder?.(log.folder);
  const warmupWindow = plan.isWindowed ? new WarmupWindow(feed.fold.firstSecond) : undefined;
  const routes = new RouteFolding();
  const keep = (events: RunEvent[]): void => {
    context.onEvents?.(events);
    sink.add(events);
    for (const event of events) looks?.add(event);
  };
  const emit = (events: RunEvent[]): void =>
    keep(routes.add(warmupWindow?.mark(events) ?? events, performance.now()));
  emit([...warnings.map((message) => ({ type: 'warning', message }) as const), ...beforeLoad]);
  const { tables, replay } = job;
  const { declaredCounts } = ready;
  const publish = (): void => feed.publish();
  const multiplayer = new Multiplayer(plan, {
    elapsedMs: () => performance.now() - originMs,
    send: (route, order) => load.sendAlong(route, order),
    settledUsers: () => load.settledUsers,
  });
  const load: LoadPhase = new LoadPhase({
    plan,
    tables,
    replay,
    pool,
    samplers,
    originMs,
    plannedMs: record.plannedMs,
    declaredCounts,
    emit,
    publish() {
      emit(multiplayer.check());
      publish();
    },
    onAttachment(message) {
      if (message.type === 'note') context.onNote?.(message.visit, message.note);
      else if (message.type === 'answers') auditor?.add(message);
      else if (message.type === 'multiplayer') multiplayer.add(message);
      else sink.addArtifact(message.name, message.base64);
    },
    reasonToAbort: () => reasonToAbort(feed.fold),
    hasEnough(second) {
      const look = looks?.look(second);
      if (look) keep([{ type: 'look', ...look }]);
      return look?.ends !== undefined;
    },
  });
  const running = {
    elapsedMs: () => performance.now() - originMs,
    hasEnded: () => load.hasEnded,
    emit(events: RunEvent[]) {
      emit(events);
      publish();
    },
  };
  const disruptions = new Disruptions(job, {
    ...running,
    broadcast: (message) => pool.broadcast(message),
    scrub,
  });
  defer(() => disruptions.abort());
  const controls = new Controls({
    ...running,
    fold: feed.fold,
    steering: load.steering,
    disruptions,
    stop: () => void pool.stop(),
  });
  control = (action) => controls.control(action);
  const isInVain = feed.fold.shortfalls.size > 0;
  if (isInVain) void pool.stop();
  else pool.broadcast({ type: 'start', epochMs, shared, secrets });
  disruptions.start();
  const stop = (): void => void pool.stop();
  if (signal.aborted) stop();
  signal.addEventListener('abort', stop);
  defer(() => signal.removeEventListener('abort', stop));
  const store = (): Summary => sink.store(context.renderReport);
  const elapsedMs = await load.run().catch((error: unknown) => {
    sink.halt(error);
    const endMs = Math.max(0, Math.round(performance.now() - originMs));
    if (shortageOf(error)) return endMs;
    // A fault in busload itself must not cost the results so far.
    keep(routes.close());
    emit([{ type: 'end', elapsedMs: endMs, interruptedBy: null }]);
    store();
    context.print(`The results so far are in ${log.folder}`);
    throw error;
  });
  const { totals } = feed.fold;
  // `busload try` and the recorder run one journey, without those that receive from it.
  const haveAllPassed = totals.count('visit.passed') >= totals.count('visit.started') && !plan.sendsAllNotes;
  emit(multiplayer.finish(elapsedMs, haveAllPassed));
  keep(routes.close());
  emit(controls.finish(elapsedMs));
  if (warmupWindow) emit([warmupWindow.close()]);
  await disruptions.finish(signal);

  const interruptedBy = abortCauseOf(signal) ?? (controls.hasStopped ? 'the dashboard' : null);
  // A run that was stopped is still audited, and then it takes a second signal to give that up.
  if (auditor && !isInVain && !sink.isHalted)
    keep(await auditor.finish(feed.fold, signal.aborted ? context.force : signal));
  if (interruptedBy === null && !isInVain && !sink.isHalted && !feed.fold.aborted) {
    const shortfalls = shortfallsOf(feed.fold).map((message) => ({ type: 'shortfall', message }) as const);
    emit([
      ...shortfalls,
      ...(await workerSource.checkApp()).map((message) => ({ type: 'app-down', message }) as const),
    ]);
  }
  const compare = sink.isHalted ? undefined : job.compare;
  // The results do not wait for a teardown, which may hang.
  emit([{ type: 'end', elapsedMs, interruptedBy, ...(compare && { awaitsComparison: true }) }]);
  if (compare && log.isWhole) emit(await compare(log.folder));
  let summary = store();
  const failures = [
    await hooks.tearDown(),
    await job.tearDownSuite?.(),
    ...(context.unawaitedErrors ?? []).map((error) => describeHookFailure("The config's code", error)),
  ].filter((one) => one !== undefined);
  if (failures.length > 0) {
    emit(failures.map((failure) => ({ type: 'hook-failed', message: `${scrub(failure)}.` })));
    summary = store();
  }
  feed.publish();
  return { summary, folder: log.folder };
}

export function runJob(job: Job, context: RunContext): Promise<{ summary: Summary; folder: string }> {
  return withUndo(context.print, (defer) => execute(job, context, defer));
}

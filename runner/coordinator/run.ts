// A run's life: a list of things to set up, each undone in reverse whatever happens.
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findBrowser } from '../browsers/find.ts';
import { checkThresholdTargets } from '../gate/parse.ts';
import { sleep } from '../journey/clock.ts';
import { describeError, locationOf } from '../journey/failure.ts';
import { scrubber, secretsIn } from '../journey/scrub.ts';
import { Fold } from '../metrics/fold.ts';
import { UsageError } from '../model/errors.ts';
import type { RunEvent } from '../model/events.ts';
import type { Job } from '../model/job.ts';
import type { Plan } from '../model/plan.ts';
import type { Summary } from '../model/summary.ts';
import type { RunFeed, RunView } from '../model/view.ts';
import { Feed } from '../outputs/view.ts';
import { forwarderName, listenersOn, localPort } from '../probes/listeners.ts';
import { Sampler } from '../probes/sampler.ts';
import { checkOutFolder, RunLog, writeResults } from '../storage/folder.ts';
import { gitCommit, runRecord } from '../storage/record.ts';
import { checkReachable, startServer } from './app.ts';
import { Crew } from './crew.ts';
import { LoadPhase } from './load.ts';
import { forkWorker } from './local-worker.ts';

export interface Surroundings {
  /** Aborting stops the run; its reason names the cause. */
  signal: AbortSignal;
  /** Aborting ends the workers without waiting for their last results. */
  force?: AbortSignal;
  /** Errors from the config's code that nothing awaited. They fail the run. */
  strays?: unknown[];
  print: (line: string) => void;
  /** Called before the load, and before the run has a folder. It may still refuse the run. */
  watch(feed: RunFeed): Promise<void>;
  renderReport(view: RunView): string;
}

/** The run was stopped before there was any load, so it has no results. */
export class Cancelled extends Error {
  override name = 'AbortError';
}

/** Time for the start message to reach the workers. */
const LEAD_MS = 30;
const TEARDOWN_MS = 300_000;

type Defer = (undo: () => unknown) => void;

function withNames(plan: Plan, journeyNames: string[]): Plan {
  const scenarios = plan.scenarios.map((one, index) => ({
    ...one,
    name: (!one.named && journeyNames[index]) || one.name,
    named: true,
  }));
  const twice = scenarios.find(
    ({ name }, index) => scenarios.findIndex((other) => other.name === name) !== index,
  );
  if (!twice) return { ...plan, scenarios };
  throw new UsageError(
    `two journeys are named "${twice.name}"`,
    'rename one, or give them names under "scenarios" in the config',
  );
}

function withLocalProbe(plan: Plan, warnings: string[]): Plan {
  const port = Object.keys(plan.probes).length === 0 ? localPort(plan.url) : undefined;
  if (port === undefined) return plan;
  const [pid] = listenersOn(port);
  const forwarder = pid && forwarderName(pid);
  if (pid && !forwarder) return { ...plan, probes: { app: { kind: 'port', port } } };
  warnings.push(
    `The process on port ${port} is ${forwarder ? `${forwarder}, which only passes connections on` : 'not yours to see'}, so there is no server CPU. Name the app with --probe app=pid:N.`,
  );
  return plan;
}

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
  const browserPath = findBrowser(job.browser);
  if (!browserPath)
    throw new UsageError('no Chromium, Chrome or Edge was found', 'run: npx busload doctor --install');
  // A browser behind a proxy may reach what this process cannot.
  const isProxied = job.plan.scenarios.some(({ use }) => use.proxy);
  if (!job.server && !isProxied) await unlessStopped(checkReachable(url));

  const tempDir = mkdtempSync(join(tmpdir(), 'busload-'));
  defer(() => rm(tempDir, { recursive: true, force: true, maxRetries: 5 }));
  const crew = new Crew(Array.from({ length: job.plan.workers }, () => forkWorker(around.print)));
  defer(() => crew.stop());
  around.force?.addEventListener('abort', () => void crew.stop(0));
  const starting = new AbortController();
  const serving = job.server && startServer(job.server, url, defer, starting.signal);
  const [ready, commit] = await unlessStopped(
    Promise.all([crew.prepare({ plan: job.plan, browserPath, tempDir }), gitCommit(), serving]),
  ).finally(() => starting.abort());

  const warnings = [...job.warnings];
  const plan = withLocalProbe(withNames(job.plan, ready.journeyNames), warnings);
  const scenarioNames = plan.scenarios.map(({ name }) => name);
  checkThresholdTargets(plan.thresholds, scenarioNames, Object.keys(plan.probes));
  const sampler = new Sampler(plan.probes, crew.pids);
  await sampler.start();
  const record = runRecord(plan, Date.now(), ready.versions, commit);
  const feed = new Feed(new Fold(record));
  await around.watch(feed);

  let shared: unknown;
  let teardown: Promise<string | undefined> | undefined;
  const tearDown = (): Promise<string | undefined> =>
    (teardown ??= runTeardown(() => job.teardown?.({ url, shared }), around.force));
  // Also after a setup that failed halfway.
  defer(async () => {
    const failure = teardown ? undefined : await tearDown();
    if (failure) around.print(failure);
  });
  try {
    shared = await unlessStopped(job.setup?.({ url }));
    JSON.stringify(shared);
  } catch (error) {
    throw error instanceof Cancelled
      ? error
      : new UsageError(hookFailure('setup', error), 'no load was sent');
  }
  if (job.setup) await sampler.sample(0);
  if (!crew.isWhole)
    throw new UsageError('a worker ended before the run began', 'is the machine out of memory?');

  const [epochMs, originMs] = [Date.now() + LEAD_MS, performance.now() + LEAD_MS];
  record.startedAt = new Date(epochMs).toISOString();
  const log = new RunLog(job.out, record);
  defer(() => log.close());
  const emit = (events: RunEvent[]): void => {
    log.append(events);
    for (const event of events) feed.add(event);
  };
  emit(warnings.map((message) => ({ type: 'warning', message })));
  const { tables } = job;
  const { declaredCounts } = ready;
  const publish = (): void => feed.publish();
  const load = new LoadPhase({
    plan,
    tables,
    crew,
    sampler,
    originMs,
    plannedMs: record.plannedMs,
    declaredCounts,
    emit,
    publish,
  });
  const secrets = [...job.secrets, ...secretsIn(shared)];
  crew.tellAll({ type: 'start', epochMs, scenarioNames, shared, secrets });
  cancelled.catch(() => crew.stop());
  const elapsedMs = await load.run();

  const interruptedBy = signal.aborted
    ? typeof signal.reason === 'string'
      ? signal.reason
      : 'the caller'
    : null;
  const store = (): Summary => {
    const view = feed.view();
    writeResults(log.folder, view.summary, around.renderReport(view));
    return view.summary;
  };
  // The results do not wait for a teardown, which may hang.
  emit([{ type: 'end', elapsedMs, interruptedBy }]);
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

export async function runJob(job: Job, around: Surroundings): Promise<{ summary: Summary; folder: string }> {
  const undos: (() => unknown)[] = [];
  try {
    return await conduct(job, around, (undo) => undos.push(undo));
  } finally {
    for (let undo = undos.pop(); undo; undo = undos.pop()) {
      try {
        await undo();
      } catch (error) {
        around.print(`Cleaning up failed: ${describeError(error)}`);
      }
    }
  }
}

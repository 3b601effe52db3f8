// One run on a lent machine. It is a coordinator to its own workers, with a desk for its share of the plan, so that
// the load does not wait for the broker; and to the run's coordinator it is one worker.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { jetstream } from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import type { NatsConnection } from '@nats-io/transport-node';
import { LoadPhase } from '../coordinator/load.ts';
import { Samplers } from '../coordinator/samplers.ts';
import { withUndo, type Defer } from '../coordinator/undo.ts';
import { localWorkers } from '../coordinator/worker-source.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { UsageError } from '../core/errors.ts';
import { APP } from '../core/targets.ts';
import type { Hire } from './names.ts';
import { describeLoads } from '../outputs/loads.ts';
import { extents, plannedEndMs } from '../schedule/loads.ts';
import { download, placeIn, withPaths } from './project-bundle.ts';
import { Uplink } from './uplink.ts';
import { Health } from './health.ts';
import type { RunEvent } from '../core/events.ts';

/** What the machine's owner decides, whatever the run says. */
export interface Means {
  workers: number | undefined;
  browser: string | undefined;
  localAddresses: string[];
  print: (line: string) => void;
}

/** A start that comes later than this would not be at the same moment as the others'. */
const LATE_START_MS = 1000;

/** A folder that stands in for the project's. Packages come from the folder in which the worker was started. */
function enterProject(cwd: string, defer: Defer): string {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'busload-project-')));
  const home = process.cwd();
  const root = join(base, 'project');
  defer(() => rm(base, { recursive: true, force: true, maxRetries: 5 }));
  if (existsSync('node_modules'))
    symlinkSync(resolve('node_modules'), join(base, 'node_modules'), 'junction');
  mkdirSync(placeIn(root, cwd), { recursive: true });
  process.chdir(placeIn(root, cwd));
  defer(() => process.chdir(home));
  return root;
}

async function work(
  connection: NatsConnection,
  { machine }: Hire,
  means: Means,
  uplink: Uplink,
  defer: Defer,
): Promise<void> {
  const { print, localAddresses } = means;
  const order = await uplink.next('prepare');
  if (!order) return;
  const browser = means.browser && resolve(means.browser);
  const root = enterProject(order.cwd, defer);
  const { machines = [], ...given } = withPaths(order.plan, (path) => placeIn(root, path));
  const { share = 1 } = machines[machine - 1] ?? {};
  print(`Taking ${Math.round(100 * share)}% of ${describeLoads(given)}.`);
  const tables = await download(
    await new Objm(jetstream(connection)).open(uplink.bucket),
    root,
    given,
    machine,
  );

  const chosen = means.workers ?? order.workers;
  const job = {
    plan: { ...given, localAddresses, workers: chosen ?? 1 },
    choseWorkers: chosen !== undefined,
    browser,
  };
  const workforce = localWorkers(job, { print, part: { share, shares: order.shares } }, defer);
  const { plan, crew, warnings } = workforce;
  void uplink.stopped.then(() => crew.stop());
  const { declaredCounts, versions } = await workforce.prepare();
  const sampler = new Samplers([{ ...APP, probes: {} }], { workerPids: crew.pids, isGenerator: true });
  defer(() => sampler.close());
  await sampler.start();
  uplink.send({ type: 'ready', declaredCounts, versions });

  const start = await uplink.next('start');
  if (!start) return;
  const lateMs = Date.now() - start.epochMs;
  if (lateMs > LATE_START_MS)
    throw new UsageError(`got the start ${Math.round(lateMs / 1000)} s late, and did not begin`);
  if (!crew.isWhole) throw new UsageError('lost a worker before the run began');
  const originMs = performance.now() - lateMs;
  await sampler.begin();
  const health = new Health();
  const report = (events: RunEvent[]): void => {
    if (events.length > 0) uplink.send({ type: 'events', events });
  };
  report(warnings.map((message) => ({ type: 'warning', message })));
  const load = new LoadPhase({
    plan,
    tables,
    replay: undefined,
    machine: { index: machine - 1, of: machines.length, shares: order.shares },
    crew,
    sampler,
    originMs,
    plannedMs: plannedEndMs(extents(plan)),
    declaredCounts: [],
    emit: (events) => report(health.pass(events)),
    publish: () => report(health.judged()),
    take: (message) => uplink.send(message),
    reasonToAbort: () => undefined,
  });
  uplink.onSteer((steer) => load.relay(steer));
  crew.tellAll({ ...start, secrets: [...start.secrets, ...secretsIn(process.env)] });
  const atMs = await load.run();
  report(health.judged());
  report((await workforce.checkApp()).map((message) => ({ type: 'app-down', message })));
  uplink.send({ type: 'finished', atMs });
}

export async function serveRun(
  connection: NatsConnection,
  hire: Hire,
  means: Means,
  ends: { released: AbortSignal; signal: AbortSignal },
  defer: Defer,
): Promise<void> {
  const uplink = new Uplink(connection, hire, ends, means.print);
  defer(() => uplink.close());
  await uplink.open();
  try {
    await withUndo(means.print, (undo) => work(connection, hire, means, uplink, undo));
  } catch (error) {
    means.print(`Refused the run: ${(error as Error).message}`);
    uplink.send(
      error instanceof UsageError
        ? { type: 'refused', message: error.message, hint: error.hint }
        : { type: 'fault', stack: String((error as Error).stack) },
    );
  }
}

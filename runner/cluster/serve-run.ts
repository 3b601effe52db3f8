// One run on a lent machine. It is a coordinator to its own workers, and allocates its share of the visits
// itself, so that the load does not wait for the broker. To the run's coordinator it is one worker.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { jetstream } from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import type { NatsConnection } from '@nats-io/transport-node';
import { LoadPhase } from '../coordinator/load-phase.ts';
import { Samplers } from '../coordinator/samplers.ts';
import { withUndo, type Defer } from '../coordinator/undo.ts';
import { localWorkers } from '../coordinator/worker-source.ts';
import { secretsIn } from '../redaction/secrets.ts';
import { setEnvironment } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { APP } from '../core/targets.ts';
import type { Reservation } from './messages.ts';
import { describeLoads } from '../outputs/loads.ts';
import { extents, plannedEndMs } from '../schedule/loads.ts';
import { download, resolveInside, withPaths } from './project-bundle.ts';
import { Uplink } from './uplink.ts';
import { SaturationMarker } from './saturation-marker.ts';
import type { RunEvent } from '../core/events.ts';

/** What the machine's owner decides, whatever the run says. */
export interface MachineOptions {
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
  mkdirSync(resolveInside(root, cwd), { recursive: true });
  process.chdir(resolveInside(root, cwd));
  defer(() => process.chdir(home));
  return root;
}

async function runShare(
  connection: NatsConnection,
  { machine }: Reservation,
  options: MachineOptions,
  uplink: Uplink,
  defer: Defer,
): Promise<void> {
  const { print, localAddresses } = options;
  const order = await uplink.next('prepare');
  if (!order) return;
  const browser = options.browser && resolve(options.browser);
  const root = enterProject(order.cwd, defer);
  defer(setEnvironment(order.env));
  const { machines = [], ...given } = withPaths(order.plan, (path) => resolveInside(root, path));
  const { share = 1 } = machines[machine - 1] ?? {};
  print(`Taking ${Math.round(100 * share)}% of ${describeLoads(given)}.`);
  const tables = await download(
    await new Objm(jetstream(connection)).open(uplink.bucket),
    root,
    given,
    machine,
  );

  const chosen = options.workers ?? order.workers;
  const job = {
    plan: { ...given, localAddresses, workers: chosen ?? 1 },
    choseWorkers: chosen !== undefined,
    browser,
  };
  const workerSource = localWorkers(job, { print, part: { share, shares: order.shares } }, defer);
  const { plan, pool, warnings } = workerSource;
  void uplink.stopped.then(() => pool.stop());
  const { declaredCounts, versions } = await workerSource.prepare();
  const samplers = new Samplers([{ ...APP, probes: {} }], { workerPids: pool.pids, isGenerator: true });
  defer(() => samplers.close());
  await samplers.start();
  uplink.send({ type: 'ready', declaredCounts, versions });

  const start = await uplink.next('start');
  if (!start) return;
  const lateMs = Date.now() - start.epochMs;
  if (lateMs > LATE_START_MS)
    throw new UsageError(`got the start ${Math.round(lateMs / 1000)} s late, and did not begin`);
  if (!pool.isWhole) throw new UsageError('lost a worker before the run began');
  const originMs = performance.now() - lateMs;
  await samplers.begin();
  const saturation = new SaturationMarker();
  const report = (events: RunEvent[]): void => {
    if (events.length > 0) uplink.send({ type: 'events', events });
  };
  report(warnings.map((message) => ({ type: 'warning', message })));
  const load = new LoadPhase({
    plan,
    tables,
    replay: undefined,
    machine: { index: machine - 1, of: machines.length, shares: order.shares },
    pool,
    samplers,
    originMs,
    plannedMs: plannedEndMs(extents(plan)),
    declaredCounts: [],
    emit: (events) => report(saturation.holdSamples(events)),
    publish: () => report(saturation.releaseSamples()),
    onAttachment: (message) => uplink.send(message),
    reasonToAbort: () => undefined,
  });
  uplink.onLiveOrder((live) => {
    if (live.type === 'steer') load.relay(live);
    else if (live.type === 'multiplayer') load.sendAlong(live.route, live.order);
    else pool.broadcast(live);
  });
  pool.broadcast({ ...start, secrets: [...start.secrets, ...secretsIn(process.env)] });
  const atMs = await load.run();
  report(saturation.releaseSamples());
  report((await workerSource.checkApp()).map((message) => ({ type: 'app-down', message })));
  uplink.send({ type: 'finished', atMs });
}

export async function serveRun(
  connection: NatsConnection,
  reservation: Reservation,
  options: MachineOptions,
  signals: { released: AbortSignal; signal: AbortSignal },
  defer: Defer,
): Promise<void> {
  const uplink = new Uplink(connection, reservation, signals, options.print);
  defer(() => uplink.close());
  await uplink.open();
  try {
    await withUndo(options.print, (undo) => runShare(connection, reservation, options, uplink, undo));
  } catch (error) {
    options.print(`Refused the run: ${(error as Error).message}`);
    uplink.send(
      error instanceof UsageError
        ? { type: 'refused', message: error.message, hint: error.hint }
        : { type: 'fault', stack: String((error as Error).stack) },
    );
  }
}

// Where a run's workers come from: this machine, or other machines through cluster/.
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { requireBrowser } from '../chromium/find.ts';
import type { Job } from '../core/job.ts';
import type { Share } from '../core/machines.ts';
import type { Readiness } from '../core/messages.ts';
import type { Plan, Schedule } from '../core/plan.ts';
import { APP, targetsOf } from '../core/targets.ts';
import { requireLightpanda } from '../lightpanda/find.ts';
import { Machine } from '../probes/machine.ts';
import { ASSUMED_VISIT_MS, demand, peakOf } from '../schedule/demand.ts';
import { checkReachable, NOT_LISTENING, whyUnreachable } from './app.ts';
import { WorkerPool } from './worker-pool.ts';
import { guardFolder } from './cleanup-guard.ts';
import { planLimits } from './limits.ts';
import { forkWorker, type WorkerLink } from './local-worker.ts';
import type { Defer } from './undo.ts';

/** A worker's own thread and its browser's main thread each serve about this many cores' worth of pages. */
const CORES_PER_WORKER = 2;
const MIN_USERS_PER_WORKER = 10;

export interface WorkerSource {
  /** The job's plan, with the number of workers settled. */
  plan: Plan;
  pool: WorkerPool;
  warnings: string[];
  /** Time for the start message to reach the workers. */
  leadMs: number;
  /** Resolves when every worker is ready. `appIsUp` is given while the app is still being started. */
  prepare(appIsUp?: Promise<unknown>): Promise<Readiness>;
  /** After the load, says so if the app is down. Users who only listen to the app may not have noticed. */
  checkApp(): Promise<string[]>;
}

export interface LocalOptions {
  print: (line: string) => void;
  /** A worker that has already loaded the journeys. */
  firstWorker?: WorkerLink;
  /** Set when this machine is one of several. */
  part?: { share: number; shares: Share[] };
}

function defaultWorkers(schedule: Schedule, share: number): number {
  const byCores = Math.ceil(new Machine().cores / CORES_PER_WORKER);
  if (byCores <= 1) return 1;
  const users = share * peakOf(demand(schedule, ASSUMED_VISIT_MS));
  return Math.max(1, Math.min(byCores, Math.floor(users / MIN_USERS_PER_WORKER)));
}

export function localWorkers(
  job: Pick<Job, 'plan' | 'choseWorkers' | 'browser'>,
  { print, firstWorker, part }: LocalOptions,
  defer: Defer,
): WorkerSource {
  const share = part?.share ?? 1;
  const wanted = job.choseWorkers ? job.plan.workers : defaultWorkers(job.plan, share);
  const { workers, warnings } = planLimits({ ...job.plan, workers: wanted }, job.choseWorkers, share);
  const plan = { ...job.plan, workers };
  const browserPath = plan.scenarios.some(({ kind }) => kind === 'browser')
    ? requireBrowser(job.browser)
    : '';
  const lightpandaPath = plan.scenarios.some(({ kind }) => kind === 'light') ? requireLightpanda() : '';
  const tempDir = mkdtempSync(join(tmpdir(), 'busload-'));
  defer(guardFolder(tempDir));
  defer(() => rm(tempDir, { recursive: true, force: true, maxRetries: 5 }));
  const pool = new WorkerPool(
    Array.from({ length: workers }, (_, index) => (index === 0 && firstWorker) || forkWorker(print)),
    () => forkWorker(print),
  );
  defer(() => pool.stop());
  // A browser behind a proxy may reach what this process cannot.
  const isDirect = !plan.scenarios.some(({ use }) => use.proxy);
  return {
    plan,
    pool,
    warnings,
    leadMs: 30,
    async prepare(appIsUp) {
      for (const { name, url } of isDirect ? targetsOf(plan) : []) {
        const isStarting = name === APP.name && appIsUp !== undefined;
        if (!isStarting) await checkReachable(url);
      }
      return pool.prepare({ plan, browserPath, lightpandaPath, tempDir }, part?.shares);
    },
    async checkApp() {
      const isGone = isDirect && (await whyUnreachable(plan.url)) === NOT_LISTENING;
      return isGone
        ? [`The app has gone: at the end of the run nothing listened at ${new URL(plan.url).host}.`]
        : [];
    },
  };
}

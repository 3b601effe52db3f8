// Makes one run from its settings: resolves them to a job, and connects the coordinator to workers and outputs.
import { renderReport } from '../../dashboard/server/report.ts';
import { DashboardThread } from '../../dashboard/server/thread.ts';
import { parseAddress } from '../config/address.ts';
import { resolveJob } from '../config/job.ts';
import { withInspection } from '../config/journeys.ts';
import type { Settings } from '../config/settings.ts';
import { firstWorkerFor } from '../coordinator/first-worker.ts';
import { runJob, type RunContext } from '../coordinator/run.ts';
import { withUndo } from '../coordinator/undo.ts';
import { localWorkers } from '../coordinator/worker-source.ts';
import type { Summary } from '../core/summary.ts';
import type { RunFeed } from '../core/view.ts';
import { comparerFor, type RunComparer } from './comparison.ts';
import { inspectWith } from './inspect.ts';

/** How a run talks to its user, and how the user stops it. */
export type RunConsole = Pick<RunContext, 'signal' | 'force' | 'print'>;

export interface SingleRunOptions
  extends RunConsole, Pick<RunContext, 'unawaitedErrors' | 'onNote' | 'onFolder' | 'onEvents'> {
  /** Given by a caller that compares several runs itself. It is used here only to check this run's plan. */
  comparer?: RunComparer;
  onStart?(feed: RunFeed, dashboardUrl: string | undefined): void;
  /** The dashboard stays up until this resolves. */
  onEnd?(summary: Summary, folder: string, dashboardUrl: string | undefined): void | Promise<void>;
}

/** Resolves what the run serves and compares with, and so refuses a mistake in those before anything is started. */
export async function resolveOutputs(
  settings: Pick<Settings, 'dashboard' | 'prometheus'> & Parameters<typeof comparerFor>[0],
  givenComparer: RunComparer | undefined,
): Promise<{
  dashboardAt: ReturnType<typeof parseAddress>;
  prometheusAt: ReturnType<typeof parseAddress>;
  comparer: RunComparer | undefined;
}> {
  return {
    dashboardAt: parseAddress(settings.dashboard, '--dashboard'),
    prometheusAt: parseAddress(settings.prometheus, '--prometheus'),
    comparer: givenComparer ?? (await comparerFor(settings)),
  };
}

/** It ignores `browsers`: `launch` is what turns such settings into a hybrid run. */
export function runOnce(settings: Settings, options: SingleRunOptions): Promise<Summary> {
  const { print } = options;
  return withUndo(print, async (defer) => {
    const { dashboardAt, prometheusAt, comparer } = await resolveOutputs(settings, options.comparer);
    const firstWorker = firstWorkerFor(print);
    const workerEnded = new Promise((resolve) => firstWorker.onClose(resolve));
    defer(() => {
      firstWorker.kill();
      return workerEnded;
    });
    // The thread loads its modules while the worker starts.
    const dashboard = dashboardAt && new DashboardThread();
    defer(() => dashboard?.close());

    const inspection = await inspectWith(firstWorker, settings, options);
    const job = await resolveJob(withInspection(settings, inspection));
    job.plan.sendsAllNotes = options.onNote !== undefined;
    if (dashboardAt) job.plan.isSteerable = true;
    if (comparer) job.plan.comparison = { allowMismatch: comparer.rules.allowMismatch };
    comparer?.check(job.plan);
    if (job.plan.minDurationMs !== undefined) job.sequentialRules = comparer?.rules;
    if (comparer && !options.comparer)
      job.compare = async (folder) => [{ type: 'comparison', comparison: await comparer.compare([folder]) }];

    let dashboardUrl: string | undefined;
    const { summary, folder } = await runJob(job, {
      ...options,
      renderReport,
      async startWorkers(deferInRun) {
        if (!job.cluster) return localWorkers(job, { print, firstWorker }, deferInRun);
        firstWorker.kill();
        const { remoteWorkers } = await import('../cluster/remote-workers.ts');
        return remoteWorkers(job, job.cluster, options, deferInRun);
      },
      async startOutputs(feed, control) {
        if (prometheusAt) {
          const { startPrometheus } = await import('../outputs/prometheus.ts');
          const prometheus = await startPrometheus(feed.fold, prometheusAt);
          defer(() => prometheus.close());
          print(`Prometheus: ${prometheus.url}`);
        }
        if (dashboardAt)
          dashboardUrl = await dashboard?.open(feed, dashboardAt, control, (error) =>
            print(`! The dashboard has failed, and the run goes on without it: ${error.message}`),
          );
        options.onStart?.(feed, dashboardUrl);
      },
    });
    await options.onEnd?.(summary, folder, dashboardUrl);
    return summary;
  });
}

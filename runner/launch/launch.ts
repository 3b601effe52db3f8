// Joins a run to what surrounds it: what the library and the CLI both do.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { renderReport } from '../../dashboard/server/report.ts';
import { DashboardThread } from '../../dashboard/server/thread.ts';
import { parseAddress } from '../config/address.ts';
import { resolveJob } from '../config/job.ts';
import type { Settings } from '../config/schedule.ts';
import { inspect } from '../coordinator/inspect.ts';
import { firstWorkerFor } from '../coordinator/first-worker.ts';
import { runJob, type Surroundings } from '../coordinator/run.ts';
import { withUndo } from '../coordinator/undo.ts';
import { localWorkers } from '../coordinator/worker-source.ts';
import { judgeOf, type Judge } from './comparison.ts';
import type { Summary } from '../core/summary.ts';
import type { RunFeed } from '../core/view.ts';

export interface Launch extends Pick<
  Surroundings,
  'signal' | 'force' | 'print' | 'strays' | 'onNote' | 'onFolder' | 'onEvents'
> {
  /** The caller's own, which compares several runs itself. Here it only checks this one's plan. */
  judge?: Judge;
  onStart?(feed: RunFeed, dashboardUrl: string | undefined): void;
  /** The dashboard stays up until this resolves. */
  onEnd?(summary: Summary, folder: string, dashboardUrl: string | undefined): void | Promise<void>;
}

async function launchHybrid(settings: Settings, options: Launch): Promise<Summary> {
  const { runHybrid } = await import('../recording/hybrid.ts');
  return runHybrid(settings, options, launch, (hybrid, recorded, warnings) =>
    launch(
      { ...hybrid, warnings },
      {
        ...options,
        onFolder(folder) {
          for (const { name, source } of recorded) writeFileSync(join(folder, 'artifacts', name), source);
          options.onFolder?.(folder);
        },
      },
    ),
  );
}

export function launch(settings: Settings, options: Launch): Promise<Summary> {
  return withUndo(options.print, async (defer) => {
    const dashboardAt = parseAddress(settings.dashboard, '--dashboard');
    const prometheusAt = parseAddress(settings.prometheus, '--prometheus');
    const judge = options.judge ?? (await judgeOf(settings));
    const firstWorker = firstWorkerFor(options.print);
    const gone = new Promise((resolve) => firstWorker.onClose(resolve));
    defer(() => (firstWorker.kill(), gone));
    // The thread loads its modules while the worker starts.
    const dashboard = dashboardAt && settings.browsers === undefined ? new DashboardThread() : undefined;
    defer(() => dashboard?.close());

    const inspected = await inspect(settings, firstWorker, options);
    if (settings.browsers !== undefined) {
      firstWorker.kill();
      return launchHybrid(inspected, options);
    }
    const job = await resolveJob(inspected);
    job.plan.isFollowed = options.onNote !== undefined;
    judge?.check(job.plan);
    if (judge && !options.judge)
      job.judge = async (folder) => [{ type: 'comparison', comparison: await judge.compare([folder]) }];

    let dashboardUrl: string | undefined;
    const { summary, folder } = await runJob(job, {
      ...options,
      renderReport,
      async hire(undo) {
        if (!job.cluster) return localWorkers(job, { ...options, firstWorker }, undo);
        firstWorker.kill();
        return (await import('../cluster/remote-workers.ts')).remoteWorkers(job, job.cluster, options, undo);
      },
      async watch(feed, control) {
        if (prometheusAt) {
          const prometheus = await (
            await import('../outputs/prometheus.ts')
          ).startPrometheus(feed.fold, prometheusAt);
          defer(() => prometheus.close());
          options.print(`Prometheus: ${prometheus.url}`);
        }
        if (dashboardAt)
          dashboardUrl = await dashboard?.open(feed, dashboardAt, control, (error) =>
            options.print(`! The dashboard has failed, and the run goes on without it: ${error.message}`),
          );
        options.onStart?.(feed, dashboardUrl);
      },
    });
    await options.onEnd?.(summary, folder, dashboardUrl);
    return summary;
  });
}

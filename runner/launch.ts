// Joins a run to its dashboard and report: what the library and the CLI both do.
import { renderReport } from '../dashboard/server/report.ts';
import { parseAddress } from './config/address.ts';
import { resolveJob } from './config/job.ts';
import type { Settings } from './config/schedule.ts';
import { inspect } from './coordinator/inspect.ts';
import { forkWorker } from './coordinator/local-worker.ts';
import { Cancelled, runJob, type Surroundings } from './coordinator/run.ts';
import type { Summary } from './model/summary.ts';
import type { RunFeed } from './model/view.ts';
import { localWorkforce } from './coordinator/workforce.ts';

export interface Launch extends Pick<
  Surroundings,
  'signal' | 'force' | 'print' | 'strays' | 'onNote' | 'onFolder'
> {
  onStart?(feed: RunFeed, dashboardUrl: string | undefined): void;
  /** The dashboard stays up until this resolves. */
  onEnd?(summary: Summary, folder: string, dashboardUrl: string | undefined): void | Promise<void>;
}

export async function launch(settings: Settings, options: Launch): Promise<Summary> {
  const address = parseAddress(settings.dashboard, '--dashboard');
  const firstWorker = forkWorker(options.print);
  const gone = new Promise((resolve) => firstWorker.onClose(resolve));
  // Loaded while the worker starts, and only if wanted.
  const loading = address && import('../dashboard/server/server.ts');
  let dashboard: { url: string; close(): Promise<void> } | undefined;
  try {
    const cancel = (): void => firstWorker.kill();
    options.signal.addEventListener('abort', cancel);
    const inspected = await inspect(settings, firstWorker, options.print)
      .catch((error: unknown) => {
        throw options.signal.aborted ? new Cancelled('the run was stopped before it began') : error;
      })
      .finally(() => options.signal.removeEventListener('abort', cancel));
    const job = await resolveJob(inspected);
    const { cluster } = job;
    job.plan.isFollowed = options.onNote !== undefined;
    const { summary, folder } = await runJob(job, {
      ...options,
      async hire(defer) {
        if (!cluster) return localWorkforce(job, { ...options, firstWorker }, defer);
        firstWorker.kill();
        return (await import('./cluster/fleet.ts')).remoteWorkforce(job, cluster, options, defer);
      },
      renderReport,
      async watch(feed, control) {
        if (address) dashboard = await (await loading)?.startDashboard(feed, address, { control });
        options.onStart?.(feed, dashboard?.url);
      },
    });
    await options.onEnd?.(summary, folder, dashboard?.url);
    return summary;
  } finally {
    firstWorker.kill();
    await Promise.all([gone, dashboard?.close()]);
  }
}

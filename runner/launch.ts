// Joins a run to its dashboard and report: what the library and the CLI both do.
import { renderReport } from '../dashboard/server/report.ts';
import type { Settings } from './config/schedule.ts';
import { resolveJob } from './config/job.ts';
import { runJob, type Surroundings } from './coordinator/run.ts';
import { UsageError } from './model/errors.ts';
import type { Summary } from './model/summary.ts';
import type { RunFeed } from './model/view.ts';

const DEFAULT_PORT = 4747;

export interface Launch extends Pick<Surroundings, 'signal' | 'force' | 'print' | 'strays'> {
  onStart?(feed: RunFeed, dashboardUrl: string | undefined): void;
  /** The dashboard stays up until this resolves. */
  onEnd?(summary: Summary, folder: string, dashboardUrl: string | undefined): void | Promise<void>;
}

function dashboardAddress(
  given: Settings['dashboard'],
): { host: string; port: number; anyPort: boolean } | undefined {
  if (given === undefined || given === false) return undefined;
  if (given === true) return { host: '127.0.0.1', port: DEFAULT_PORT, anyPort: true };
  const [, host = '127.0.0.1', port] = /^(?:\[?([^\s[\]]+?)\]?:)?(\d{1,5})$/.exec(String(given)) ?? [];
  if (Number(port) < 65536) return { host, port: Number(port), anyPort: false };
  throw new UsageError(
    `--dashboard: "${given}" is not a port`,
    'write --dashboard 4747, or --dashboard 0.0.0.0:4747',
  );
}

export async function launch(settings: Settings, options: Launch): Promise<Summary> {
  const address = dashboardAddress(settings.dashboard);
  const job = await resolveJob(settings);
  let dashboard: { url: string; close(): Promise<void> } | undefined;
  const running = runJob(job, {
    ...options,
    renderReport,
    async watch(feed) {
      if (address) dashboard = await (await loading)?.startDashboard(feed, address);
      options.onStart?.(feed, dashboard?.url);
    },
  });
  // Loaded while the workers start, and only if wanted.
  const loading = address && import('../dashboard/server/server.ts');
  try {
    const { summary, folder } = await running;
    await options.onEnd?.(summary, folder, dashboard?.url);
    return summary;
  } finally {
    await dashboard?.close();
  }
}

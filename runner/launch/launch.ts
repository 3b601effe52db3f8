// Starts the run that the settings ask for. The library, the commands and the studies all come through here.
import { withInspection } from '../config/journeys.ts';
import type { Settings } from '../config/settings.ts';
import type { Summary } from '../core/summary.ts';
import { inspectJourneys } from '../single-run/inspect.ts';
import { resolveOutputs, runOnce, type SingleRunOptions } from '../single-run/run.ts';

export async function launch(settings: Settings, options: SingleRunOptions): Promise<Summary> {
  if (settings.browsers === undefined) return runOnce(settings, options);
  // A hybrid run records first, which takes a while. A mistake in its outputs must be found before that.
  await resolveOutputs(settings, options.comparer);
  const inspection = await inspectJourneys(settings, options);
  const { runHybrid } = await import('../recording/hybrid.ts');
  return runHybrid(withInspection(settings, inspection), options);
}

// Starts the run that the settings ask for. The library, the commands and the studies all come through here.
import { withInspection } from '../config/journeys.ts';
import type { Settings } from '../config/settings.ts';
import type { Summary } from '../core/summary.ts';
import { inspectJourneys } from '../single-run/inspect.ts';
import { resolveOutputs, runOnce, type SingleRunOptions } from '../single-run/run.ts';
import { withSetUp } from '../single-run/with-set-up.ts';

export async function launch(given: Settings, options: SingleRunOptions): Promise<Summary> {
  // A hybrid run records first, which takes a while. A mistake in its outputs must be found before that.
  if (given.browsers !== undefined) await resolveOutputs(given, options.comparer);
  return withSetUp(given, options, async (settings) => {
    if (settings.browsers === undefined) return runOnce(settings, options);
    const inspection = await inspectJourneys(settings, options);
    const { runHybrid } = await import('../recording/hybrid.ts');
    return runHybrid(withInspection(settings, inspection), options);
  });
}

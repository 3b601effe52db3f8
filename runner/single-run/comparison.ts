// The comparison that --baseline or --against asks of a run.
import { compare } from '../analysis/comparison/compare.ts';
import { conditionsOf, mismatches } from '../analysis/comparison/conditions.ts';
import { flawsOf } from '../analysis/comparison/fitness.ts';
import { judgesTimes } from '../analysis/comparison/rules.ts';
import { resolveRules } from '../config/compare.ts';
import type { Settings } from '../config/settings.ts';
import type { Comparison, Rules } from '../core/comparison.ts';
import { UsageError } from '../core/errors.ts';
import type { Plan } from '../core/plan.ts';
import { displayPath } from '../outputs/feed.ts';
import { readPairs, readRuns, readSide } from '../storage/comparison.ts';
import { runRecord } from '../storage/record.ts';

export interface RunComparer {
  rules: Rules;
  /** Refuses, before any load, a plan whose run could not be compared. */
  check(plan: Plan): void;
  /** Compares the finished runs in these folders. */
  compare(folders: string[]): Promise<Comparison>;
}

/** Undefined if the settings ask for no comparison. */
export async function comparerFor(
  settings: Pick<Settings, 'against' | 'baseline' | 'compare' | 'broker'>,
): Promise<RunComparer | undefined> {
  const rules = resolveRules(settings.compare);
  if (settings.against !== undefined && settings.baseline !== undefined)
    throw new UsageError(
      'a run cannot have both --against and --baseline',
      'keep one; either may come from the config',
    );
  if (settings.against !== undefined)
    return {
      rules,
      check: () => undefined,
      compare: async (folders) => compare(await readPairs(folders), rules),
    };
  if (settings.baseline === undefined) return undefined;
  const baseline = await readSide(settings.baseline);
  const baselineName = displayPath(settings.baseline);
  return {
    rules,
    check(plan) {
      const record = runRecord(plan, Date.now(), {}, null);
      const planned = { conditions: conditionsOf(record), load: record.load };
      // Which machines a broker will lend is not yet known.
      const isMachineKnown = settings.broker === undefined;
      const faults = [
        ...flawsOf(baseline, 'baseline'),
        ...mismatches([...baseline, planned], isMachineKnown && judgesTimes(rules)).faults,
      ];
      const [fault] = faults;
      if (fault && !rules.allowMismatch)
        throw new UsageError(
          `cannot compare with ${settings.baseline}. ${fault}`,
          'make a new baseline with the same settings, or add --allow-mismatch',
        );
    },
    compare: async (folders) =>
      compare({ baseline, candidate: await readRuns(folders), paired: false, baselineName }, rules),
  };
}

import { kindsOf } from '../gate/evaluate.ts';
import { parseThreshold } from '../gate/parse.ts';
import { UsageError } from '../core/errors.ts';
import type { Threshold } from '../core/plan.ts';
import { parseDuration, type Duration } from '../core/duration.ts';

export type ThresholdTest =
  | string
  | {
      /** The test, such as `'p(95)<500'`. */
      threshold: string;
      /** End the run as soon as the threshold fails. */
      abortOnFail?: boolean;
      /** But not within this time after the warm-up, while a few samples can still sway it. */
      delayAbortEval?: Duration;
    };

function resolveThreshold(metric: string, test: ThresholdTest): Threshold {
  if (typeof test === 'string') return parseThreshold(metric, test);
  const threshold = parseThreshold(metric, test.threshold);
  const name = `threshold "${metric}: ${test.threshold}"`;
  if (!test.abortOnFail) {
    if (test.delayAbortEval === undefined || test.abortOnFail === false) return threshold;
    throw new UsageError(`${name}: delayAbortEval does nothing without abortOnFail`, 'add abortOnFail: true');
  }
  const abortAfterMs = parseDuration(test.delayAbortEval ?? 0, `${name}: delayAbortEval`);
  const { aggregate, operator, limit } = threshold;
  const mustGrow =
    (aggregate === 'count' || aggregate === 'perSecond') && /^[>=]/.test(operator) && limit > 0;
  if (mustGrow && abortAfterMs === 0) {
    throw new UsageError(
      `${name}: it fails at the start of every run, which abortOnFail would end at once`,
      "say by when it must hold, such as delayAbortEval: '1m'",
    );
  }
  return { ...threshold, abortAfterMs };
}

export function resolveThresholds(given: Record<string, ThresholdTest | ThresholdTest[]> = {}): Threshold[] {
  return Object.entries(given).flatMap(([metric, tests]) =>
    [tests].flat().map((test) => resolveThreshold(metric, test)),
  );
}

/**
 * Thresholds for the few visits that try or record a journey. A limit on failed calls is meant for a crowd, and one of
 * those few visits may meet a failure by chance. So the result tolerates the same calls as `given`, at any rate.
 */
export function excusesOf(given: Parameters<typeof resolveThresholds>[0]): Record<string, string> {
  const limits = resolveThresholds(given).filter(
    ({ metric }) => metric.endsWith('.failed') && kindsOf(metric).length > 0,
  );
  return Object.fromEntries(
    limits.map(({ metric, tags: { name } }) => [
      name === undefined ? metric : `${metric}{name:${JSON.stringify(name)}}`,
      'rate<=1',
    ]),
  );
}

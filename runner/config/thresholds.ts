import { parseThreshold } from '../gate/parse.ts';
import type { Threshold } from '../model/plan.ts';

export type ThresholdTest = string;

export function resolveThresholds(given: Record<string, ThresholdTest | ThresholdTest[]> = {}): Threshold[] {
  return Object.entries(given).flatMap(([metric, tests]) =>
    [tests].flat().map((test) => parseThreshold(metric, test)),
  );
}

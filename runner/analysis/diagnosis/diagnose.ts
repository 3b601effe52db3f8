import type { Fold } from '../../metrics/fold.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import type { Measurements } from '../../model/summary.ts';

export function diagnose(_fold: Fold, measured: Measurements): Diagnosis {
  return { bottleneck: measured.generator.saturated ? 'generator' : 'unknown' };
}

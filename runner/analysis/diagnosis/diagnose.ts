import type { Fold } from '../../metrics/fold.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import type { Measurements } from '../../model/summary.ts';

export function diagnose(_fold: Fold, measured: Measurements): Diagnosis {
  const { saturated } = measured.generator;
  return {
    bottleneck: saturated ? 'generator' : 'unknown',
    text: saturated ? 'The generator was saturated.' : 'There is too little evidence.',
    slowdown: null,
    findings: [],
    open: [],
    curve: null,
  };
}

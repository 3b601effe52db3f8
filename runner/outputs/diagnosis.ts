import type { Summary } from '../model/summary.ts';
import { plain, type Paint } from './text.ts';

export function diagnosisLines({ diagnosis: { bottleneck } }: Summary, paint: Paint): string[] {
  return bottleneck === 'unknown' ? [] : [`${paint('dim', 'limit')}      ${plain(bottleneck)}`];
}

import type { Fold } from '../metrics/fold.ts';

export function reasonToAbort(_fold: Fold): string | undefined {
  return undefined;
}

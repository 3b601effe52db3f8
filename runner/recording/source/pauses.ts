// Think times: as the journey declared them, or else fitted to the lengths that were seen.
import type { Pause } from '../../core/plan.ts';
import type { AlignedNode } from '../capture/align.ts';
import type { CapturedThink } from '../capture/types.ts';
import { call, object, type Code } from '../code/code.ts';

/** The standard normal's 95th percentile. */
const Z95 = 1.645;

function duration(ms: number): string {
  const whole = Math.round(ms);
  return whole >= 1000 && whole % 10 === 0 ? `'${whole / 1000}s'` : `'${whole}ms'`;
}

/** The lognormal with these lengths' mean and spread. */
function fit(lengths: number[]): Pause {
  const mean = (some: number[]): number => some.reduce((sum, one) => sum + one, 0) / some.length;
  const rounded = (ms: number): number => Math.max(1, Number(ms.toPrecision(2)));
  const logs = lengths.map((ms) => Math.log(Math.max(1, ms)));
  const sigma = Math.sqrt(mean(logs.map((log) => (log - mean(logs)) ** 2)));
  if (sigma < 0.05) return { kind: 'fixed', ms: rounded(mean(lengths)) };
  const medianMs = mean(lengths) / Math.exp(sigma ** 2 / 2);
  return { kind: 'lognormal', medianMs: rounded(medianMs), p95Ms: rounded(medianMs * Math.exp(Z95 * sigma)) };
}

export function thinkCode({ first, seen }: AlignedNode<CapturedThink>): Code {
  const all = [...seen.values()];
  const isDeclared = all.every(({ pause }) => JSON.stringify(pause) === JSON.stringify(first.pause));
  const pause = (isDeclared && first.pause) || fit(all.map(({ ms }) => ms));
  if (pause.kind === 'fixed') return call('think', duration(pause.ms));
  if (pause.kind === 'uniform') return call('think', duration(pause.minMs), duration(pause.maxMs));
  return call('think', object([`median: ${duration(pause.medianMs)}`, `p95: ${duration(pause.p95Ms)}`]));
}

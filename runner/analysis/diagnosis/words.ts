// Phrases that the diagnosis's sentences share.
import { formatDuration, formatPercent, plural } from '../../core/format.ts';
import type { RunHistory } from './run-history.ts';
import type { ServerUsage } from './servers.ts';
import { lengthOf, meanOver, type Period } from './periods.ts';

/** The sentences that apply: a false or undefined one is left out. */
export function sentences(...all: (string | false | undefined)[]): string[] {
  return all.filter((one) => typeof one === 'string');
}

export function listed(parts: string[], most = 3): string {
  const shown = parts.length > most ? [...parts.slice(0, most), `${parts.length - most} more`] : parts;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export function seconds(count: number): string {
  return formatDuration(1000 * count);
}

/** Such as `from 12s to 20s, with 38 users`. */
export function during(history: RunHistory, period: Period): string {
  return `from ${seconds(period.from)} to ${seconds(period.to)}, with ${plural(history.usersIn(period), 'user')}`;
}

/** Such as `in 20s at a constant 38 users`. */
export function atConstantLoad(history: RunHistory, period: Period): string {
  const level = history.isOpen
    ? `${plural(Number(meanOver(history.load, period).toPrecision(2)), 'arrival')} a second`
    : plural(history.usersIn(period), 'user');
  return `in ${seconds(lengthOf(period))} at a constant ${level}`;
}

/** Such as `99% of one core`. It speaks of the thread once the others add `gap` percent of a core. */
export function share({ limit, full, cpu, cores = 1 }: ServerUsage, gap = 10): string {
  if (limit === 'cores' && cpu > 100) return `${formatPercent(full)} of ${plural(cores, 'core')}`;
  if (limit === 'cgroup')
    return `${formatPercent(cpu / cores)} of its limit of ${formatPercent(100 * cores)} of a core`;
  if (limit !== 'thread') return `${formatPercent(cpu)} of one core`;
  // `top` shows the sum of all threads.
  return `${formatPercent(full)} of one core${cpu - (full ?? 0) >= gap ? ' on its busiest thread' : ''}`;
}

/** Such as `db was at 12% of one core`. */
export function levels(usages: ServerUsage[]): string {
  return listed(usages.map((usage) => `${usage.server.name} was at ${share(usage)}`));
}

export const NEEDS_INSPECTOR = 'Start it with node --inspect and add --probe node=inspect://127.0.0.1:9229';

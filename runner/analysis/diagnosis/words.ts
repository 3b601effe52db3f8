import { formatDuration, formatPercent, plural } from '../../core/format.ts';
import type { Course } from './course.ts';
import type { Usage } from './servers.ts';
import { lengthOf, meanOver, type Span } from './spans.ts';

/** Without those that do not apply. */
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
export function during(course: Course, span: Span): string {
  return `from ${seconds(span.from)} to ${seconds(span.to)}, with ${plural(course.usersIn(span), 'user')}`;
}

/** Such as `in 20s at a constant 38 users`. */
export function atConstantLoad(course: Course, span: Span): string {
  const level = course.isOpen
    ? `${plural(Number(meanOver(course.load, span).toPrecision(2)), 'arrival')} a second`
    : plural(course.usersIn(span), 'user');
  return `in ${seconds(lengthOf(span))} at a constant ${level}`;
}

/** Such as `99% of one core`. It speaks of the thread once the others add `gap` percent of a core. */
export function share({ limit, full, cpu, cores = 1 }: Usage, gap = 10): string {
  if (limit === 'cores' && cpu > 100) return `${formatPercent(full)} of ${plural(cores, 'core')}`;
  if (limit === 'cgroup')
    return `${formatPercent(cpu / cores)} of its limit of ${formatPercent(100 * cores)} of a core`;
  if (limit !== 'thread') return `${formatPercent(cpu)} of one core`;
  // `top` shows the sum of all threads.
  return `${formatPercent(full)} of one core${cpu - (full ?? 0) >= gap ? ' on its busiest thread' : ''}`;
}

/** Such as `db was at 12% of one core`. */
export function levels(usages: Usage[]): string {
  return listed(usages.map((usage) => `${usage.server.name} was at ${share(usage)}`));
}

export const NEEDS_INSPECTOR = 'Start it with node --inspect and add --probe node=inspect://127.0.0.1:9229';

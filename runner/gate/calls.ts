// The calls that fail a run.
import { describeFailure, titleOf } from '../metrics/calls.ts';
import type { Fold } from '../metrics/fold.ts';
import { getOrCreate } from '../core/maps.ts';
import { CALL_KINDS } from '../metrics/registry.ts';
import type { FailedCalls } from '../core/summary.ts';
import type { Series } from '../core/events.ts';
import type { Threshold } from '../core/plan.ts';
import { plural } from '../core/format.ts';
import { kindsOf } from './evaluate.ts';

const MAX_REASONS = 8;

/** Whether a threshold sets a limit on visits of this scenario that failed, or were dropped. */
export function limitsVisits(
  thresholds: Threshold[],
  what: 'failed' | 'dropped',
  scenario: string | undefined,
): boolean {
  return thresholds.some(
    ({ metric, tags }) => metric === `visit.${what}` && (tags.name ?? tags.scenario ?? scenario) === scenario,
  );
}

function limitsCalls(thresholds: Threshold[], kind: string, { name, scenario, step }: Series): boolean {
  return thresholds.some(
    ({ metric, tags }) =>
      metric.endsWith('.failed') &&
      kindsOf(metric).includes(kind) &&
      (tags.name ?? name) === name &&
      (tags.scenario ?? scenario) === scenario &&
      (tags.step === undefined || `${step} > `.startsWith(`${tags.step} > `)),
  );
}

/** The failed calls that no threshold sets a limit on, most frequent first. What `allow` or a `catch` excuses is not among them. */
export function failedCalls({ totals, run: { plan } }: Pick<Fold, 'totals' | 'run'>): FailedCalls[] {
  const groups = new Map<string, FailedCalls>();
  for (const kind of CALL_KINDS.map(({ name }) => name as FailedCalls['kind'])) {
    for (const [series, all] of totals.entries(`${kind}.failures`)) {
      const { name = '', detail: code = '', scenario } = series;
      if (typeof all !== 'number' || limitsCalls(plan.thresholds, kind, series)) continue;
      const excused = limitsVisits(plan.thresholds, 'failed', scenario)
        ? totals.entries(`${kind}.failures.ofFailedVisits`).find(([one]) => isSameCall(one, series))?.[1]
        : 0;
      const count = all - Number(excused ?? 0);
      if (count > 0)
        getOrCreate(groups, JSON.stringify([kind, name, code]), () => ({
          kind,
          name,
          code,
          count: 0,
        })).count += count;
    }
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}

function isSameCall(a: Series, b: Series): boolean {
  return a.name === b.name && a.scenario === b.scenario && a.step === b.step && a.detail === b.detail;
}

/** The flag that excuses these failures. A `*` stands in for what a shell, or the flag itself, would take for more than text. */
export function flagFor({ name, code }: FailedCalls): string {
  const safe = (text: string): string => text.replace(/['\p{C}\u2028\u2029]+|…$|^\s+|\s+$|^$/gu, '*');
  return `--allow '${safe(name)}: ${safe(code.replace(/,|: /g, '*'))}'`;
}

export function reasonsFor(failed: FailedCalls[]): string[] {
  const shown = failed.slice(0, MAX_REASONS).map((calls) => {
    const { kind, name, code, count } = calls;
    return `${titleOf(kind, name)} ${describeFailure(code)}, ${count === 1 ? 'once' : plural(count, 'time')}. If that is expected, add ${flagFor(calls)}`;
  });
  const rest = failed.slice(MAX_REASONS).reduce((sum, { count }) => sum + count, 0);
  return rest > 0
    ? [...shown, `${plural(rest, 'other call')} failed too; summary.json has them under "failedCalls".`]
    : shown;
}

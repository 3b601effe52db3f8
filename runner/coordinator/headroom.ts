// Whether the generator can carry the load that is asked for from the dashboard.
import { totalmem } from 'node:os';
import { generatorSummary } from '../analysis/saturation.ts';
import { type Objection, refusal, steeredLoad } from '../core/control.ts';
import { formatCount, plural } from '../core/format.ts';
import { sumOf } from '../core/numbers.ts';
import type { Scenario } from '../core/plan.ts';
import type { Fold } from '../metrics/fold.ts';
import { burstShareAt } from '../schedule/arrivals.ts';
import { ASSUMED_VISIT_MS } from '../schedule/demand.ts';
import { extraBursts, peopleBetween } from '../schedule/extra-bursts.ts';
import { mostProtocolUsers } from './limits.ts';
import type { LoadAction } from './steering.ts';

/** What one more user takes, as docs/benchmarks.md gives it. */
const BYTES_PER_USER: Record<Scenario['kind'], number> = { browser: 30e6, light: 11e6, protocol: 17e3 };
/** Under a load that is too much, even the quickest visit takes this long. */
const SHORTEST_VISIT_MS = 1000;
/** With less CPU (in percent of a core) or time than this, what was measured is mostly the generator's fixed cost. */
const MEASURED_ENOUGH = { cpu: 30, seconds: 10 };

/** The time of the action, and the end of its load. */
interface Times {
  atMs: number;
  endMs: number;
}

function visitMsOf({ totals, warmup, elapsedMs }: Fold): number {
  const measuredMs = totals.histogram('visit').mean ?? warmup.histogram('visit').mean;
  return Math.max(SHORTEST_VISIT_MS, measuredMs ?? Math.min(elapsedMs, ASSUMED_VISIT_MS));
}

/** How many users there would be at once. Zero for an action that adds none. */
function usersAfter(action: LoadAction, fold: Fold, users: number, { atMs, endMs }: Times): number {
  const stayMs = Math.min(visitMsOf(fold), endMs - atMs);
  switch (action.kind) {
    case 'users':
      return action.users;
    case 'rate':
      return (action.perSecond * stayMs) / 1000;
    case 'burst': {
      const ofEarlier = sumOf(extraBursts(fold.controls), (burst) =>
        peopleBetween(burst, atMs, atMs + stayMs),
      );
      // A burst is densest at its start.
      return users + ofEarlier + action.people * burstShareAt(stayMs, action.overMs);
    }
    default:
      return 0;
  }
}

function freeMemoryOf({ timeline, run }: Fold): number {
  const sampled = timeline.moments.findLast(({ machine }) => machine)?.machine?.freeMemory ?? Infinity;
  // Before the first sample, and on macOS, nothing says how much is free.
  return (run.plan.machines?.length ?? 1) * (sampled < Number.MAX_SAFE_INTEGER ? sampled : totalmem());
}

/** The most users that fit, and what runs out then. */
function roomOf(fold: Fold, users: number): { most: number; of: string } {
  const { plan } = fold.run;
  const scenarios = plan.scenarios.filter(({ load }) => load === steeredLoad(plan));
  const meanOf = (amount: (kind: Scenario['kind']) => number): number =>
    sumOf(scenarios, ({ kind, weight }) => weight * amount(kind)) / sumOf(scenarios, ({ weight }) => weight);
  const byMemory = users + freeMemoryOf(fold) / meanOf((kind) => BYTES_PER_USER[kind]);
  const bySockets = mostProtocolUsers(plan) / meanOf((kind) => Number(kind === 'protocol'));
  return byMemory < bySockets ? { most: byMemory, of: 'memory' } : { most: bySockets, of: 'sockets' };
}

/** How many users the cores carry, if enough has been measured to say. A slow app lets them carry more. */
function carriedBy(fold: Fold): number | null {
  const { cpu, capacity, saturatedSeconds } = generatorSummary(fold);
  const seconds = fold.elapsedMs / 1000 - fold.firstSecond;
  if (capacity === null || (cpu.mean ?? 0) < MEASURED_ENOUGH.cpu || seconds < MEASURED_ENOUGH.seconds)
    return null;
  const { peaks } = fold.timeline.levels('users');
  return saturatedSeconds > 0 ? capacity : peaks.reduce((most, peak) => Math.max(most, peak), capacity);
}

/** Refuses what does not fit into the generator, and asks about what would saturate it or be dropped. */
export function objectionToSize(action: LoadAction, fold: Fold, times: Times): Objection | undefined {
  const { plan } = fold.run;
  const users = sumOf(fold.old ? [fold, fold.old] : [fold], ({ timeline }) => timeline.levels('users').now);
  const maxUsers = plan.loads[steeredLoad(plan)]?.maxUsers ?? Infinity;
  const wanted = Math.round(usersAfter(action, fold, users, times));
  if (wanted <= users) return undefined;
  const { most, of } = roomOf(fold, users);
  const carried = carriedBy(fold);
  const asked = `That is ${action.kind === 'users' ? '' : 'about '}${plural(wanted, 'user')} at once`;
  const machine = plan.machines ? 'these machines have' : 'this machine has';
  const cores = carried !== null && carried <= most && `cores for about ${formatCount(carried)}`;
  if (wanted > most)
    return refusal(
      `${asked}, and ${machine} ${of} for about ${formatCount(Math.floor(most))}${cores ? ` and ${cores}` : ''}.`,
    );
  if (wanted > maxUsers)
    return {
      kind: 'question',
      text: `${asked}. Those beyond ${formatCount(maxUsers)} (--max-users) will be dropped.`,
    };
  if (carried === null || wanted <= carried || plan.allowSaturation) return undefined;
  return {
    kind: 'question',
    text: `${asked}, and ${machine} ${cores}. Beyond that, the times may be partly busload's own.`,
  };
}

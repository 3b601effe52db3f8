// Sends one small crowd as browsers and as replays, and compares what the server got.
import { readFileSync } from 'node:fs';
import { plural } from '../core/format.ts';
import { compareSides, type FidelityRow, type VisitGroup } from './fidelity.ts';
import { failureOf } from './record.ts';
import { quote } from './code/code.ts';
import type { TrialRunner, TrialResult } from './trial-runner.ts';

export const VERIFIED = { visits: 20, users: 10 };
/** CPU is noisy, so where nothing else differs it is measured again, and the totals are judged. */
const ROUNDS = 3;
const WARM_UP = { factor: 20, ms: 10_000 };
const STAGGER_MS = 200;

export interface Fidelity {
  /** `invalid` when the browsers themselves failed, so that there was nothing to compare with. */
  status: 'passed' | 'failed' | 'invalid';
  reasons: string[];
  /** The number of visits on each side. */
  visits: number;
  comparisons: FidelityRow[];
}

function add(side: VisitGroup, { summary, notes }: TrialResult, isFirst: boolean): void {
  side.visits.push(...notes);
  const totals = Object.entries(summary.probes).flatMap(([name, { cpuMsPerVisit }]) =>
    // A probe that missed a round has no total.
    cpuMsPerVisit === null || !(isFirst || name in side.cpuMs)
      ? []
      : [[name, (side.cpuMs[name] ?? 0) + cpuMsPerVisit * notes.length] as const],
  );
  side.cpuMs = Object.fromEntries(totals);
}

function reasonFor({ kind, name, browsers, replays, detail }: FidelityRow): string {
  const amount = (value: number): string => `${Number(value.toPrecision(3))}${kind === 'cpu' ? ' ms' : ''}`;
  return `${kind} ${name}: ${detail ?? `${amount(browsers)} per visit in browsers, ${amount(replays)} in replays`}.`;
}

/** The fewest visits that verifying makes: one to warm up, and those of both sides. */
export function visitsToVerify(visits = VERIFIED.visits): number {
  return 1 + 2 * visits;
}

export async function verify(
  trials: TrialRunner,
  replay: string,
  crowd: Partial<typeof VERIFIED> = {},
): Promise<Fidelity> {
  const { print } = trials.console;
  const visits = crowd.visits ?? VERIFIED.visits;
  const users = Math.min(crowd.users ?? VERIFIED.users, visits, trials.rows);
  const load = { users, visits, ramp: (users - 1) * STAGGER_MS };
  const source = readFileSync(replay, 'utf8');
  const mentions = (name: string): boolean =>
    source.includes(quote(name).slice(1, -1)) || (name === 'login' && source.includes('.login('));

  print('Warming the app up…');
  // Without this, the side that goes first would pay for compiling the server's code. Rows are left for the visits that count.
  const spare = trials.rowsLeft - 2 * visits;
  const warmUp = {
    users,
    visits: Math.max(1, Math.min(WARM_UP.factor * visits, spare)),
    duration: WARM_UP.ms,
  };
  await trials.run({ replay, load: warmUp, thinkScale: 0 });

  const browsers: VisitGroup = { visits: [], cpuMs: {} };
  const replays: VisitGroup = { visits: [], cpuMs: {} };
  for (let round = 1; ; round++) {
    print(`Sending ${plural(visits, 'visit')} as browsers${round > 1 ? ', again' : ''}…`);
    const real = await trials.run({ load });
    const broken = failureOf(real.summary);
    if (broken !== undefined)
      return {
        status: 'invalid',
        reasons: [`The browser journey failed: ${broken}`],
        visits,
        comparisons: [],
      };
    print(`Sending ${plural(visits, 'visit')} as replays…`);
    // At the browsers' pace: a server that is kept busy does the same work for less CPU.
    const pace = Math.round(real.summary.visits.duration.mean ?? 0);
    const copy = await trials.run({ replay, load: { ...load, pace, ramp: (pace * (users - 1)) / users } });
    add(browsers, real, round === 1);
    add(replays, copy, round === 1);

    const comparisons = compareSides(browsers, replays, mentions);
    const differing = comparisons.filter(({ verdict }) => verdict === 'differs');
    const failure = failureOf(copy.summary);
    const isOnlyCpu =
      failure === undefined && differing.length > 0 && differing.every(({ kind }) => kind === 'cpu');
    if (isOnlyCpu && round < ROUNDS && trials.rowsLeft >= 2 * visits) continue;
    const reasons = [
      ...(failure === undefined ? [] : [`The replay failed: ${failure}`]),
      ...differing.map(reasonFor),
    ];
    return {
      status: reasons.length > 0 ? 'failed' : 'passed',
      reasons,
      visits: browsers.visits.length,
      comparisons,
    };
  }
}

// In a run against two builds, each visit of the plan is made twice: a load's turns 1 and 2 are its first visit, once
// to each build, turns 3 and 4 its second, and so on.
import type { Schedule } from '../core/plan.ts';
import { APP, OLD_BUILD, type TargetRole } from '../core/targets.ts';
import { seededStream } from './seeds.ts';

type Pairing = Pick<Schedule, 'seed' | 'isPaired'>;

export function turnsPerVisit({ isPaired }: Pairing): number {
  return isPaired ? 2 : 1;
}

/** Which visit of the load, from 1, a turn makes. Given a number of turns, it is the number of distinct visits. */
export function visitOfTurn(schedule: Pairing, turn: number): number {
  return Math.ceil(turn / turnsPerVisit(schedule));
}

/** A coin decides which build of a pair goes first, so that no rhythm of the load or the machine favours one. */
export function targetOfTurn(schedule: Pairing, load: number, turn: number): TargetRole {
  if (!schedule.isPaired) return APP;
  const oldGoesFirst = seededStream(schedule.seed, 'first', load, visitOfTurn(schedule, turn))() < 0.5;
  const isFirstOfPair = turn % 2 === 1;
  return oldGoesFirst === isFirstOfPair ? OLD_BUILD : APP;
}

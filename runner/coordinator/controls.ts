// Takes the dashboard's actions: checks each, asks first where it would surprise, carries it out and logs it.
import { type Action, type Objection, refusal, steeredLoad } from '../core/control.ts';
import type { RunEvent } from '../core/events.ts';
import { formatCount, formatDuration, plural } from '../core/format.ts';
import { sumOf } from '../core/numbers.ts';
import type { Plan } from '../core/plan.ts';
import type { Fold } from '../metrics/fold.ts';
import { extraBursts, peopleCutOff } from '../schedule/extra-bursts.ts';
import { objectionToSize } from './headroom.ts';
import { readAction } from './read-action.ts';
import type { LoadAction, Steering } from './steering.ts';

const MAX_ACTIONS = 1000;

export interface ControlledRun {
  fold: Fold;
  steering: Steering;
  elapsedMs(): number;
  hasEnded(): boolean;
  /** Logs the events, and shows them to those who watch. */
  emit(events: RunEvent[]): void;
  stop(): void;
}

const warning = (message: string): RunEvent => ({ type: 'warning', message });
const inSeconds = (ms: number): string => formatDuration(1000 * Math.round(ms / 1000));

/** What the end of the load will do to a burst, unless the burst is sure to fit in before it. */
function doubtOfEnd(
  burst: Extract<Action, { kind: 'burst' }>,
  plan: Plan,
  leftMs: number,
): string | undefined {
  const { shape, visits } = plan.loads[steeredLoad(plan)]!;
  if (visits !== null)
    return shape.kind === 'users'
      ? `The load ends once its users have begun ${plural(visits, 'visit')}, and those who are due later will not come.`
      : `The load ends after ${plural(visits, 'visit')}, the burst's included, and those who are due later will not come.`;
  if (leftMs === Infinity)
    return `The run will go on until the burst is over, for ${inSeconds(burst.overMs)} or more.`;
  if (burst.overMs <= leftMs) return undefined;
  const late = peopleCutOff(burst, leftMs);
  const who =
    late > 0
      ? `about ${formatCount(late)} of these ${formatCount(burst.people)} will`
      : 'the last of these may';
  return `The load ends in ${inSeconds(leftMs)}, so ${who} not come.`;
}

export class Controls {
  hasStopped = false;
  private hasChangedLoad = false;

  constructor(private readonly run: ControlledRun) {}

  control(given: unknown): Objection | undefined {
    const action = readAction(given);
    if (typeof action === 'string') return refusal(action);
    const { run } = this;
    if (run.hasEnded()) return refusal('The run has ended.');
    if (action.kind !== 'stop' && run.fold.controls.length >= MAX_ACTIONS)
      return refusal(`A run takes at most ${MAX_ACTIONS} actions.`);
    const atMs = Math.max(0, Math.round(run.elapsedMs()));
    if (action.kind !== 'stop' && action.kind !== 'note')
      return this.changeLoad(action, atMs, (given as { isConfirmed?: unknown }).isConfirmed === true);
    run.emit([this.eventOf(action, atMs)]);
    if (action.kind === 'note') return undefined;
    this.hasStopped = true;
    run.stop();
    return undefined;
  }

  /** The warnings of those who were to come and did not. Call it once the load has ended. */
  finish(endMs: number): RunEvent[] {
    const { fold } = this.run;
    const people = sumOf(extraBursts(fold.controls), (burst) => burst.people);
    const missing = people - fold.cameInBursts;
    const sentence = `${formatCount(missing)} of the ${formatCount(people)} who were sent in extra bursts did not come.`;
    return [...this.pauseWarnings(endMs), ...(missing > 0 ? [warning(sentence)] : [])];
  }

  private changeLoad(action: LoadAction, atMs: number, isConfirmed: boolean): Objection | undefined {
    const { run } = this;
    const whyNot = run.steering.whyNot(action, atMs);
    if (whyNot) return refusal(whyNot);
    const { endMs } = run.steering;
    const ofSize = objectionToSize(action, run.fold, { atMs, endMs });
    if (ofSize?.kind === 'refusal') return ofSize;
    const doubts = [
      ofSize?.text,
      action.kind === 'burst' && doubtOfEnd(action, run.fold.run.plan, endMs - atMs),
    ].filter(Boolean);
    if (doubts.length > 0 && !isConfirmed) return { kind: 'question', text: doubts.join(' ') };

    const events = [this.eventOf(action, atMs)];
    if (!this.hasChangedLoad)
      events.push(warning('The load was changed from the dashboard, so the run did not follow its plan.'));
    if (action.kind === 'resume') events.push(...this.pauseWarnings(atMs));
    this.hasChangedLoad = true;
    run.steering.carryOut(action, atMs);
    run.emit(events);
    return undefined;
  }

  private pauseWarnings(atMs: number): RunEvent[] {
    const count = this.run.steering.arrivalsInPause(atMs);
    if (count === 0) return [];
    return [
      warning(
        `About ${plural(count, 'arrival')} fell into the pause that ended at ${inSeconds(atMs)}, and did not come.`,
      ),
    ];
  }

  private eventOf(action: Action, atMs: number): RunEvent {
    const { endMs } = this.run.steering;
    const until = action.kind === 'burst' && endMs < Infinity && { untilMs: endMs };
    return { type: 'control', second: Math.floor(atMs / 1000), atMs, action, ...until };
  }
}

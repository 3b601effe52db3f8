// Takes the dashboard's actions: checks each, asks first where it would surprise, carries it out and logs it.
import { type Action, type DisruptAction, type Objection, refusal } from '../core/control.ts';
import type { RunEvent } from '../core/events.ts';
import { formatCount, plural } from '../core/format.ts';
import { sumOf } from '../core/numbers.ts';
import type { Fold } from '../metrics/fold.ts';
import { extraBursts } from '../schedule/extra-bursts.ts';
import { doubtOfComparison, doubtOfEnd, doubtOfGroups, inSeconds } from './action-doubts.ts';
import type { Disruptions } from './disruptions.ts';
import { objectionToSize } from './headroom.ts';
import { readAction } from './read-action.ts';
import type { LoadAction, Steering } from './steering.ts';

const MAX_ACTIONS = 1000;

export interface ControlledRun {
  fold: Fold;
  steering: Steering;
  disruptions: Pick<Disruptions, 'whyNot' | 'add'>;
  elapsedMs(): number;
  hasEnded(): boolean;
  /** Logs the events, and shows them to those who watch. */
  emit(events: RunEvent[]): void;
  stop(): void;
}

const absence = (message: string): RunEvent => ({ type: 'warning', message, isAbsence: true });

function question(...doubts: (string | false | undefined)[]): Objection | undefined {
  const text = doubts.filter(Boolean).join(' ');
  return text ? { kind: 'question', text } : undefined;
}

export class Controls {
  hasStopped = false;
  private hasChangedLoad = false;

  constructor(private readonly run: ControlledRun) {}

  control(given: unknown): Objection | undefined {
    const action = readAction(given);
    if (typeof action === 'string') return refusal(action);
    const atMs = Math.max(0, Math.round(this.run.elapsedMs()));
    const objection = this.objectionTo(action, atMs);
    const isConfirmed = (given as { isConfirmed?: unknown }).isConfirmed === true;
    if (objection && !(objection.kind === 'question' && isConfirmed)) return objection;
    this.carryOut(action, atMs);
    return undefined;
  }

  /** The warnings of those who were to come and did not. Call it once the load has ended. */
  finish(endMs: number): RunEvent[] {
    const { fold } = this.run;
    const people = sumOf(extraBursts(fold.controls), (burst) => burst.people);
    const missing = people - fold.cameInBursts;
    const sentence = `${formatCount(missing)} of the ${formatCount(people)} who were sent in extra bursts did not come.`;
    return [...this.pauseWarnings(endMs), ...(missing > 0 ? [absence(sentence)] : [])];
  }

  private objectionTo(action: Action | DisruptAction, atMs: number): Objection | undefined {
    const { run } = this;
    const { fold, steering } = run;
    if (run.hasEnded()) return refusal('The run has ended.');
    if (action.kind === 'stop') return undefined;
    if (fold.controls.length >= MAX_ACTIONS) return refusal(`A run takes at most ${MAX_ACTIONS} actions.`);
    if (action.kind === 'note') return undefined;
    const whyNot = 'share' in action ? run.disruptions.whyNot() : steering.whyNot(action, atMs);
    if (whyNot) return refusal(whyNot);
    if ('share' in action) return question(doubtOfComparison(fold));

    const { endMs } = steering;
    const ofSize = objectionToSize(action, fold, { atMs, endMs });
    if (ofSize?.kind === 'refusal') return ofSize;
    return question(
      doubtOfComparison(fold),
      ofSize?.text,
      doubtOfGroups(action, fold.run.plan),
      action.kind === 'burst' && doubtOfEnd(action, fold.run.plan, atMs, endMs),
    );
  }

  private carryOut(action: Action | DisruptAction, atMs: number): void {
    const { run } = this;
    if ('share' in action) run.disruptions.add({ ...action, atMs });
    else if (action.kind !== 'stop' && action.kind !== 'note') this.changeLoad(action, atMs);
    else run.emit([this.eventOf(action, atMs)]);
    if (action.kind !== 'stop') return;
    this.hasStopped = true;
    run.stop();
  }

  private changeLoad(action: LoadAction, atMs: number): void {
    const events = [this.eventOf(action, atMs)];
    const message = 'The load was changed from the dashboard, so the run did not follow its plan.';
    if (!this.hasChangedLoad) events.push({ type: 'warning', message });
    if (action.kind === 'resume') events.push(...this.pauseWarnings(atMs));
    this.hasChangedLoad = true;
    this.run.steering.carryOut(action, atMs);
    this.run.emit(events);
  }

  private pauseWarnings(atMs: number): RunEvent[] {
    const count = this.run.steering.arrivalsInPause(atMs);
    if (count === 0) return [];
    return [
      absence(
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

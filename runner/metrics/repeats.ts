// Tells a page's polling from what its user sets off, by the rhythm of the calls of each name.
import type { Wait } from '../core/meter.ts';

/** A call this soon after an answer to the same call was sent by the code that took that answer. */
const BACK_TO_BACK_MS = 30;
/** A call this soon after an input, or after another call's answer, was set off by it. */
const PROMPT_MS = 100;
const MAX_INPUTS = 100;

export interface Repeatable extends Wait {
  readonly writes: boolean;
  respondedAt: number | undefined;
  repeats: number;
}

interface Latest {
  call: Repeatable;
  isPrompted: boolean;
  /** About the call before `call`: when its series began, and the time since it was sent and since it was answered. */
  before?: { since: number; gaps: number[] };
}

function areAlike(a: number, b: number): boolean {
  return Math.abs(a - b) < 15 + 0.1 * Math.abs(b);
}

/** The calls and inputs of one visit. */
export class Repeats {
  private readonly latest = new Map<string, Latest>();
  private inputs: number[] = [];
  /** The latest answers to calls that were no repeats. */
  private answers: { call: Repeatable; at: number }[] = [];

  input(at: number): void {
    if (this.inputs.push(at) > 2 * MAX_INPUTS) this.inputs = this.inputs.slice(-MAX_INPUTS);
  }

  inputBetween(from: number, to: number): number | undefined {
    return this.inputs.findLast((at) => at > from && at <= to);
  }

  answered(call: Repeatable, at: number): void {
    if (call.repeats === 0) this.answers = [...this.answers.slice(-1), { call, at }];
  }

  /** Sets the call's `since` and `repeats`. It may also show that the call before it was a repeat. */
  add(name: string, call: Repeatable): void {
    const { from } = call;
    const hasInputSince = (at: number): boolean => this.inputBetween(at, from) !== undefined;
    const latest = this.latest.get(name);
    const followsAnswer = this.answers.some(
      (answer) => answer.call !== latest?.call && from - answer.at < PROMPT_MS,
    );
    const isPrompted = followsAnswer || hasInputSince(from - PROMPT_MS);
    if (!latest) {
      this.latest.set(name, { call, isPrompted });
      return;
    }

    const { call: last, before } = latest;
    const gap = from - last.from;
    const answeredAt = last.respondedAt ?? last.to ?? Infinity;
    const gaps = [gap, from - answeredAt];
    const isOnBeat = gaps.some((ms, index) => areAlike(ms, before?.gaps[index] ?? NaN));
    const isBackToBack = Math.abs(from - answeredAt) < BACK_TO_BACK_MS && !hasInputSince(answeredAt);
    // A write that follows another may have been queued by an input.
    const isLoop = isBackToBack && (!last.writes || last.repeats > 0);
    const isTimer = !isPrompted && gap >= PROMPT_MS && !hasInputSince(last.from);
    // The first call of a timer comes one beat after the timer was set.
    if (isTimer && !isBackToBack && last.repeats === 0 && !latest.isPrompted)
      last.since = before && isOnBeat ? before.since : last.from - gap;
    const since = last.since ?? last.from;
    if (isLoop || isTimer || (isOnBeat && last.repeats > 0) || (isBackToBack && !hasInputSince(last.from))) {
      call.since = since;
      call.repeats = last.repeats + 1;
    }
    this.latest.set(name, { call, isPrompted, before: { since, gaps } });
  }
}

// The moves that every kind of answer is made of: clicking a control, and reading it again to see the effect.
import type { Locator } from 'playwright';
import { now, sleep } from '../core/clock.ts';
import { describeError } from '../core/failure.ts';
import type { Answer, Answered } from '../api/person.ts';
import { Unanswerable } from './choosing.ts';
import type { SurveyReader } from './survey-reader.ts';
import type { SeenQuestion } from './view.ts';

export const POLL_MS = 40;
/** A control that has not reacted after this long is not going to. */
export const SILENT_MS = 1500;

/** The answer that the journey fixes. Undefined if it is left to chance. */
export type FixedAnswer = NonNullable<Answer> | undefined;
export type GivenAnswer = Answered['answer'];

/** The app drew the question anew, or took it away, before the answer was in. */
export class QuestionGone extends Error {}

export interface TypingHabits {
  /** Types into the field that has the focus. */
  type(text: string): Promise<void>;
  /** The short pause between two clicks on one question. */
  hesitate(): Promise<void>;
  workerId(): string | undefined;
}

export class ControlInput {
  constructor(
    readonly reader: SurveyReader,
    readonly habits: TypingHabits,
  ) {}

  async target(question: SeenQuestion, request: { id?: number; forKeys: true }): Promise<Locator> {
    const clickTarget = await this.reader.locate(question.doc, { id: question.id, ...request });
    if (!clickTarget) throw new QuestionGone();
    return clickTarget.target;
  }

  async click({ doc, isOld }: SeenQuestion, id: number | undefined, along?: number): Promise<void> {
    const clickTarget =
      id === undefined ? undefined : await this.reader.locate(doc, { id, along, unlessRebuilt: isOld });
    if (!clickTarget) throw new QuestionGone();
    await clickTarget.target.click({ position: clickTarget.position }).catch(async (error: unknown) => {
      if (!(error instanceof Error) || error.name !== 'TimeoutError') throw error;
      if ((await clickTarget.target.count()) === 0) throw new QuestionGone();
      // Without the selector, which says nothing to the journey's author.
      const obstacle =
        describeError(error).split('; ').slice(2).join('; ') || 'it did not take the click in time';
      throw new Unanswerable(`it cannot be clicked: ${obstacle}`, { cause: error });
    });
  }

  async reread<Kind extends SeenQuestion>(question: Kind): Promise<Kind> {
    const { questions } = await this.reader.look();
    const same =
      questions.find(({ element }) => element === question.element) ??
      questions.find(({ key }) => key === question.key);
    if (same?.kind !== question.kind) throw new QuestionGone();
    return same as Kind;
  }

  /** Reads until the value passes or the time is up, and returns the last value either way. */
  async eventually<Value>(
    read: () => Promise<Value>,
    passes: (value: Value) => boolean,
    withinMs = this.reader.timeoutMs,
  ): Promise<Value> {
    const began = now();
    for (;;) {
      const value = await read();
      if (passes(value) || now() - began >= withinMs) return value;
      await sleep(Math.max(POLL_MS, (now() - began) / 5));
    }
  }
}

// Answers the questions on a page, one after another.
import type { Random } from '../api/journey.ts';
import { now, sleep } from '../core/clock.ts';
import type { Answered } from '../api/person.ts';
import type { Interval } from '../core/meter.ts';
import { Unanswerable } from './choosing.ts';
import { answerQuestion } from './controls.ts';
import type { SurveyReader } from './survey-reader.ts';
import { QuestionGone, type ControlInput } from './input.ts';
import type { Overrides } from './overrides.ts';
import { forwardButton } from './progress.ts';
import { titleOf, type SeenQuestion, type PageView } from './view.ts';

const MAX_QUESTIONS = 1000;
const MAX_REDRAWS = 5;
const POLL_MS = 50;
/** How long a person waits for a part of the page to load, before going on without it. */
const SKELETON_MS = 10_000;

/** What one call of `person.answer` or `person.completeSurvey` works with. */
export interface SurveyContext {
  reader: SurveyReader;
  input: ControlInput;
  overrides: Overrides;
  /** The pause before an answer. */
  think(): Promise<void>;
  /** Runs `wait`, and counts its time as think time. */
  idle<Value>(wait: () => Promise<Value>): Promise<Value>;
  /** The page's calls and requests that the server has not answered. */
  openWaits(): Interval[];
  /** Each question has random numbers of its own, so that its answer does not depend on when it appeared. */
  randomFor(key: string): Random;
}

function showsAnswer(question: SeenQuestion, answer: Answered['answer']): boolean {
  if (question.kind === 'toggle') return question.isOn === answer;
  if ('choices' in question)
    return [answer]
      .flat()
      .every(
        (label) =>
          question.choices.some((one) => one.isChosen && one.label === label) ||
          (question.isAnswered && !question.choices.some((one) => one.label === label)),
      );
  return !question.showsState || question.isAnswered === (answer !== '');
}

export class PageAnswerer {
  readonly answered: Answered[] = [];
  /** The page as it was before any answer. */
  first: PageView | undefined;
  /** The answers by their question's key. Undefined for a question that was left alone. */
  private readonly given = new Map<string, Answered['answer'] | undefined>();
  private readonly elements = new Set<string>();

  constructor(private readonly survey: SurveyContext) {}

  /** The next question to answer. One whose words changed with its answer, as a slider's may, is not a new one. */
  pending({ questions }: PageView): SeenQuestion | undefined {
    return questions.find(
      ({ key, element, isAnswered, showsState }) =>
        !this.given.has(key) && !(this.elements.has(element) && (isAnswered || !showsState)),
    );
  }

  /** Answers until a pause brings up no further question. The reader is left following the page. */
  async fill(): Promise<PageView> {
    const { reader } = this.survey;
    let view: PageView | undefined;
    for (let redraws = 0; ;) {
      if (redraws === 0) await this.survey.think();
      // One look serves a whole grid of radios: the click is refused if the page has been rebuilt meanwhile.
      const isOld = view !== undefined && redraws === 0 && this.pending(view)?.kind === 'one';
      if (!view || (!isOld && this.pending(view))) view = await reader.look();
      this.first ??= view;
      if (!this.pending(view)) view = await this.settled(view);
      const question = this.pending(view);
      if (!question) return view;
      if (this.given.size >= MAX_QUESTIONS || view.questions.length > MAX_QUESTIONS)
        throw new Error(`The page asks over ${MAX_QUESTIONS} questions`);
      try {
        await this.answer({ ...question, isOld });
        redraws = 0;
      } catch (error) {
        if (error instanceof QuestionGone && ++redraws < MAX_REDRAWS) continue;
        if (!(error instanceof QuestionGone || error instanceof Unanswerable)) throw error;
        throw new Error(
          `Cannot answer ${titleOf(question)}: ${error.message || 'the app keeps drawing it anew'}`,
          { cause: error },
        );
      }
    }
  }

  private async answer(question: SeenQuestion): Promise<void> {
    const { input, overrides } = this.survey;
    const fixed = overrides.answerTo(question);
    const isFilledIn = fixed === undefined && question.kind === 'text' && question.isAnswered;
    const answer =
      fixed === null || isFilledIn
        ? undefined
        : await answerQuestion(input, question, fixed, this.survey.randomFor(question.key));
    this.given.set(question.key, answer);
    this.elements.add(question.element);
    if (answer !== undefined) this.answered.push({ question: question.text || question.name, answer });
  }

  /** The page once it is still and shows every answer, or has brought up another question. */
  private async settled(last: PageView): Promise<PageView> {
    const { reader } = this.survey;
    // Long pages draw their questions only as these come into sight.
    let view = await this.survey.idle(() => reader.calm(forwardButton(last, {})));
    for (const began = now(); ; view = await reader.look('follow')) {
      if (this.pending(view)) return view;
      const ours = view.questions.flatMap((question) => {
        const answer = this.given.get(question.key);
        return answer === undefined ? [] : { question, isHeld: showsAnswer(question, answer) };
      });
      const refused = ours.find(({ question, isHeld }) => isHeld && question.validationMessage)?.question;
      if (refused)
        throw new Error(
          `The form refuses the answer to ${titleOf(refused)}: ${refused.validationMessage} Give one under "answers"`,
        );
      // An app may show an answer only when its server has it.
      const lost = ours.find(({ isHeld }) => !isHeld)?.question;
      // A skeleton may turn into one more question.
      const isLoading = view.hasSkeleton && now() - began < Math.min(SKELETON_MS, reader.timeoutMs);
      if (!lost && !isLoading) return view;
      if (lost && now() - began > reader.timeoutMs)
        throw new Error(`The page does not keep the answer to ${titleOf(lost)}`);
      await sleep(Math.max(POLL_MS, (now() - began) / 5));
    }
  }
}

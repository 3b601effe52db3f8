// Goes through a survey page by page, and times each turn.
import type { Step } from '../api/journey.ts';
import { now } from '../core/clock.ts';
import type { Answered, SurveyOptions } from '../api/person.ts';
import { afterThanks } from './ending.ts';
import type { SurveyReader } from './survey-reader.ts';
import { PageAnswerer, type SurveyContext } from './answer-page.ts';
import { keysAskedBy } from './keys.ts';
import { nextPage } from './next-page.ts';
import {
  describeStuckPage,
  forwardButton,
  hasEnded,
  pageKindOf,
  type PageCues,
  type PageKind,
} from './progress.ts';
import { quoted, viewOf, type PageView } from './view.ts';

const MAX_PAGES = 150;
const MAX_TRIALS = 5000;
const NOTHING = viewOf(new Map());

/** Answers until there is a button to press. Undefined if the survey ended by itself, as some do at their last answer. */
async function finishPage(
  answerer: PageAnswerer,
  reader: SurveyReader,
  cues: PageCues,
  number: number,
): Promise<PageView | undefined> {
  for (;;) {
    let view = await answerer.fill();
    const first = answerer.first ?? view;
    const isOver = (): boolean => answerer.answered.length > 0 && hasEnded(first, view, cues);
    const canGoOn = (): boolean =>
      answerer.pending(view) !== undefined || forwardButton(view, cues)?.isEnabled === true;
    if (canGoOn()) return view;
    await reader.until(
      view,
      (seen) => (view = seen),
      () => isOver() || canGoOn(),
    );
    if (canGoOn()) continue;
    if (isOver()) return undefined;
    throw new Error(
      `Stuck on page ${number}: no button leads on. ${describeStuckPage(view, first)}. Name it with "next", or the end with "until"`,
    );
  }
}

/** One person's way through one survey. */
class SurveyRun {
  readonly answered: Answered[] = [];
  private readonly cues: PageCues;

  constructor(
    private readonly survey: SurveyContext,
    private readonly step: Step,
    private readonly options: SurveyOptions,
  ) {
    this.cues = { next: options.next, until: options.until, keys: options.keys };
  }

  private get mayEnd(): boolean {
    return this.answered.length > 0 || this.cues.until !== undefined;
  }

  open(url: string | undefined): Promise<PageKind> {
    const { reader } = this.survey;
    return this.step(url === undefined ? 'first page' : 'open', async () => {
      const response = url === undefined ? null : await reader.page.goto(url, { waitUntil: 'commit' });
      if (response && response.status() >= 400)
        throw new Error(`The survey's address answers with status ${response.status()}`);
      return nextPage(
        reader,
        NOTHING,
        this.cues,
        false,
        'No question, and no button that starts a survey, came',
      );
    });
  }

  /** Answers a page's questions, if it has any, and presses its button. */
  async answerPage(number: number): Promise<PageKind> {
    const { survey, cues } = this;
    const answerer = new PageAnswerer({
      ...survey,
      randomFor: (key) => survey.randomFor(`${number} ${key}`),
    });
    const before = await finishPage(answerer, survey.reader, cues, number);
    this.answered.push(...answerer.answered);
    const button = before && forwardButton(before, cues);
    if (!button) return 'end';
    this.learnKeys(keysAskedBy(before.lines).answers);
    const clickTarget = await survey.reader.locate(button.doc, { id: button.id, keepsFollowing: true });
    const target =
      clickTarget?.target ??
      button.doc.frame.getByRole(button.isLink ? 'link' : 'button', { name: button.label });
    const name = button.label.slice(0, 40);
    return this.turn(before, { number, name, what: quoted(button.label) }, () => target.click());
  }

  /** Answers keyboard trials until another kind of page comes. They count as one page, and share a step's name. */
  async answerTrials(number: number): Promise<PageKind> {
    const { survey, cues } = this;
    const { reader } = survey;
    const random = survey.randomFor(`${number} keys`);
    for (let trial = 0; trial < MAX_TRIALS; trial++) {
      const shownAt = now();
      await (trial === 0 ? survey.think() : survey.input.habits.hesitate());
      const before = await this.waitingTrial(number, shownAt);
      if (typeof before === 'string') return before;
      const { onward, answers } = keysAskedBy(before.lines);
      this.learnKeys(answers);
      const key =
        onward ?? random.pick(this.options.keys ?? (answers.length > 0 ? answers : (cues.keys ?? [])));
      if (!onward) this.answered.push({ question: before.lines.join(' '), answer: key });
      const turn = { number, name: 'key', what: `the key ${quoted(key)}` };
      const kind = await this.turn(before, turn, () => reader.page.keyboard.press(key));
      if (kind !== 'keys') return kind;
    }
    throw new Error(`The survey has not ended after ${MAX_TRIALS} keys. Does it go in a circle?`);
  }

  /** The trial that waits for a key now. One with a time limit may have gone, and another kind of page have come. */
  private async waitingTrial(number: number, since: number): Promise<PageView | PageKind> {
    const { survey, cues } = this;
    const { reader } = survey;
    let view = await reader.look('follow');
    const kindNow = (): PageKind | undefined => pageKindOf(NOTHING, view, cues, this.mayEnd);
    if (!kindNow())
      await survey.idle(() =>
        reader.until(
          view,
          (seen) => (view = seen),
          () => kindNow() !== undefined,
        ),
      );
    const kind = kindNow();
    if (!kind) throw new Error(`Stuck on page ${number}: no trial came. ${describeStuckPage(view, NOTHING)}`);
    if (kind === 'end') return afterThanks(survey, NOTHING, cues, since);
    return kind === 'keys' ? view : kind;
  }

  /** Instructions name the keys for the trials that follow. One key alone is more often for that page only. */
  private learnKeys(keys: string[]): void {
    if (keys.length > 1 && !this.options.keys) this.cues.keys = keys;
  }

  private async turn(
    before: PageView,
    { number, name, what }: { number: number; name: string; what: string },
    press: () => Promise<void>,
  ): Promise<PageKind> {
    const { survey, cues } = this;
    const stuck = `Stuck on page ${number}: neither a new page nor the end came after ${what}`;
    const pressedAt = now();
    const kind = await this.step(`${name} (page ${number})`, async () => {
      await press();
      return nextPage(survey.reader, before, cues, this.mayEnd, stuck);
    });
    return kind === 'end' ? afterThanks(survey, before, cues, pressedAt) : kind;
  }
}

export async function completeSurvey(
  survey: SurveyContext,
  step: Step,
  url: string | undefined,
  options: SurveyOptions,
): Promise<Answered[]> {
  const run = new SurveyRun(survey, step, options);
  let kind = await run.open(url);
  for (let number = 1; kind !== 'end'; number++) {
    if (number > MAX_PAGES)
      throw new Error(`The survey has not ended after ${MAX_PAGES} pages. Does it go in a circle?`);
    await options.eachPage?.(number);
    kind = await (kind === 'keys' ? run.answerTrials(number) : run.answerPage(number));
  }
  // Stops the readers from following.
  await survey.reader.look();
  return run.answered;
}
